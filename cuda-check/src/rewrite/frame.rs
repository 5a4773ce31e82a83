//! Joins a checked kernel's local variables into one. The checks still tell them apart.
//!
//! The assembler may move some of them into registers, and still give those an address. A check against
//! such a variable would let an access reach the stack outside all the others.

use cuda_ptx::__private::{Name, Operand, Space, Statement, Type, Variable};

use crate::code::{Code, Width, int};

/// The offset in the frame of each variable that is local, and the frame's size.
pub(super) fn layout(variables: &[Variable<'_>]) -> (Vec<Option<u64>>, u64) {
    let mut size = 0u64;
    let mut place = |variable: &Variable<'_>| {
        let start = size.next_multiple_of(variable.align());
        size = start + variable.size();
        start
    };
    let offsets =
        variables.iter().map(|it| (it.space == Space::Local).then(|| place(it))).collect();
    (offsets, size)
}

pub(super) fn join(variables: &mut [Variable<'_>], code: &mut Code<'_>) {
    let (offsets, size) = layout(variables);
    let locals: Vec<usize> = (0..variables.len()).filter(|&it| offsets[it].is_some()).collect();
    let [frame, _, ..] = locals[..] else { return };
    let stated_align = locals.iter().map(|&it| variables[it].align() as u32).max();
    // A variable in this space is not declared.
    locals.iter().for_each(|&it| variables[it].space = Space::Register);
    variables[frame] = Variable {
        stated_align,
        dimensions: vec![Some(size.max(1))],
        ..Variable::new(variables[frame].name.clone(), Space::Local, Type::B8)
    };
    for mut statement in std::mem::take(&mut code.statements) {
        // Only a `mov` names a local variable.
        if let Statement::Instruction(instruction) = &mut statement
            && let [Operand::Name(Name::Register(result), _), symbol] =
                &mut instruction.operands[..]
            && let Operand::Name(Name::Variable(index), _) = *symbol
            && let Some(&Some(offset)) = offsets.get(index as usize)
        {
            let width = Width::of(code.registers[*result as usize]).unwrap_or(Width::Wide);
            let start = code.sized(
                width,
                ["mov.u32", "mov.u64"],
                &[Operand::Name(Name::Variable(frame as u32), 0)],
            );
            *symbol = code.add(width, start, int(offset as i64));
        }
        code.statements.push(statement);
    }
}
