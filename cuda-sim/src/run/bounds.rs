//! Decides what an address refers to, and whether the kernel may touch it.
//!
//! Where the code shows which parameter an address comes from, it must stay within that parameter's
//! buffer or view. Otherwise any argument that holds it will do. The rest of an argument's
//! allocation is open only if the kernel could have had a raw pointer into it.

use super::fault::Outcome;
use super::turn::Turn;
use crate::memory::address::{
    GAP, LOCAL_SLOTS, LOCAL_WINDOW, LOW_HALF, NULL_END, RANK_SHIFT, SHARED_SLOTS, SHARED_WINDOW,
    WITHIN_BLOCK,
};
use crate::memory::{Allocation, Memory, Purpose, load};
use crate::program::{DYNAMIC_SLOT, Space};
use crate::{Access, Error, FaultKind, Launch, Pointer};
use std::collections::HashMap;
use std::ops::Range;

/// An access of one lane, at a generic address.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub address: u64,
    pub len: usize,
    pub writes: bool,
    pub origin: Option<usize>,
}

impl Request {
    pub fn verb(&self) -> &'static str {
        if self.writes { "write" } else { "read" }
    }

    fn is_within(&self, range: &Range<u64>) -> bool {
        range.start <= self.address && self.address.saturating_add(self.len as u64) <= range.end
    }

    fn distance(&self, range: &Range<u64>) -> u64 {
        range
            .start
            .saturating_sub(self.address)
            .max(self.address.saturating_add(1).saturating_sub(range.end))
    }
}

/// Addresses that an access may touch, and the bytes behind them.
#[derive(Clone, Copy)]
pub(super) struct Window {
    start: u64,
    end: u64,
    /// The address of the place's first byte.
    base: u64,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Global(usize),
    /// With no rank, in the thread's own block.
    Shared {
        rank: Option<u8>,
        slot: usize,
    },
    /// On the lane's stack.
    Local,
}

impl Window {
    pub const NONE: Window = Window {
        start: 0,
        end: 0,
        base: 0,
        place: Place::Local,
    };

    #[inline]
    pub fn holds(&self, address: u64, len: usize) -> bool {
        self.start <= address && address.saturating_add(len as u64) <= self.end
    }

    #[inline]
    pub fn offset(&self, address: u64) -> usize {
        address.wrapping_sub(self.base) as usize
    }

    fn new(range: Range<u64>, base: u64, place: Place) -> Window {
        Window {
            start: range.start,
            end: range.end,
            base,
            place,
        }
    }
}

/// Something that an index can be counted from.
struct Extent {
    name: String,
    range: Range<u64>,
    element_size: usize,
}

impl Extent {
    fn element(&self, address: u64) -> String {
        let (offset, size) = (
            address.wrapping_sub(self.range.start) as i64,
            self.element_size as i64,
        );
        format!("`{}[{}]`", self.name, offset.div_euclid(size))
    }

    /// Blames the first element that is not wholly inside.
    fn overrun(&self, request: Request) -> Refusal {
        let first_outside = if self.range.contains(&request.address) {
            self.range.end
        } else {
            request.address
        };
        let len = (self.range.end - self.range.start) / self.element_size as u64;
        let (verb, element) = (request.verb(), self.element(first_outside));
        let plural = if len == 1 { "" } else { "s" };
        (
            FaultKind::OutOfBounds,
            format!("out-of-bounds {verb} of {element}, of {len} element{plural}"),
        )
    }
}

type Refusal = (FaultKind, String);

fn byte_overrun(request: Request, range: &Range<u64>, what: &str) -> Refusal {
    let (offset, size) = (
        request.address.wrapping_sub(range.start) as i64,
        range.end - range.start,
    );
    let (verb, len) = (request.verb(), request.len);
    (
        FaultKind::OutOfBounds,
        format!("out-of-bounds {verb} of {len} bytes at byte {offset} of {what}, of {size} bytes"),
    )
}

fn stray(request: Request, memory: &str) -> Refusal {
    (
        FaultKind::OutOfBounds,
        format!(
            "out-of-bounds {} at {:#x}, {memory}",
            request.verb(),
            request.address
        ),
    )
}

struct Argument<'a> {
    pointer: &'a Pointer<'a>,
    range: Range<u64>,
    /// The allocation that it is all or part of. `None` for a raw address, and when it is empty.
    allocation: Option<usize>,
}

impl Argument<'_> {
    fn extent(&self) -> Extent {
        let element_size = self.pointer.element_size.clamp(1, u32::MAX as usize);
        Extent {
            name: self.pointer.name.to_owned(),
            range: self.range.clone(),
            element_size,
        }
    }

    fn check_direction(&self, request: Request) -> Result<(), Refusal> {
        let why = match self.pointer.access {
            Access::Const if request.writes => "points to const; remove the `const`",
            Access::Lent if request.writes => {
                "is lent for reading; pass `InOut` or a mutable borrow"
            }
            _ => return Ok(()),
        };
        let (element, name) = (self.extent().element(request.address), self.pointer.name);
        Err((
            FaultKind::ReadOnly,
            format!("write to {element}, but `{name}` {why}"),
        ))
    }

    fn admit(&self, request: Request, memory: &Memory) -> Result<Window, Refusal> {
        match self.allocation.filter(|_| request.is_within(&self.range)) {
            Some(index) => {
                self.check_direction(request)?;
                Ok(Window::new(
                    self.range.clone(),
                    memory.allocations[index].address,
                    Place::Global(index),
                ))
            }
            None => Err(self.extent().overrun(request)),
        }
    }
}

/// The pointer arguments of a launch.
pub(super) struct Bounds<'a> {
    launch: &'a Launch<'a>,
    arguments: Vec<Argument<'a>>,
    /// For the allocations that it has been asked about, whether a raw pointer leads into them.
    is_exposed: HashMap<usize, bool>,
}

impl<'a> Bounds<'a> {
    pub fn new(launch: &'a Launch<'a>, memory: &Memory) -> Result<Self, Error> {
        let argument = |pointer: &'a Pointer<'a>| {
            let (address, bytes) = (
                load(launch.params[pointer.param]),
                pointer.bytes.unwrap_or(0),
            );
            let allocation = (bytes > 0)
                .then(|| memory.locate(address, bytes))
                .transpose()?;
            Ok(Argument {
                pointer,
                range: address..address + bytes,
                allocation: allocation.map(|found| found.0),
            })
        };
        let arguments = launch
            .pointers
            .iter()
            .map(argument)
            .collect::<Result<_, _>>()?;
        Ok(Bounds {
            launch,
            arguments,
            is_exposed: HashMap::new(),
        })
    }

    /// Whether some word of the other parameters, or of memory, points into the allocation.
    fn is_exposed(&mut self, index: usize, memory: &Memory) -> bool {
        *self.is_exposed.entry(index).or_insert_with(|| {
            let range = memory.allocations[index].range();
            let is_tracked = |param| {
                self.launch
                    .pointers
                    .iter()
                    .any(|p| p.param == param && p.bytes.is_some())
            };
            let params =
                (self.launch.params.iter().enumerate()).filter(|(param, _)| !is_tracked(*param));
            let stored = memory
                .allocations
                .iter()
                .filter(|allocation| allocation.purpose != Purpose::Params);
            let bytes = params
                .map(|(_, bytes)| *bytes)
                .chain(stored.map(|allocation| &allocation.bytes[..]));
            bytes
                .flat_map(|bytes| bytes.chunks_exact(8))
                .any(|word| (range.start..=range.end).contains(&load(word)))
        })
    }

    fn origin(&self, request: Request) -> Option<&Argument<'a>> {
        self.arguments
            .iter()
            .find(|argument| Some(argument.pointer.param) == request.origin)
    }

    /// The argument with a length that the address is in or has strayed from.
    fn nearest(&self, request: Request) -> Option<&Argument<'a>> {
        let tracked = self
            .arguments
            .iter()
            .filter(|argument| argument.pointer.bytes.is_some());
        let near = tracked.filter(|argument| request.distance(&argument.range) < GAP / 2);
        near.min_by_key(|argument| {
            (
                request.distance(&argument.range),
                argument.check_direction(request).is_err(),
            )
        })
    }

    fn resolve(&mut self, request: Request, memory: &Memory) -> Result<Window, Refusal> {
        let verb = request.verb();
        match self.origin(request) {
            Some(argument) if argument.range.start == 0 => {
                let (element, name) = (
                    argument.extent().element(request.address),
                    argument.pointer.name,
                );
                return Err((
                    FaultKind::Null,
                    format!("{verb} of {element}, but `{name}` is null or empty"),
                ));
            }
            Some(argument) if argument.pointer.bytes.is_some() => {
                return argument.admit(request, memory);
            }
            Some(argument) => argument.check_direction(request)?,
            None if request.address < NULL_END => {
                return Err((
                    FaultKind::Null,
                    format!("{verb} through a null pointer, at {:#x}", request.address),
                ));
            }
            None => {}
        }
        let found = memory.near(request.address);
        let inside = found.filter(|(_, allocation)| request.is_within(&allocation.range()));
        if let Some(verdict) = self
            .nearest(request)
            .map(|argument| argument.admit(request, memory))
            && (verdict.is_ok() || !inside.is_some_and(|(index, _)| self.is_exposed(index, memory)))
        {
            return verdict;
        }
        match (found, inside) {
            (None, _) => Err(stray(
                request,
                "which is in no allocation; it may have been freed",
            )),
            (Some((_, allocation)), None) => Err(byte_overrun(
                request,
                &allocation.range(),
                &name_of(allocation),
            )),
            (_, Some((index, allocation))) => match allocation.purpose {
                Purpose::Params | Purpose::Variable { is_const: true, .. } if request.writes => {
                    Err((
                        FaultKind::ReadOnly,
                        format!(
                            "write to {}, which a kernel may only read",
                            name_of(allocation)
                        ),
                    ))
                }
                _ => Ok(Window::new(
                    allocation.range(),
                    allocation.address,
                    Place::Global(index),
                )),
            },
        }
    }
}

fn name_of(allocation: &Allocation) -> String {
    match &allocation.purpose {
        Purpose::Variable { name, .. } => format!("`{name}`"),
        Purpose::Buffer | Purpose::GridBarrier => {
            format!("the buffer at {:#x}", allocation.address)
        }
        Purpose::Heap => "memory from `malloc`".to_owned(),
        Purpose::Params => "the kernel's parameter block".to_owned(),
    }
}

impl Turn<'_, '_> {
    /// The window around an access, if it is allowed.
    pub fn resolve(&mut self, lane: usize, space: Space, request: Request) -> Outcome<Window> {
        let verdict = match request.address & !LOW_HALF {
            SHARED_WINDOW if space != Space::Global => self.resolve_shared(request),
            LOCAL_WINDOW if space != Space::Global => self.resolve_local(lane, request),
            _ => self.grid.bounds.resolve(request, self.grid.memory),
        };
        verdict.map_err(|(kind, message)| self.fault(lane, kind, message))
    }

    fn resolve_shared(&self, request: Request) -> Result<Window, Refusal> {
        let rank = ((request.address & LOW_HALF) >> RANK_SHIFT)
            .checked_sub(1)
            .map(|rank| rank as u8);
        let found = self
            .shared
            .get(rank.map_or(self.block.rank, usize::from))
            .and_then(|shared| {
                let (slot, offset) = SHARED_SLOTS.find(request.address & WITHIN_BLOCK)?;
                Some((shared.is_live, slot, offset, shared.variables.get(slot)?))
            });
        let Some((is_live, slot, offset, variable)) = found else {
            return Err(stray(
                request,
                "which is in no shared variable of the block or its cluster",
            ));
        };
        if !is_live {
            return Err(stray(
                request,
                "in the shared memory of a block that has exited; sync the cluster before it exits",
            ));
        }
        let start = request.address.wrapping_sub(offset as u64);
        let range = start..start + variable.bytes.len() as u64;
        if request.is_within(&range) {
            return Ok(Window::new(range, start, Place::Shared { rank, slot }));
        }
        let (kind, message) = byte_overrun(request, &range, &self.shared_name(slot));
        let help = if slot == DYNAMIC_SLOT {
            "; its size is the launch's `shared_bytes`"
        } else {
            ""
        };
        Err((kind, message + help))
    }

    fn resolve_local(&self, lane: usize, request: Request) -> Result<Window, Refusal> {
        let found = LOCAL_SLOTS
            .find(request.address & LOW_HALF)
            .and_then(|(slot, offset)| {
                Some((
                    slot % 2 == 1,
                    offset,
                    self.warp.stacks.get(lane)?.frames.get(slot / 2)?,
                ))
            });
        let Some((is_param, offset, frame)) = found else {
            return Err(stray(
                request,
                "which is in the local memory of no running function",
            ));
        };
        let function = &self.program.functions[frame.function];
        let (on_stack, len) = match is_param {
            true => (frame.params(self.program), function.param_bytes),
            false => (frame.base, function.local_bytes),
        };
        let start = request.address.wrapping_sub(offset as u64);
        let range = start..start + len as u64;
        if request.is_within(&range) {
            return Ok(Window::new(range, start - on_stack as u64, Place::Local));
        }
        Err(byte_overrun(request, &range, "the function's local memory"))
    }

    pub fn shared_name(&self, slot: usize) -> String {
        format!("the shared variable `{}`", self.program.shared[slot].name)
    }

    /// Names what an allowed access touches, such as `x[3]`.
    pub fn describe(&self, window: Window, request: Request) -> String {
        let offset = window.offset(request.address);
        let bounds = &self.grid.bounds;
        let argument = bounds.origin(request).or(bounds
            .nearest(request)
            .filter(|a| request.is_within(&a.range)));
        match (window.place, argument) {
            (Place::Global(_), Some(argument)) => argument.extent().element(request.address),
            (Place::Global(index), None) => format!(
                "byte {offset} of {}",
                name_of(&self.grid.memory.allocations[index])
            ),
            (Place::Shared { slot, .. }, _) => {
                format!("byte {offset} of {}", self.shared_name(slot))
            }
            (Place::Local, _) => "local memory".to_owned(),
        }
    }
}
