//! Recognises patterns in a function's code that the checks must know, so as not to report correct
//! programs.

use super::registers::{registers_in, results_and_inputs};
use cuda_ptx::__private::{Function, Modifier, Opcode, Operand, Operation, Type, access_origins};
use std::collections::{HashMap, HashSet};

pub(super) struct Idioms {
    /// For each statement of a kernel, the parameter that its address comes from.
    origins: Vec<Option<usize>>,
    usages: Vec<Usage>,
    /// See [`Idioms::is_load_before_atomic`].
    loads_before_atomics: HashSet<usize>,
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
        let mut usages = vec![Usage::default(); function.register_count() as usize];
        for (_, instruction) in function.instructions() {
            let (results, inputs) = results_and_inputs(instruction);
            let is_constant =
                matches!(inputs, [Operand::Int(_) | Operand::F32(_) | Operand::F64(_)]);
            for result in registers_in(results) {
                let usage = &mut usages[result];
                usage.is_predicate |= matches!(instruction.opcode, Opcode::Setp)
                    || matches!(*instruction.modifiers, [.., Modifier::Type(Type::Pred)]);
                usage.is_set_to_constant |= is_constant;
                usage.is_computed |= !is_constant;
            }
            registers_in(inputs).for_each(|input| usages[input].is_read = true);
        }
        let origins = if function.is_kernel { access_origins(function) } else { Vec::new() };
        Idioms { origins, usages, loads_before_atomics: loads_before_atomics(function) }
    }

    pub fn origin(&self, instruction: usize) -> Option<usize> {
        self.origins.get(instruction).copied().flatten()
    }

    fn any(&self, operands: &[Operand<'_>], test: fn(Usage) -> bool) -> bool {
        registers_in(operands).any(|register| test(self.usages[register]))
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
    /// or the test in `if (x > *p) atomicMax(p, x)`. The atomic that follows makes up for a stale
    /// value, so such a load is no data race.
    pub fn is_load_before_atomic(&self, instruction: usize) -> bool {
        self.loads_before_atomics.contains(&instruction)
    }
}

fn loads_before_atomics(function: &Function<'_>) -> HashSet<usize> {
    let mut loads_before_atomics = HashSet::new();
    // The latest load from each address, and the load that each register is a copy of.
    let (mut by_address, mut by_value) = (HashMap::new(), HashMap::new());
    for (index, instruction) in function.instructions() {
        let (results, inputs) = results_and_inputs(instruction);
        let address = match inputs.first() {
            Some(&Operand::Address(Some(base), offset)) => Some((base, offset)),
            _ => None,
        };
        let copied = |inputs| registers_in(inputs).find_map(|input| by_value.get(&input).copied());
        let load = match instruction.opcode {
            Opcode::Ld => {
                by_address.insert(address, index);
                Some(index)
            }
            Opcode::Mov | Opcode::Cvt => copied(inputs),
            Opcode::Atom | Opcode::Red => {
                use Operation::{And, CompareAndSwap, Exchange, Max, Min, Or};
                let is =
                    |operation| instruction.modifiers.contains(&Modifier::Operation(operation));
                if [CompareAndSwap, Min, Max, And, Or, Exchange].into_iter().any(is) {
                    loads_before_atomics.extend(by_address.get(&address));
                }
                loads_before_atomics
                    .extend(inputs.get(1..2).filter(|_| is(CompareAndSwap)).and_then(copied));
                None
            }
            Opcode::Bar | Opcode::Barrier => {
                by_address = HashMap::new();
                None
            }
            _ => None,
        };
        by_value.extend(registers_in(results).filter_map(|result| Some((result, load?))));
    }
    loads_before_atomics
}
