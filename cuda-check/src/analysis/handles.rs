//! Finds the parameters that the handle of a texture or a surface may come from.
//!
//! Like `origins`, this only guesses. The rewrite gives each instruction a handle that it has read from
//! a parameter itself, so a wrong guess can never let another handle through.

use std::collections::{BTreeSet, HashSet};

use cuda_ptx::__private::{Modifier, Name, Opcode, Operand, Space};

use super::values::Values;

/// This many registers are followed, which bounds the work.
const MAX_REGISTERS: usize = 256;

/// What is ever assigned to a register, through copies and choices.
#[derive(Default)]
pub(crate) struct HandleOrigin {
    /// The indices of parameters.
    pub params: BTreeSet<usize>,
    /// Whether it may be a constant, or a part of a parameter.
    pub is_inexact: bool,
    /// Whether it may be anything else, such as a value from memory.
    pub is_open: bool,
}

impl HandleOrigin {
    pub fn of(values: &Values<'_, '_>, register: u32) -> Self {
        let mut origin = HandleOrigin::default();
        let (mut seen, mut pending) = (HashSet::from([register]), vec![register]);
        while let Some(register) = pending.pop() {
            let assignments = &values.assignments[register as usize];
            if seen.len().max(assignments.len()) > MAX_REGISTERS {
                origin.is_open = true;
                break;
            }
            for &at in assignments {
                for source in origin.follow(values, at) {
                    match *source {
                        Operand::Name(Name::Register(it), _) => {
                            pending.extend(seen.insert(it).then_some(it));
                        }
                        Operand::Int(_) => origin.is_inexact = true,
                        _ => origin.is_open = true,
                    }
                }
            }
        }
        origin
    }

    /// The operands that the statement `at` passes on. Any other source of its result is noted.
    fn follow<'k, 'a>(&mut self, values: &Values<'k, 'a>, at: usize) -> &'k [Operand<'a>] {
        let instruction = values.instruction(at).expect("an assignment is an instruction");
        let is_whole =
            matches!(instruction.modifiers.last(), Some(Modifier::Type(ty)) if ty.size() == 8);
        match (instruction.opcode, &instruction.operands[..]) {
            (Opcode::Mov, [Operand::Name(..), sources @ ..])
            | (Opcode::Selp | Opcode::Slct, [_, sources @ .., _]) => {
                self.is_inexact |= !is_whole;
                return sources;
            }
            (Opcode::Cvt, [_, sources @ ..]) => {
                self.is_inexact = true;
                return sources;
            }
            (Opcode::Ld, &[ref result, Operand::Address(Some(Name::Variable(param)), offset)])
                if instruction.space() == Some(Space::Param) =>
            {
                self.params.insert(param as usize);
                self.is_inexact |= !is_whole || offset != 0 || !matches!(result, Operand::Name(..));
            }
            _ => self.is_open = true,
        }
        &[]
    }
}
