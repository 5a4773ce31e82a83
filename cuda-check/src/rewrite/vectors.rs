//! Replaces a vector load with loads of only its first elements.

use cuda_ptx::__private::{Instruction, Modifier, Operand, VectorWidth};

use super::writer::Writer;
use crate::code::{address, register};
use crate::plan::Access;

impl<'a> Writer<'_, '_, 'a> {
    /// The loads of the `count` first elements, which are what `access` covers.
    pub(super) fn split(
        &mut self,
        load: &Instruction<'a>,
        access: &Access,
        count: usize,
        bytes: u32,
    ) -> Vec<Instruction<'a>> {
        let Operand::Vector(elements) = &load.operands[0] else { return vec![load.clone()] };
        // One of the loads may overwrite the register with the address.
        let ty = self.code.registers[access.register as usize];
        let base = self.code.compute(
            ty,
            access.target.width.pick("mov.b32", "mov.b64"),
            &[register(access.register)],
        );
        let (mut loads, mut done) = (Vec::new(), 0);
        for width in [Some(VectorWidth::V4), Some(VectorWidth::V2), None] {
            let part = &elements[done..count];
            let Some(part) = part.get(..width.map_or(1, VectorWidth::count)) else { continue };
            let resized = |modifier: &Modifier<'a>| match modifier {
                Modifier::VectorWidth(_) => width.map(Modifier::from),
                other => Some(*other),
            };
            let offset = access.offset + (done * bytes as usize / count) as i64;
            let result =
                if width.is_some() { Operand::Vector(part.to_vec()) } else { part[0].clone() };
            loads.push(Instruction {
                modifiers: load.modifiers.iter().filter_map(resized).collect(),
                operands: vec![result, address(base, offset)],
                ..load.clone()
            });
            done += part.len();
        }
        loads
    }
}
