//! Orders a function's operations so that divergent lanes reconverge.
//!
//! A warp always runs the lanes with the lowest program counter. That reconverges them if each
//! block comes after all its predecessors, each loop is contiguous, and all of a loop's back edges
//! go through one latch at its end. Compilers promise none of this. So the blocks are put in
//! [`loop_order`], and each loop gets a latch.
//!
//! The graph is that of the operations and not of the PTX, because decoding adds branches: around
//! guarded instructions, and for each entry of a jump table.

use crate::program::{Kind, Op};
use cuda_ptx::__private::{ControlFlow, Jump, Visit, loop_order};

/// Appends the reachable operations of `ops` to `program`. Branch targets change from indices in
/// `ops` to indices in `program`. The last of `ops` must not fall through. `moved` gets each operation's old and
/// new index.
pub(super) fn append(ops: Vec<Op>, program: &mut Vec<Op>, mut moved: impl FnMut(usize, usize)) {
    let flow = control_flow(&ops);
    let (order, blocks) = (loop_order(&flow), &flow.blocks);
    // Where each block is in `order`, and where the latch is of the loop that it heads.
    let (mut position, mut latch) = (vec![0; blocks.len()], vec![None; blocks.len()]);
    for (index, visit) in order.iter().enumerate() {
        match *visit {
            Visit::Block(block) => position[block] = index,
            Visit::LoopEnd(header) => latch[header] = Some(index),
        }
    }
    // A branch from inside a loop to its header goes to the latch.
    let destination = |from: usize, block: usize| match latch[block] {
        Some(latch) if position[block] <= from && from < latch => latch,
        _ => position[block],
    };

    // Branches first get indices in `order`, and then the operations at which those start.
    let mut ops: Vec<_> = ops.into_iter().map(Some).collect();
    let (first, mut starts) = (program.len(), Vec::new());
    for (index, visit) in order.iter().enumerate() {
        starts.push(program.len() as u32);
        let next = match *visit {
            Visit::LoopEnd(header) => Some(position[header]),
            Visit::Block(block) => {
                let block = &blocks[block];
                block.code.clone().zip(program.len()..).for_each(|(old, new)| moved(old, new));
                program.extend(ops[block.code.clone()].iter_mut().filter_map(Option::take));
                if let (&[to], Some(Op { kind: Kind::Branch { target }, .. })) =
                    (block.targets.as_slice(), program.last_mut())
                {
                    *target = destination(index, to) as u32;
                }
                block.next.map(|next| destination(index, next)).filter(|&next| next != index + 1)
            }
        };
        let line = program.last().and_then(|op| op.line);
        program.extend(next.map(|next| Op {
            guard: None,
            line,
            kind: Kind::Branch { target: next as u32 },
        }));
    }
    for op in &mut program[first..] {
        if let Kind::Branch { target } = &mut op.kind {
            *target = starts[*target as usize];
        }
    }
}

fn control_flow(ops: &[Op]) -> ControlFlow {
    let jump = |(at, op): (usize, &Op)| match op.successors() {
        (None, true) => None,
        (target, is_conditional) => {
            Some(Jump { at, targets: Vec::from_iter(target), is_conditional })
        }
    };
    let jumps: Vec<_> = ops.iter().enumerate().filter_map(jump).collect();
    let labels: Vec<_> = jumps.iter().flat_map(|jump| jump.targets.iter().copied()).collect();
    ControlFlow::new(ops.len(), &labels, jumps)
}
