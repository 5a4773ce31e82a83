//! Recognises *straight-line* kernels: those in which each instruction runs at most once for each
//! thread, and global memory is reached only by loads and stores. Forward branches are allowed. Only
//! such a kernel may be faster on mapped host memory than on a copy, so the runtime tries only those.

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
