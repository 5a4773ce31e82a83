//! Finds the registers with which a checked kernel decides when to look whether its launch has failed.
//!
//! A loop that may wait for other threads counts its iterations, and every so often reads the
//! launch's status with a guarded `ld.volatile`. That count never repeats, so the search for
//! deadlocks must leave it out.

use super::registers::{registers_in, results_and_inputs};
use cuda_ptx::__private::{Function, Instruction, Modifier, Opcode, Semantics};

/// The name of a checked kernel's last parameter.
pub(super) const HIDDEN_PARAMETER: &str = "__checked_launch";

pub(super) fn is_checked(function: &Function<'_>) -> bool {
    function.params.last().is_some_and(|&it| function.variables[it].name == HIDDEN_PARAMETER)
}

/// The guards of a checked kernel's volatile loads, and the registers behind them, as far as those are
/// computed only from constants and serve nothing else.
pub(super) fn counters(function: &Function<'_>) -> Vec<u32> {
    let polls = || function.instructions().filter_map(|(_, instruction)| poll_guard(instruction));
    if !is_checked(function) || polls().next().is_none() {
        return Vec::new();
    }
    let mut is_guard = vec![false; function.register_count() as usize];
    polls().for_each(|guard| is_guard[guard] = true);

    // Start from all registers, and strike out each that is tied to anything else.
    let (mut is_counter, mut has_changed) = (vec![true; is_guard.len()], true);
    while std::mem::take(&mut has_changed) {
        for (_, instruction) in function.instructions() {
            let (results, inputs) = results_and_inputs(instruction);
            let guard = instruction.guard.map(|guard| guard.register as usize);
            let inputs = || registers_in(inputs).chain(guard);
            if !is_arithmetic(instruction)
                || !registers_in(results).chain(inputs()).all(|it| is_counter[it])
            {
                for register in registers_in(results).chain(inputs().filter(|&it| !is_guard[it])) {
                    has_changed |= std::mem::take(&mut is_counter[register]);
                }
            }
        }
    }
    (0..function.register_count()).filter(|&register| is_counter[register as usize]).collect()
}

fn poll_guard(instruction: &Instruction<'_>) -> Option<usize> {
    let is_volatile_load = matches!(instruction.opcode, Opcode::Ld)
        && instruction.modifiers.contains(&Modifier::Semantics(Semantics::Volatile));
    instruction.guard.filter(|_| is_volatile_load).map(|guard| guard.register as usize)
}

fn is_arithmetic(instruction: &Instruction<'_>) -> bool {
    use Opcode::*;
    matches!(instruction.opcode, Mov | Cvt | Add | Sub | And | Shl | Setp | Selp)
}
