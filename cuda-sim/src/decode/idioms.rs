//! Facts about a function's code that keep the checks from reporting correct programs.

use super::registers::{named, split};
use cuda_ptx::__private::{Function, Operand};
use std::collections::{HashMap, HashSet};

pub(super) struct Idioms {
    /// For each instruction of a kernel, the parameter that its address comes from.
    origins: Vec<Option<usize>>,
    usages: Vec<Usage>,
    /// The plain loads that only take a first look at what an atomic then settles.
    guesses: HashSet<usize>,
}

/// How a function uses one register.
#[derive(Clone, Copy, Default)]
struct Usage {
    is_read: bool,
    is_predicate: bool,
    is_set_to_constant: bool,
    is_computed: bool,
}

impl Idioms {
    pub fn of(function: &Function<'_>) -> Idioms {
        let mut usages = vec![Usage::default(); function.register_count as usize];
        for instruction in &function.instructions {
            let (results, inputs) = split(instruction);
            let is_constant =
                matches!(inputs, [Operand::Int(_) | Operand::F32(_) | Operand::F64(_)]);
            for result in named(results) {
                let usage = &mut usages[result];
                usage.is_predicate |=
                    instruction.mnemonic() == "setp" || instruction.opcode.ends_with(".pred");
                usage.is_set_to_constant |= is_constant;
                usage.is_computed |= !is_constant;
            }
            named(inputs).for_each(|input| usages[input].is_read = true);
        }
        let origins = if function.is_kernel {
            cuda_ptx::__private::access_origins(function)
        } else {
            Vec::new()
        };
        Idioms { origins, usages, guesses: guesses(function) }
    }

    pub fn origin(&self, instruction: usize) -> Option<usize> {
        self.origins.get(instruction).copied().flatten()
    }

    fn any(&self, operands: &[Operand<'_>], test: fn(Usage) -> bool) -> bool {
        named(operands).any(|register| test(self.usages[register]))
    }

    pub fn is_read(&self, result: &Operand<'_>) -> bool {
        self.any(std::slice::from_ref(result), |usage| usage.is_read)
    }

    pub fn is_predicate(&self, operand: &Operand<'_>) -> bool {
        self.any(std::slice::from_ref(operand), |usage| usage.is_predicate)
    }

    /// Whether an operand is a constant on one path only. An optimiser leaves such an operand when
    /// it merges the store of `{ out[i] = 0; return; }` with the kernel's last store.
    pub fn may_be_merged(&self, operands: &[Operand<'_>]) -> bool {
        self.any(operands, |usage| usage.is_set_to_constant && usage.is_computed)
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
        let copied = |inputs| named(inputs).find_map(|input| by_value.get(&input).copied());
        let load = match instruction.mnemonic() {
            "ld" => {
                by_address.insert(address, index);
                Some(index)
            }
            "mov" | "cvt" => copied(inputs),
            "atom" | "red" => {
                let is = |operation| instruction.opcode.split('.').any(|word| word == operation);
                if ["cas", "min", "max", "and", "or", "exch"].into_iter().any(is) {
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
        by_value.extend(named(results).filter_map(|result| Some((result, load?))));
    }
    guesses
}
