//! Gives an instruction's operands their names in the flat kernel, and refuses those of unknown form.

use cuda_ptx::__private::{Instruction, Name, Opcode, Operand};

use super::inline::{Frame, Inliner};
use crate::code::rename_registers;
use crate::known::special;
use crate::problem::Problem;

impl Inliner<'_, '_, '_> {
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
                true
            }
            Operand::Name(Name::Outer(name), _) => {
                self.symbols.get(name).is_some() || special::is_known(name)
            }
            Operand::Address(Some(Name::Outer(name)), _) => self.symbols.variable(name).is_some(),
            Operand::Vector(items) | Operand::Arguments(items) => {
                items.iter_mut().all(|item| self.resolve_operand(frame, item, false))
            }
            Operand::Address(Some(Name::Label(_)), _) | Operand::Other(_) => false,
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
