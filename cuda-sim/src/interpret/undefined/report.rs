//! Words the use of an undefined value, and decides when it is reported.
//!
//! A read that finds nothing may have come too early, and then the real mistake is a race, which shows
//! only when the write comes. So such a use is *deferred*: to the block's next barrier, or for global
//! memory to the end of the launch.

use crate::bounds::{Request, Storage};
use crate::error::{FaultKind, at};
use crate::fault::{Fault, Outcome};
use crate::interpret::context::Interpreter;
use crate::lanes::{Lanes, first};
use crate::memory::Purpose;
use crate::memory::address::{
    FRAME_PARAMS, LOCAL_WINDOW, LOW_HALF, SHARED_SLOTS, SHARED_WINDOW, WITHIN_BLOCK, find_frame,
};
use crate::program::Source;
use crate::texture::ObjectKind;
use crate::undefined::{Absence, Cause, Origin};

/// What a kernel may not do with an undefined value.
#[derive(Clone, Copy)]
pub(in crate::interpret) enum Use {
    Branch,
    Address,
    /// It is the handle or a coordinate of a texture or surface instruction.
    Operand(ObjectKind),
    CallTarget,
    Mask,
    BarrierOperand,
    /// It is passed to `printf`, `malloc` or `free`.
    SystemArgument,
    Atomic,
    /// It is stored into a buffer, an image or a variable, at this address.
    Store(u64),
}

/// What a report says about an origin.
struct Description {
    what: String,
    help: &'static str,
    /// The memory that was read. A shared variable has no rank.
    storage: Option<Storage>,
}

impl Interpreter<'_, '_> {
    /// Reports a use of `source` if it is undefined in any of `lanes`.
    #[inline]
    pub(in crate::interpret) fn require_defined(
        &mut self,
        source: Source,
        lanes: Lanes,
        usage: Use,
    ) -> Outcome {
        match self.warp.undefined.lanes(source) & lanes {
            0 => Ok(()),
            lanes => (self.warp.undefined.get(source, first(lanes)))
                .map_or(Ok(()), |shadow| self.report_use(first(lanes), usage, shadow.origin)),
        }
    }

    #[cold]
    pub(in crate::interpret) fn report_use(
        &mut self,
        lane: usize,
        usage: Use,
        origin: Origin,
    ) -> Outcome {
        let (block, grid) = (&self.block, &self.grid);
        if block.deferred_uninit_read.is_some() || grid.deferred_use.is_some() || grid.has_failed {
            return Ok(());
        }
        let Description { what, help, storage } = self.describe_origin(origin.cause);
        let message = format!("undefined value: {} depends on {what}", self.describe_use(usage));
        let mut fault = self.fault(lane, FaultKind::Uninitialized, message);
        if origin.cause != Cause::Unassigned || origin.line.is_some() {
            fault = fault.with_other("the value arose", origin.thread, origin.line);
        }
        let fault = fault.note(format!("help: {help}"));
        let may_be_race = origin.cause == Cause::DivisionByZero
            || storage.is_some_and(|storage| storage != Storage::Local);
        // A checked kernel may yet fail a check on the value, and must then end as it does on a GPU.
        let launch = self.grid.launch;
        if !(may_be_race && (launch.settings.check_races || launch.is_checked)) {
            return Err(fault);
        }
        self.grid.misleading_storage = storage.filter(|_| !matches!(usage, Use::Store(_)));
        match storage {
            Some(Storage::Global(_)) => self.grid.deferred_use = Some(fault),
            _ => self.block.deferred_uninit_read = Some(fault),
        }
        Ok(())
    }

    /// What to report for a fault of an access to `storage`. Once an undefined value has chosen a path
    /// or an address, a race on other memory than the value came from is most likely the effect.
    #[cold]
    pub(in crate::interpret) fn explain(
        &mut self,
        mut race: Box<Fault>,
        mut storage: Storage,
    ) -> Box<Fault> {
        if race.kind != FaultKind::Race {
            return race;
        }
        if let Storage::Shared { rank, slot } = storage {
            storage = Storage::Shared { rank: None, slot };
            if self.shared_variable(rank, slot).has_had_copies() {
                race = race.note(
                    "note: a `cp.async` may write at any time from its start to its wait; \
                     sync before it starts, and again after the wait",
                );
            }
        }
        if self.grid.misleading_storage.is_none_or(|source| source == storage) {
            return race;
        }
        self.grid.deferred_use.take().or(self.block.deferred_uninit_read.take()).unwrap_or(race)
    }

    fn describe_use(&self, usage: Use) -> String {
        let what = match usage {
            Use::Branch => "a branch",
            Use::Address => "an address",
            Use::Operand(kind) => return format!("a {kind}'s handle or coordinate"),
            Use::CallTarget => "the target of a call",
            Use::Mask => "the mask of a warp operation",
            Use::BarrierOperand => "an operand of a barrier",
            Use::SystemArgument => "an argument of `printf`, `malloc` or `free`",
            Use::Atomic => "an atomic operation",
            Use::Store(address) => return format!("the store to {}", self.locate(address).what),
        };
        what.to_owned()
    }

    fn describe_origin(&self, cause: Cause) -> Description {
        let (what, help) = match cause {
            Cause::Unwritten { address } => {
                let place = self.locate(address);
                let what = format!("a read of {}, which nothing wrote", place.what);
                return Description { what, ..place };
            }
            Cause::InFlight { address, pc } => {
                let (place, line) = (self.locate(address), self.program.ops[pc as usize].line);
                let what = format!(
                    "a read of {}, before a wait for the `cp.async`{} that writes it",
                    place.what,
                    at(self.program.line(line))
                );
                let help = "commit the copy and wait for it, then sync, then read it; \
                            `__syncthreads()` does not wait for copies";
                return Description { what, help, ..place };
            }
            Cause::Unassigned => (
                "a local variable, which nothing wrote".to_owned(),
                "give each variable, and each field of a struct, a value on every path",
            ),
            Cause::Shuffle { lane, absence } => {
                let why = match absence {
                    Absence::BeyondBlock => "the block does not have",
                    Absence::OutsideMask => "is not in the mask",
                    Absence::Returned => "has returned",
                };
                (
                    format!("a shuffle from lane {lane}, which {why}"),
                    "use a shuffle's result only if its source lane takes part, or let all 32 lanes \
                     take part with a neutral value",
                )
            }
            Cause::DivisionByZero => {
                ("an integer division by zero".to_owned(), "test the divisor first")
            }
        };
        Description { what, help, storage: None }
    }

    /// Describes the byte at a generic address, which some thread has accessed.
    fn locate(&self, address: u64) -> Description {
        const HEAP: &str = "`malloc` and `new` do not zero memory; write it before you read it";
        let (what, help, storage) = match address & !LOW_HALF {
            SHARED_WINDOW => {
                let (slot, offset) = SHARED_SLOTS.find(address & WITHIN_BLOCK).unwrap_or_default();
                (
                    format!("byte {offset} of {}", self.shared_name(slot)),
                    "shared memory starts uninitialized; write it, then sync, then read it",
                    Some(Storage::Shared { rank: None, slot }),
                )
            }
            LOCAL_WINDOW => {
                let (_, offset) = find_frame(address & LOW_HALF).unwrap_or_default();
                let part = if address & FRAME_PARAMS == 0 {
                    "local memory"
                } else {
                    "arguments and results"
                };
                (
                    format!("byte {offset} of a function's {part}"),
                    "local arrays and structs start uninitialized; add `= {}` to start with zeros",
                    Some(Storage::Local),
                )
            }
            _ => match self.grid.memory.near(address) {
                Some((index, allocation)) => {
                    let request = Request { address, len: 1, writes: false, origin: None };
                    let offset = address.wrapping_sub(allocation.address);
                    let element = self.grid.bounds.element(request);
                    let help = match allocation.purpose {
                        Purpose::Heap => HEAP,
                        _ if allocation.array.is_some() => {
                            "a copy from a buffer from `uninit` carries over what is unwritten; \
                             write each element of that buffer first"
                        }
                        _ => "write each element of a buffer from `uninit` first, or use `zeros`",
                    };
                    let what = element.unwrap_or_else(|| allocation.describe_byte(offset));
                    (what, help, Some(Storage::Global(index)))
                }
                // Nothing else can be freed during a launch.
                None => ("memory from `malloc`".to_owned(), HEAP, None),
            },
        };
        Description { what, help, storage }
    }
}
