//! Finds the parameters that a function provably writes through, by itself or in a callee.

use super::origin::Origins;
use crate::ir::{Flag, Function, Instruction, Modifier, Name, Opcode, Operand, Space, Statement};
use std::collections::{HashMap, HashSet};

/// A function's symbol, and the index of one of its parameters.
pub(crate) type Param<'a> = (&'a str, usize);

pub(crate) fn written_params<'a>(functions: &[Function<'a>]) -> HashSet<Param<'a>> {
    let mut found = Vec::new();
    // For each parameter of a callee, the callers' parameters that are passed to it.
    let mut passed_from: HashMap<Param<'a>, Vec<Param<'a>>> = HashMap::new();
    for function in functions {
        let origins = Origins::of(function);
        let origin = |operand| origins.param(operand).map(|param| (function.name, param));
        for statement in &function.body {
            let Statement::Instruction(instruction) = statement else { continue };
            if let Opcode::Call = instruction.opcode {
                if let [.., Operand::Name(Name::Outer(callee), 0), Operand::Arguments(arguments)] =
                    instruction.operands.as_slice()
                {
                    for (index, argument) in arguments.iter().enumerate() {
                        passed_from.entry((callee, index)).or_default().extend(origin(argument));
                    }
                }
            } else if may_write_global(instruction)
                && let [address @ Operand::Address(..), _, ..]
                | [_, address @ Operand::Address(..), _, ..] = instruction.operands.as_slice()
            {
                found.extend(origin(address));
            }
        }
    }
    let mut written = HashSet::new();
    while let Some(param) = found.pop() {
        found.extend(passed_from.remove(&param).unwrap_or_default());
        written.insert(param);
    }
    written
}

/// Whether the instruction writes to its first address, and that address is global or generic.
fn may_write_global(instruction: &Instruction<'_>) -> bool {
    const BULK_TO_GLOBAL: [Modifier<'_>; 3] =
        [Modifier::Flag(Flag::Async), Modifier::Flag(Flag::Bulk), Modifier::Space(Space::Global)];
    let is_global =
        || !matches!(instruction.space(), Some(Space::Shared | Space::Local | Space::Param));
    match instruction.opcode {
        Opcode::St | Opcode::Atom | Opcode::Red => is_global(),
        Opcode::Wmma => instruction.modifiers.starts_with(&[Flag::Store.into()]) && is_global(),
        Opcode::Cp => instruction.modifiers.windows(3).any(|words| words == BULK_TO_GLOBAL),
        _ => false,
    }
}
