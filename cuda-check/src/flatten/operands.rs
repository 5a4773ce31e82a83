//! Gives an instruction's operands their names in the flat kernel, and refuses those of unknown form.

use cuda_ptx::__private::{Instruction, Modifier, Name, Opcode, Operand, Space};

use super::inline::{Frame, Inliner};
use crate::code::{Width, int, rename_registers};
use crate::known::special;
use crate::problem::Problem;
use crate::symbols::is_memory;

impl<'a> Inliner<'_, '_, 'a> {
    pub(super) fn resolve(
        &self,
        frame: &Frame<'_, '_>,
        instruction: &mut Instruction<'_>,
    ) -> Result<(), Problem> {
        let mut is_known = true;
        rename_registers(instruction, &mut |number| {
            let renamed = frame.registers[number as usize];
            is_known &= renamed.is_some();
            renamed.unwrap_or(0)
        });
        let branches = matches!(instruction.opcode, Opcode::Bra | Opcode::Brx);
        for operand in &mut instruction.operands {
            is_known &= self.resolve_operand(frame, operand, branches);
        }
        if is_known { Ok(()) } else { Err(Problem::UnknownOperand(instruction.full_opcode())) }
    }

    /// If `instruction` takes the address of a variable, emits code for that, and has it use the result.
    ///
    /// The assembler adds an offset to a symbol in 32 bits in some spaces, and in 64 in others. So the offset
    /// gets an `add`, whose meaning is plain.
    pub(super) fn take_address(
        &mut self,
        instruction: &mut Instruction<'a>,
    ) -> Result<(), Problem> {
        if !instruction.operands.iter().any(|it| self.space_of(it).is_some()) {
            return Ok(());
        }
        let (
            Opcode::Mov | Opcode::Cvta,
            [.., Modifier::Type(ty)],
            [result, symbol @ Operand::Name(name, offset)],
        ) = (instruction.opcode, &*instruction.modifiers, &*instruction.operands)
        else {
            return Err(Problem::UnknownOperand(instruction.full_opcode()));
        };
        let width = match (Width::of(*ty), self.space_of(result), self.space_of(symbol)) {
            (Some(Width::Wide), None, _) => Width::Wide,
            (Some(Width::Narrow), None, Some(space)) if space != Space::Global => Width::Narrow,
            _ => return Err(Problem::UnknownOperand(instruction.full_opcode())),
        };
        let start = self.code.sized(width, ["mov.u32", "mov.u64"], &[Operand::Name(*name, 0)]);
        instruction.operands[1] = self.code.add(width, start, int(*offset));
        Ok(())
    }

    /// The space of the first variable whose address `operand` stands for or holds.
    fn space_of(&self, operand: &Operand<'_>) -> Option<Space> {
        match operand {
            Operand::Name(Name::Variable(index), _) => Some(self.variables[*index as usize].space),
            Operand::Name(Name::Outer(name), _) => Some(self.symbols.variable(name)?.space),
            Operand::Vector(items) | Operand::Arguments(items) => {
                items.iter().find_map(|it| self.space_of(it))
            }
            _ => None,
        }
    }

    fn resolve_operand(
        &self,
        frame: &Frame<'_, '_>,
        operand: &mut Operand<'_>,
        branches: bool,
    ) -> bool {
        match operand {
            Operand::Name(Name::Register(_), offset) => *offset == 0,
            Operand::Name(Name::Label(label), _) => {
                *label += frame.first_label;
                branches
            }
            // PTX gives an offset 32 bits.
            Operand::Name(_, offset) | Operand::Address(Some(_), offset)
                if i32::try_from(*offset).is_err() =>
            {
                false
            }
            Operand::Name(Name::Variable(index), _)
            | Operand::Address(Some(Name::Variable(index)), _) => {
                *index = frame.variables[*index as usize];
                is_memory(&self.variables[*index as usize])
            }
            Operand::Name(Name::Outer(name), offset) => match self.symbols.variable(name) {
                Some(variable) => is_memory(variable),
                None => {
                    *offset == 0 && (self.symbols.get(name).is_some() || special::is_known(name))
                }
            },
            Operand::Address(Some(Name::Outer(name)), _) => {
                self.symbols.variable(name).is_some_and(is_memory)
            }
            Operand::Vector(items) | Operand::Arguments(items) | Operand::Coordinates(items) => {
                items.iter_mut().all(|item| self.resolve_operand(frame, item, false))
            }
            Operand::Address(Some(Name::Label(_)), _)
            | Operand::VectorAndPredicate(_)
            | Operand::Other(_) => false,
            Operand::Address(Some(Name::Register(_)) | None, _)
            | Operand::Not(_)
            | Operand::Int(_)
            | Operand::F32(_)
            | Operand::F64(_)
            | Operand::Pair(..)
            | Operand::Sink => true,
        }
    }
}
