//! The control-flow graph: basic blocks, and the edges between them.
//!
//! The graph refers to code only by index. So it describes a function's statements, and equally the
//! operations that the simulator lowers them to.

use crate::ir::{Function, Instruction, Name, Opcode, Operand, Statement};
use std::ops::Range;

/// The basic blocks of a function, in the order of its code. Execution starts in the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ControlFlow {
    /// The blocks. They cover the code, including any that is unreachable.
    pub blocks: Vec<Block>,
}

/// Code that is entered only at its start and left only at its end. Calls do not end a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The indices of its code, which is never empty.
    pub code: Range<usize>,
    /// Whether it starts at a label. If not, it can be entered only from the block before it.
    pub is_labelled: bool,
    /// The blocks that its last instruction may branch to.
    pub targets: Vec<usize>,
    /// The block after it, if control can fall through to there.
    pub next: Option<usize>,
}

impl Block {
    /// The blocks that can run next: the branch targets, and then the fall-through.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.targets.iter().copied().chain(self.next)
    }
}

/// An instruction that ends a block: a branch, a return or a trap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jump {
    /// Its index in the code.
    pub at: usize,
    /// The indices in the code that it may branch to.
    pub targets: Vec<usize>,
    /// Whether it may be skipped, so that control falls through.
    pub is_conditional: bool,
}

impl ControlFlow {
    /// The graph of a function's body.
    pub fn of(function: &Function<'_>) -> ControlFlow {
        use Opcode::{Bra, Brx, Exit, Ret, Trap};
        let body = function.body.as_slice();
        let (mut labels, mut branches) = (vec![body.len(); function.labels.len()], Vec::new());
        let mut at = 0;
        while at < body.len() {
            match &body[at] {
                Statement::Label(label) => labels[*label as usize] = at,
                Statement::Instruction(
                    branch @ Instruction { opcode: Bra | Brx | Ret | Exit | Trap, .. },
                ) => branches.push((at, branch)),
                _ => {}
            }
            at += 1;
        }
        let position = |operand: &Operand<'_>| match *operand {
            Operand::Name(Name::Label(label), _) => Some(labels[label as usize]),
            _ => None,
        };
        let mut jumps = Vec::with_capacity(branches.len());
        for (at, branch) in branches {
            let targets = match (branch.opcode, branch.operands.last().and_then(position)) {
                (Bra, Some(target)) => vec![target],
                (Brx, Some(table)) => match body.get(table + 1) {
                    Some(Statement::BranchTargets(all)) => {
                        all.iter().filter_map(position).collect()
                    }
                    _ => Vec::new(),
                },
                _ => Vec::new(),
            };
            jumps.push(Jump { at, targets, is_conditional: branch.guard.is_some() });
        }
        ControlFlow::new(body.len(), &labels, jumps)
    }

    /// The graph of `len` pieces of code, with labels at the indices in `labels`.
    ///
    /// # Panics
    ///
    /// If an index is past the code, or a jump's target is not among `labels`.
    pub fn new(len: usize, labels: &[usize], jumps: Vec<Jump>) -> ControlFlow {
        // For each index where a block starts, whether it has a label.
        let mut starts = vec![None; len + 1];
        (starts[0], starts[len]) = (Some(false), Some(false));
        for jump in &jumps {
            starts[jump.at + 1] = Some(false);
        }
        for &label in labels {
            starts[label] = Some(true);
        }
        let (mut blocks, mut block_of) = (Vec::new(), vec![0; len]);
        let (starts, block_of) = (starts.as_slice(), block_of.as_mut_slice());
        let mut end = 0;
        while end < len {
            let (start, index) = (end, blocks.len());
            while end == start || starts[end].is_none() {
                block_of[end] = index;
                end += 1;
            }
            blocks.push(Block {
                code: start..end,
                is_labelled: matches!(starts[start], Some(true)),
                targets: Vec::new(),
                next: if end < len { Some(index + 1) } else { None },
            });
        }
        for Jump { at, mut targets, is_conditional } in jumps {
            for target in &mut targets {
                assert!(matches!(starts[*target], Some(true)), "a jump goes to a label");
                *target = block_of[*target];
            }
            let block = &mut blocks[block_of[at]];
            block.targets = targets;
            if !is_conditional {
                block.next = None;
            }
        }
        ControlFlow { blocks }
    }

    /// Whether any block branches to itself or to an earlier block. Every loop has such a branch.
    pub fn has_backward_branch(&self) -> bool {
        let mut blocks = self.blocks.iter().enumerate();
        blocks.any(|(index, block)| block.targets.iter().any(|&target| target <= index))
    }
}
