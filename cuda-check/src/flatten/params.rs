//! Removes the parameters of inlined calls, and puts addresses into registers.
//!
//! A parameter that is stored and loaded in the same pieces becomes one register for each piece, through
//! which the analyses follow pointers. Any other becomes a local variable, and its accesses are checked.

use std::collections::BTreeMap;

use cuda_ptx::__private::{
    Instruction, Modifier, Name, Opcode, Operand, Space, Statement, Type, Variable,
};

use super::Flat;
use crate::code::{Code, address, register, to_generic};
use crate::known::{self, Size};
use crate::problem::{Problem, Problems};
use crate::symbols::Symbols;

/// The size and the register of each piece of a parameter, by offset. `None` if it stays in memory.
type Pieces = Option<BTreeMap<i64, (i64, u32)>>;

/// An `ld.param` or an `st.param` of whole registers or constants.
struct Transfer<'i, 'a> {
    variable: usize,
    offset: i64,
    size: i64,
    values: &'i [Operand<'a>],
}

fn transfer<'i, 'a>(
    instruction: &'i Instruction<'a>,
    registers: &[Type],
) -> Option<Transfer<'i, 'a>> {
    let ((Opcode::Ld, [value, place]) | (Opcode::St, [place, value])) =
        (instruction.opcode, &instruction.operands[..])
    else {
        return None;
    };
    let &Operand::Address(Some(Name::Variable(variable)), offset) = place else { return None };
    let &[Modifier::Space(_), .., Modifier::Type(ty)] = &*instruction.modifiers else {
        return None;
    };
    let values = match value {
        Operand::Vector(items) => items,
        one => std::slice::from_ref(one),
    };
    let fits = |value: &Operand<'_>| match *value {
        Operand::Name(Name::Register(it), _) => registers[it as usize].size() == ty.size(),
        Operand::Int(_) => true,
        Operand::F32(_) => ty.size() == 4,
        Operand::F64(_) => ty.size() == 8,
        _ => false,
    };
    let size = ty.size() as i64;
    (matches!(size, 2..=8) && values.iter().all(fits)).then_some(Transfer {
        variable: variable as usize,
        offset,
        size,
        values,
    })
}

pub(super) fn make_local(instruction: &mut Instruction<'_>) {
    let local =
        |it: &Modifier<'_>| matches!(it, Modifier::Space(it) if it.unqualified() == Space::Param);
    let modifiers = instruction.modifiers.iter();
    instruction.modifiers =
        modifiers.map(|it| if local(it) { Space::Local.into() } else { *it }).collect();
}

fn each_variable(operands: &[Operand<'_>], visit: &mut impl FnMut(usize)) {
    for operand in operands {
        match operand {
            Operand::Name(Name::Variable(it), _)
            | Operand::Address(Some(Name::Variable(it)), _) => visit(*it as usize),
            Operand::Vector(items) => each_variable(items, visit),
            _ => {}
        }
    }
}

/// Decides, for each variable, whether it becomes registers.
fn split(flat: &Flat<'_>, code: &mut Code<'_>) -> Vec<Pieces> {
    let function = &flat.function;
    let is_passed = |(index, it): (usize, &Variable<'_>)| {
        (it.space == Space::Param && index >= function.params.len()).then(BTreeMap::new)
    };
    let mut all: Vec<Pieces> = function.variables.iter().enumerate().map(is_passed).collect();
    for (_, instruction) in function.instructions() {
        let Some(Transfer { variable, offset, size, values }) =
            transfer(instruction, &flat.registers)
        else {
            each_variable(&instruction.operands, &mut |it| all[it] = None);
            continue;
        };
        for start in (0..values.len() as i64).map(|index| offset + index * size) {
            let Some(pieces) = &mut all[variable] else { break };
            match pieces.range(..start + size).next_back() {
                Some((&other, &(len, _))) if (other, len) == (start, size) => {}
                Some((&other, &(len, _))) if other + len > start => all[variable] = None,
                _ => {
                    let ty = [Type::B16, Type::B32, Type::B64][size as usize / 4];
                    pieces.insert(start, (size, code.new_register(ty)));
                }
            }
        }
    }
    all
}

pub(super) fn lower<'a>(
    mut flat: Flat<'a>,
    symbols: &Symbols<'_, 'a>,
) -> Result<Flat<'a>, Problems> {
    let mut code = Code::after(&flat.registers, flat.function.labels.len() as u32);
    let all = split(&flat, &mut code);
    let own = flat.function.params.len();
    for (variable, pieces) in flat.function.variables.iter_mut().zip(&all).skip(own) {
        if variable.space == Space::Param {
            // A variable in registers is never named again, and so is not declared.
            variable.space = if pieces.is_some() { Space::Register } else { Space::Local };
        }
        if variable.space == Space::Local {
            // So that it can be zeroed in vectors.
            variable.stated_align = Some(variable.align().max(16) as u32);
        }
    }
    let (mut lines, mut problems) = (Vec::new(), Vec::new());
    for (statement, &line) in std::mem::take(&mut flat.function.body).into_iter().zip(&flat.lines) {
        match statement {
            Statement::Instruction(instruction) => {
                let moved = transfer(&instruction, &flat.registers)
                    .and_then(|it| Some((all[it.variable].as_ref()?, it)));
                match moved {
                    Some((pieces, transfer)) => moves(&instruction, &transfer, pieces, &mut code),
                    None => {
                        let done = use_registers(instruction, &flat, symbols, &mut code);
                        problems.extend(done.err().map(|problem| (line, problem)));
                    }
                }
            }
            other => code.statements.push(other),
        }
        lines.resize(code.statements.len(), line);
    }
    (flat.function.body, flat.registers, flat.lines) = (code.statements, code.registers, lines);
    if problems.is_empty() { Ok(flat) } else { Err(problems) }
}

fn moves<'a>(
    instruction: &Instruction<'a>,
    transfer: &Transfer<'_, 'a>,
    pieces: &BTreeMap<i64, (i64, u32)>,
    code: &mut Code<'a>,
) {
    let spelling = ["mov.b16", "mov.b32", "mov.b64"][transfer.size as usize / 4];
    for ((_, &(_, piece)), value) in pieces.range(transfer.offset..).zip(transfer.values) {
        let mut operands = [register(piece), value.clone()];
        if instruction.opcode == Opcode::Ld {
            operands.reverse();
        }
        code.emit_if(instruction.guard, spelling, &operands);
    }
}

/// Emits `instruction`, with a register in place of each symbol or number that it uses as an address.
fn use_registers<'a>(
    mut instruction: Instruction<'a>,
    flat: &Flat<'a>,
    symbols: &Symbols<'_, 'a>,
    code: &mut Code<'a>,
) -> Result<(), Problem> {
    for mut reach in known::effect(&instruction)?.reaches.into_iter().flatten() {
        let Operand::Address(base, offset) = instruction.operands[reach.operand] else { continue };
        let (name, variable) = match base {
            Some(name @ Name::Variable(index)) => {
                (name, flat.function.variables.get(index as usize))
            }
            Some(name @ Name::Outer(symbol)) => (name, symbols.variable(symbol)),
            Some(Name::Register(it)) => {
                let is_windowed = !matches!(reach.space, None | Some(Space::Global));
                match flat.registers[it as usize].size() {
                    8 => continue,
                    4 if is_windowed => continue,
                    _ => return Err(Problem::UnknownOperand(instruction.full_opcode())),
                }
            }
            _ => {
                let base = code.compute(Type::B64, "mov.u64", &[Operand::Int(offset as u64)]);
                instruction.operands[reach.operand] = address(base, 0);
                continue;
            }
        };
        let variable =
            variable.ok_or_else(|| Problem::UnknownOperand(instruction.full_opcode()))?;
        if (variable.space, reach.space) == (Space::Local, Some(Space::Param)) {
            make_local(&mut instruction);
            reach.space = Some(Space::Local);
        }
        if let (Space::Param, Some(Space::Param), Size::Bytes(bytes), false) =
            (variable.space, reach.space, reach.size, reach.writes)
            && offset >= 0
            && (offset as u64 | variable.align()).is_multiple_of(bytes.into())
            && offset as u64 + u64::from(bytes) <= variable.size()
        {
            continue;
        }
        let mut base = code.compute(Type::B64, "mov.u64", &[Operand::Name(name, 0)]);
        if reach.space.is_none() {
            base = code.compute(Type::B64, to_generic(variable.space), &[register(base)]);
        }
        instruction.operands[reach.operand] = address(base, offset);
    }
    code.push(instruction);
    Ok(())
}
