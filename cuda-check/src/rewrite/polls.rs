//! Emits the code with which a thread looks whether the launch has failed, and exits if so.

use cuda_ptx::__private::Instruction;

use super::launch::{ID, STATUS};
use super::writer::Writer;
use crate::code::Width::{Narrow, Wide};
use crate::code::{address, int, register, when};

/// In a loop, a thread polls once in this many iterations.
const POLL_EVERY: i64 = 256;

impl<'a> Writer<'_, '_, 'a> {
    /// `counter` is a register that only polls use.
    pub(super) fn poll_in_loop(&mut self, counter: u32) {
        self.code.emit("add.s32", &[register(counter), register(counter), int(1)]);
        let phase = self.code.narrow("and.b32", &[register(counter), int(POLL_EVERY - 1)]);
        let is_due = self.code.test("setp.eq.u32", &[phase, int(0)]);
        self.poll(is_due);
    }

    /// Polls if one of the lanes that `shuffle` names has exited.
    pub(super) fn poll_for(&mut self, shuffle: &Instruction<'a>) {
        let Some(mask) = shuffle.operands.last() else { return };
        let mask = self.code.copy(Narrow, mask.clone());
        let is_complete = self.has_all_lanes(shuffle.guard, mask);
        let is_due = self.code.test("not.pred", &[register(is_complete)]);
        self.poll(is_due);
    }

    fn poll(&mut self, is_due: u32) {
        let (status, id, failed) = (self.word(STATUS), self.word(ID), self.code.copy(Wide, int(0)));
        self.code.emit_if(
            when(is_due),
            "ld.volatile.global.u64",
            &[failed.clone(), address(status, 0)],
        );
        let has_failed = self.code.test("setp.eq.u64", &[failed, register(id)]);
        self.code.emit_if(when(has_failed), "exit", &[]);
    }
}
