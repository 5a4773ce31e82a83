//! Emits what a thread does when it fails: it records the failure if it is the launch's first, and exits.
//!
//! The log is an array of 64-bit words, laid out as the runtime's `check/log.rs` has it. Launches that
//! share a log run one after another, so only one thread at a time adds to it.

use cuda_ptx::__private::{
    Flag, Guard, Instruction, Name, Opcode, Operand, Scope, Space, SyncStep, Type,
};

use super::bounds::Address;
use super::launch::{ID, LOG, STATUS, TAGS};
use super::writer::{Details, Writer};
use crate::analysis::{Place, RegionId};
use crate::code::Width::{Narrow, Wide};
use crate::code::{MARK, address, int, register, unless, when};
use crate::flatten::Stop;
use crate::interface::Variable;
use crate::known::Size;
use crate::plan::{Check, Target};
use crate::report::Part;

/// The offsets of the log's counters: the records that were written, read, and lost for lack of room.
const WRITTEN: i64 = 0;
const READ: i64 = 8;
const LOST: i64 = 16;
/// Where a launch whose record is lost leaves its first tag.
const LAST_LOST: i64 = 24;
const FIRST_RECORD: i64 = 32;
const RECORDS: i64 = 64;
const RECORD_BYTES: i64 = 96;
/// The object of a record that has none.
pub(super) const NO_OBJECT: i64 = -1;

/// Whether the instruction is a barrier for a stated number of threads. Unlike other barriers, it goes
/// on waiting for threads that have exited.
fn counts_threads(instruction: &Instruction<'_>) -> bool {
    let has = |modifier| instruction.modifiers.contains(&modifier);
    let without_count = if has(SyncStep::Reduce.into()) { 3 } else { 1 };
    matches!(instruction.opcode, Opcode::Bar | Opcode::Barrier)
        && !has(Flag::Warp.into())
        && !has(Scope::Cluster.into())
        && instruction.operands.len() > without_count
}

impl<'a> Writer<'_, '_, 'a> {
    pub(super) fn set(&mut self, to: u32, value: Operand<'a>) {
        let spelling =
            if self.code.registers[to as usize] == Type::B32 { "mov.b32" } else { "mov.b64" };
        self.code.emit(spelling, &[register(to), value]);
    }

    pub(super) fn branch_to_record(&mut self) {
        let label = *self.record.get_or_insert_with(|| self.code.new_label());
        self.code.branch(None, label);
    }

    /// Fails, where `guard` holds, at a site that is no access.
    fn fail_at(&mut self, guard: Option<Guard>, site: usize) {
        let label = self.put_aside(|this| {
            let Details { site: number, object, offset, readable, writable } = this.details;
            this.set(number, int(site as i64));
            this.set(object, int(NO_OBJECT));
            [offset, readable, writable].into_iter().for_each(|it| this.set(it, int(0)));
            this.branch_to_record();
        });
        self.code.branch(guard, label);
    }

    /// Fails with `message`, at the line of the statement `at`, where `guard` holds.
    pub(super) fn stop(&mut self, guard: Option<Guard>, at: usize, message: &str) {
        let site = self.tables.stop_site(self.flat.lines[at], message);
        self.fail_at(guard, site);
    }

    /// Emits what stands in for a `trap` of the flat kernel.
    pub(super) fn trap(&mut self, trap: &Instruction<'a>, at: usize) {
        match Stop::of(trap) {
            Stop::Trap => self.stop(trap.guard, at, "the kernel called `__trap()`"),
            Stop::Unreachable => self.stop(
                trap.guard,
                at,
                "the kernel reached code that the compiler took to be unreachable",
            ),
            Stop::Assert(text) => {
                let (guess, all) =
                    (self.origins.regions(text).unwrap_or_default(), &self.arithmetic.regions.all);
                let mut texts = (0..all.len())
                    .filter(|&it| guess.contains(it))
                    .filter_map(|it| all[it].text.as_deref());
                let condition = texts.next().filter(|_| texts.next().is_none()).unwrap_or_default();
                let site = self.tables.assert_site(self.flat.lines[at], condition);
                self.fail_at(trap.guard, site);
            }
        }
    }

    /// Fails, where `guard` holds, for the check whose first access is at `address`.
    pub(super) fn fail_check(
        &mut self,
        guard: Option<Guard>,
        check: &Check,
        (base, added): Address<'a>,
    ) {
        let (accesses, lines) = (&self.plan.accesses, &self.flat.lines);
        let first = &accesses[check.members[0]];
        let parts = check.members.iter().map(|&it| &accesses[it]).map(|access| Part {
            line: lines[access.at],
            start: access.address.constant - first.address.constant,
            bytes: match access.size {
                Size::Bytes(bytes) | Size::Shortened(bytes) => bytes,
                Size::Rows(_) => 16,
                Size::Lines { .. } => u32::MAX,
            },
        });
        let site = self.tables.access_site(first.target.writes, parts);
        let handler = self.handler(&first.target);
        let label = self.put_aside(|this| {
            this.set(this.details.site, int(site as i64));
            let address = this.code.add(first.target.width, base, int(added));
            let spelling = first.target.width.pick("cvt.u64.u32", "mov.b64");
            this.code.emit(spelling, &[register(this.details.offset), address]);
            this.code.branch(None, handler);
        });
        self.code.branch(guard, label);
    }

    /// The label of the code that takes a failed access to be one to the nearest of the target's regions.
    fn handler(&mut self, target: &Target) -> u32 {
        let target = Target { writes: false, ..target.clone() };
        if let Some(&label) = self.handlers.get(&target) {
            return label;
        }
        let label = self.put_aside(|this| {
            let Details { object, offset, readable, writable, .. } = this.details;
            let address =
                this.code.sized(target.width, ["cvt.u32.u64", "mov.b64"], &[register(offset)]);
            let nearest = this.code.copy(Wide, int(-1));
            this.set(object, int(NO_OBJECT));
            [readable, writable].into_iter().for_each(|it| this.set(it, int(0)));
            for &region in target.regions.iter() {
                let mut own = this.offset_in(region, &target, address.clone());
                if target.width == Narrow {
                    own = this.code.wide("cvt.s64.s32", &[own]);
                }
                let lengths = [false, true].map(|writes| this.length(region, writes));
                let mut is_nearer = None;
                if target.regions.len() > 1 {
                    let past = this.code.subtract(Wide, own.clone(), lengths[0].clone());
                    let (past, before) = (
                        this.code.add(Wide, past, int(1)),
                        this.code.wide("neg.s64", &[own.clone()]),
                    );
                    let outside = this.code.wide("max.s64", &[past, before]);
                    let distance = this.code.wide("max.s64", &[outside, int(0)]);
                    is_nearer = when(this.code.below(Wide, distance.clone(), nearest.clone()));
                    this.code.emit_if(is_nearer, "mov.b64", &[nearest.clone(), distance]);
                }
                let number = int(this.object(region) as i64);
                this.code.emit_if(is_nearer, "mov.b32", &[register(object), number]);
                for (to, value) in
                    [readable, writable, offset].into_iter().zip(lengths.into_iter().chain([own]))
                {
                    this.code.emit_if(is_nearer, "mov.b64", &[register(to), value]);
                }
            }
            this.branch_to_record();
        });
        self.handlers.insert(target, label);
        label
    }

    /// The number by which a record names a region.
    fn object(&mut self, region: RegionId) -> usize {
        let (region, function) = (&self.arithmetic.regions.all[region], &self.flat.function);
        let symbol = match region.place {
            Place::Argument { param, .. } => return param,
            Place::Variable(Name::Variable(index)) if region.space == Space::Param => {
                return index as usize;
            }
            Place::Variable(Name::Variable(index)) => &*function.variables[index as usize].name,
            Place::Variable(Name::Outer(symbol)) => symbol,
            _ => MARK,
        };
        self.tables.object(match (region.space, symbol.contains(MARK)) {
            (Space::Local, _) => Variable::Unnamed("local memory"),
            (_, false) => Variable::Named(symbol.to_owned()),
            (Space::Shared, true) => Variable::Unnamed("shared memory"),
            (_, true) => Variable::Unnamed("the workspace of a grid-wide sync"),
        })
    }

    /// Emits the code that records a failure, if the kernel can fail.
    pub(super) fn record(&mut self) {
        let Some(label) = self.record else { return };
        self.code.place(label);
        let (status, id) = (self.word(STATUS), register(self.word(ID)));
        let earlier = self.code.wide("atom.global.exch.b64", &[address(status, 0), id.clone()]);
        let is_second = self.code.test("setp.eq.u64", &[earlier, id]);
        self.code.emit_if(when(is_second), "exit", &[]);

        let log = self.word(LOG);
        let [written, read, lost] = [WRITTEN, READ, LOST]
            .map(|it| self.code.wide("ld.volatile.global.u64", &[address(log, it)]));
        let unread = self.code.subtract(Wide, written.clone(), read);
        let has_room = self.code.below(Wide, unread, int(RECORDS));
        let index = self.code.wide("and.b64", &[written.clone(), int(RECORDS - 1)]);
        let record =
            self.code.compute(Type::B64, "mad.lo.s64", &[index, int(RECORD_BYTES), register(log)]);
        for (index, word) in (0..).zip(self.record_words().into_iter().chain([lost.clone()])) {
            self.code.emit_if(
                when(has_room),
                "st.volatile.global.u64",
                &[address(record, FIRST_RECORD + 8 * index), word],
            );
        }
        let tag = register(self.word(TAGS.start));
        self.code.emit_if(
            unless(has_room),
            "st.volatile.global.u64",
            &[address(log, LAST_LOST), tag],
        );
        self.code.emit("membar.sys", &[]);
        for (guard, counter, old) in
            [(when(has_room), WRITTEN, written), (unless(has_room), LOST, lost)]
        {
            let new = self.code.add(Wide, old, int(1));
            self.code.emit_if(guard, "st.volatile.global.u64", &[address(log, counter), new]);
        }
        if self.arithmetic.values.instructions.iter().any(|it| counts_threads(it.1)) {
            self.code.emit("membar.sys", &[]);
            self.code.emit("trap", &[]);
        }
        self.code.emit("exit", &[]);
    }

    fn record_words(&mut self) -> Vec<Operand<'a>> {
        let Details { site, object, offset, readable, writable } = self.details;
        let mut words = vec![
            self.code.wide("mov.b64", &[Operand::Vector(vec![register(site), register(object)])]),
        ];
        words.extend([offset, readable, writable].map(register));
        for names in [["%ctaid.x", "%ctaid.y"], ["%ctaid.z", "%tid.x"], ["%tid.y", "%tid.z"]] {
            let halves = names.map(|it| self.special(it)).to_vec();
            words.push(self.code.wide("mov.b64", &[Operand::Vector(halves)]));
        }
        words.extend(TAGS.map(|it| register(self.word(it))));
        words
    }
}
