//! Facts about a function's code that keep the checks from reporting correct programs.

use cuda_ptx::{Function, Instruction, Name, Operand};
use std::collections::{HashMap, HashSet};

pub(super) struct Idioms {
    /// For each instruction of a kernel, the parameter that its address comes from.
    origins: Vec<Option<usize>>,
    /// How many instructions assign each register.
    assignments: Vec<u8>,
    /// Whether each register is read, other than as a choice of `selp`.
    is_needed: Vec<bool>,
    /// Whether each register is assigned by an instruction that makes a predicate.
    is_predicate: Vec<bool>,
    /// The plain loads that only take a first look at what an atomic then settles.
    guesses: HashSet<usize>,
}

fn registers<'i>(operands: &'i [Operand<'_>]) -> impl Iterator<Item = usize> + 'i {
    let items = operands.iter().flat_map(|operand| match operand {
        Operand::List(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    });
    items.filter_map(|item| match *item {
        Operand::Name(Name::Register(number), _)
        | Operand::Address(Some(Name::Register(number)), _)
        | Operand::Not(number) => Some(number as usize),
        _ => None,
    })
}

/// An instruction's results and its inputs.
fn split<'i, 'a>(instruction: &'i Instruction<'a>) -> (&'i [Operand<'a>], &'i [Operand<'a>]) {
    let has_result = !matches!(
        instruction.operands.first(),
        None | Some(Operand::Address(..))
    );
    instruction.operands.split_at(has_result.into())
}

impl Idioms {
    pub fn of(function: &Function<'_>) -> Idioms {
        let count = function.register_count as usize;
        let (mut assignments, mut is_needed) = (vec![0u8; count], vec![false; count]);
        let mut is_predicate = vec![false; count];
        for instruction in &function.instructions {
            let (results, inputs) = split(instruction);
            if instruction.mnemonic() == "setp" || instruction.opcode.ends_with(".pred") {
                registers(results).for_each(|register| is_predicate[register] = true);
            }
            registers(results).for_each(|r| assignments[r] = assignments[r].saturating_add(1));
            if instruction.mnemonic() != "selp" {
                registers(inputs).for_each(|register| is_needed[register] = true);
            }
        }
        let origins = if function.is_kernel {
            cuda_ptx::access_origins(function)
        } else {
            Vec::new()
        };
        Idioms {
            origins,
            assignments,
            is_needed,
            is_predicate,
            guesses: guesses(function),
        }
    }

    pub fn origin(&self, instruction: usize) -> Option<usize> {
        self.origins.get(instruction).copied().flatten()
    }

    /// Whether a loaded value matters. Optimisers load more than the source does: the unused part
    /// of a vector, and both sides of `?:`.
    pub fn is_needed(&self, result: &Operand<'_>) -> bool {
        registers(std::slice::from_ref(result)).any(|register| self.is_needed[register])
    }

    pub fn is_predicate(&self, operand: &Operand<'_>) -> bool {
        registers(std::slice::from_ref(operand)).any(|register| self.is_predicate[register])
    }

    /// Whether an operand depends on the path taken. An optimiser that merges the store before an
    /// early `return` with the kernel's last store leaves such an operand.
    pub fn may_be_merged(&self, operands: &[Operand<'_>]) -> bool {
        registers(operands).any(|register| self.assignments[register] > 1)
    }

    /// Whether a plain load is like the first line of `old = *p; do { atomicCAS(p, old, ..) } ..`,
    /// or the test in `if (x > *p) atomicMax(p, x)`. A stale value does no harm there.
    pub fn is_guess(&self, instruction: usize) -> bool {
        self.guesses.contains(&instruction)
    }
}

fn guesses(function: &Function<'_>) -> HashSet<usize> {
    let mut guesses = HashSet::new();
    // The latest load from each address, and the load that each register is a copy of.
    let (mut by_address, mut by_value) = (HashMap::new(), HashMap::new());
    for (index, instruction) in function.instructions.iter().enumerate() {
        let (results, inputs) = split(instruction);
        let address = match inputs.first() {
            Some(&Operand::Address(Some(base), offset)) => Some((base, offset)),
            _ => None,
        };
        let copied = |inputs| registers(inputs).find_map(|input| by_value.get(&input).copied());
        let load = match instruction.mnemonic() {
            "ld" => {
                by_address.insert(address, index);
                Some(index)
            }
            "mov" | "cvt" => copied(inputs),
            "atom" | "red" => {
                let is = |operation| instruction.opcode.split('.').any(|word| word == operation);
                if ["cas", "min", "max", "and", "or", "exch"]
                    .into_iter()
                    .any(is)
                {
                    guesses.extend(by_address.get(&address));
                }
                guesses.extend(inputs.get(1..2).filter(|_| is("cas")).and_then(copied));
                None
            }
            "bar" | "barrier" => {
                by_address = HashMap::new();
                None
            }
            _ => None,
        };
        by_value.extend(registers(results).filter_map(|result| Some((result, load?))));
    }
    guesses
}
