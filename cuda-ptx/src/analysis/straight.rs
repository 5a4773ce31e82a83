//! Recognises the kernels in which each thread makes only a fixed few plain accesses.

use super::flow::ControlFlow;
use crate::ir::{Function, Instruction, Opcode, Statement};

/// Whether the kernel has no backward or indexed branch, no call, no atomic, and no asynchronous or
/// matrix access.
pub(crate) fn is_straight_line(kernel: &Function<'_>) -> bool {
    use Opcode::{Atom, Brx, Call, Cp, Multimem, Red, Tensormap, Wmma};
    for statement in &kernel.body {
        if let Statement::Instruction(Instruction {
            opcode: Atom | Red | Call | Brx | Cp | Wmma | Multimem | Tensormap,
            ..
        }) = statement
        {
            return false;
        }
    }
    !ControlFlow::of(kernel).has_backward_branch()
}
