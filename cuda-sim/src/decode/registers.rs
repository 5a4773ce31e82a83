//! Maps a function's registers to the program's.
//!
//! PTX uses a new register for each value, and here each costs a row in every warp. Most live only
//! between two labels, where code runs straight, so those can take turns in the same rows.

use super::link::Linker;
use crate::program::{Register, SINK};
use cuda_ptx::__private::{Function, Instruction, Name, Operand};

/// The registers that some operands name.
pub(super) fn named<'i>(operands: &'i [Operand<'_>]) -> impl Iterator<Item = usize> + 'i {
    let items = operands.iter().flat_map(|operand| match operand {
        Operand::List(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    });
    let numbers = items.flat_map(|item| match *item {
        Operand::Name(Name::Register(number), _)
        | Operand::Address(Some(Name::Register(number)), _)
        | Operand::Not(number) => [Some(number), None],
        Operand::Pair(first, second) => [first, second],
        _ => [None; 2],
    });
    numbers.flatten().map(|number| number as usize)
}

/// An instruction's results and its inputs.
pub(super) fn split<'i, 'a>(
    instruction: &'i Instruction<'a>,
) -> (&'i [Operand<'a>], &'i [Operand<'a>]) {
    let has_result = !matches!(instruction.operands.first(), None | Some(Operand::Address(..)));
    instruction.operands.split_at(has_result.into())
}

fn guard(instruction: &Instruction<'_>) -> Option<usize> {
    instruction.guard.map(|guard| guard.register as usize)
}

#[derive(Clone, Copy)]
enum Life {
    Unused,
    /// Set and then used in one straight run, for the last time by this instruction.
    Brief {
        run: usize,
        last: usize,
    },
    Long,
}

pub(super) struct Registers {
    lives: Vec<Life>,
    rows: Vec<Register>,
    free: Vec<Register>,
}

impl Registers {
    pub fn of(function: &Function<'_>) -> Registers {
        let mut lives = vec![Life::Unused; function.register_count as usize];
        for (last, instruction) in function.instructions.iter().enumerate() {
            let run = function.labels.partition_point(|&label| label <= last);
            let (results, inputs) = split(instruction);
            let reads = named(inputs).chain(guard(instruction)).map(|number| (number, false));
            for (number, sets) in
                reads.chain(named(results).map(|number| (number, instruction.guard.is_none())))
            {
                lives[number] = match lives[number] {
                    Life::Unused if sets => Life::Brief { run, last },
                    Life::Brief { run: first, .. } if first == run => Life::Brief { run, last },
                    _ => Life::Long,
                };
            }
        }
        Registers { rows: vec![SINK; lives.len()], lives, free: Vec::new() }
    }

    pub fn row(&mut self, number: u32, linker: &mut Linker<'_>) -> Register {
        let (row, life) = (&mut self.rows[number as usize], self.lives[number as usize]);
        if *row == SINK {
            let reused = self.free.pop_if(|_| matches!(life, Life::Brief { .. }));
            *row = reused.unwrap_or_else(|| linker.register());
        }
        *row
    }

    /// Frees the rows that the instruction with this index was the last to use.
    pub fn release(&mut self, index: usize, instruction: &Instruction<'_>) {
        for number in named(&instruction.operands).chain(guard(instruction)) {
            if matches!(self.lives[number], Life::Brief { last, .. } if last == index)
                && self.rows[number] != SINK
            {
                self.free.push(std::mem::replace(&mut self.rows[number], SINK));
            }
        }
    }
}
