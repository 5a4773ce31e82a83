//! Finds the registers that a function may read before it has set them.
//!
//! The compiler leaves such a register for a variable that has no value on some path. They are those
//! that are live at the function's entry, by the usual backward analysis.

use super::registers::{registers_in, results_and_inputs};
use cuda_ptx::__private::{ControlFlow, Function, Instruction, Opcode, Operand, Statement};

/// The analysis gives up on a function with more words of state than this.
const MAX_WORDS: usize = 1 << 22;

/// The label that follows a checked kernel's placeholders.
const START_LABEL: &str = "$L__checked_start";

/// The zeros that the start of a checked kernel puts into its registers and its local memory, so that the
/// assembler meets no undefined value. The program may not rely on them, so the simulator leaves them out.
#[derive(Clone, Copy)]
pub(super) struct Placeholders {
    /// The index of the statement after the last.
    end: usize,
}

impl Placeholders {
    pub fn of(function: &Function<'_>) -> Placeholders {
        let is_start = |statement: &Statement<'_>| matches!(statement, Statement::Label(label) if function.labels[*label as usize] == START_LABEL);
        Placeholders { end: function.body.iter().position(is_start).unwrap_or(0) }
    }

    /// Whether the statement with this index comes before the kernel's own.
    pub fn precede(self, index: usize) -> bool {
        index < self.end
    }

    pub fn includes(self, index: usize, instruction: &Instruction<'_>) -> bool {
        self.precede(index)
            && matches!(
                (instruction.opcode, &instruction.operands[..]),
                (Opcode::St, _) | (Opcode::Mov, [_, Operand::Int(0)])
            )
    }
}

pub(super) fn registers(function: &Function<'_>) -> Vec<u32> {
    let placeholders = Placeholders::of(function);
    let blocks = ControlFlow::of(function).blocks;
    // Each register that a block reads before it sets it, and each that a block sets.
    let (mut exposed, mut set) = (Vec::new(), vec![Vec::new(); function.register_count() as usize]);
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        block.successors().for_each(|next| predecessors[next].push(index));
        for at in block.code.clone() {
            let Statement::Instruction(instruction) = &function.body[at] else { continue };
            if placeholders.includes(at, instruction) {
                continue;
            }
            let (results, inputs) = results_and_inputs(instruction);
            let guard = instruction.guard.map(|guard| guard.register as usize);
            let reads = registers_in(inputs).chain(guard);
            exposed
                .extend(reads.filter(|&it| set[it].last() != Some(&index)).map(|it| (it, index)));
            if guard.is_none() {
                registers_in(results).for_each(|result| set[result].push(index));
            }
        }
    }
    exposed.sort_unstable();
    let candidates: Vec<_> = exposed.chunk_by(|a, b| a.0 == b.0).collect();
    if candidates.len().div_ceil(64) * predecessors.iter().map(Vec::len).sum::<usize>() > MAX_WORDS
    {
        return Vec::new();
    }

    // A word has a bit for each of 64 registers.
    let mut unassigned = Vec::new();
    for group in candidates.chunks(64) {
        let (mut live, mut killed) = (vec![0u64; blocks.len()], vec![0u64; blocks.len()]);
        let mut changed = Vec::new();
        for (bit, reads) in group.iter().enumerate() {
            set[reads[0].0].iter().for_each(|&block| killed[block] |= 1 << bit);
            reads.iter().for_each(|&(_, block)| live[block] |= 1 << bit);
        }
        changed.extend((0..blocks.len()).filter(|&block| live[block] != 0));
        while let Some(block) = changed.pop() {
            for &earlier in &predecessors[block] {
                let added = live[block] & !killed[earlier] & !live[earlier];
                live[earlier] |= added;
                changed.extend((added != 0).then_some(earlier));
            }
        }
        let at_entry = group.iter().enumerate().filter(|(bit, _)| (live[0] >> bit) & 1 == 1);
        unassigned.extend(at_entry.map(|(_, reads)| reads[0].0 as u32));
    }
    unassigned
}
