//! Finds the accesses that count as one.
//!
//! ptxas knows where shared variables lie, which the compiler before it does not. So it is ptxas that makes one
//! vector access of those to neighbouring words, as in the inner loop of a tiled product. It does so within a basic
//! block, if it can prove that the vector is aligned.

use super::work::{Definitions, Role, definitions};
use crate::decode::polls::is_checked;
use crate::decode::registers::{registers_in, results_and_inputs};
use crate::program::Span;
use cuda_ptx::__private::{
    Function, Instruction, Modifier, Name, Opcode, Operand, Space, Statement,
};
use std::collections::HashMap;

/// The widest vector has 2 to the power of this many bytes.
const WIDEST: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Merged {
    No,
    /// It stands for an access to these bytes.
    Leads(Span),
    IntoEarlier,
}

/// A plain load or store.
#[derive(Clone, Copy)]
struct Move<'a> {
    at: usize,
    base: Name<'a>,
    offset: i64,
    bytes: i64,
}

impl<'a> Move<'a> {
    fn of(at: usize, instruction: &Instruction<'a>) -> Option<Self> {
        let ((Opcode::Ld, [_, address]) | (Opcode::St, [address, _])) =
            (instruction.opcode, &instruction.operands[..])
        else {
            return None;
        };
        let &Operand::Address(Some(base), offset) = address else { return None };
        let bytes = instruction.modifiers.iter().try_fold(1, |bytes: i64, it| match it {
            Modifier::Type(ty) => bytes.checked_mul(ty.size() as i64),
            Modifier::VectorWidth(width) => bytes.checked_mul(width.count() as i64),
            Modifier::Semantics(_) => None,
            _ => Some(bytes),
        })?;
        (bytes <= 1 << WIDEST && offset.unsigned_abs() < 1 << 32).then_some(Move {
            at,
            base,
            offset,
            bytes,
        })
    }
}

/// What becomes of each statement.
pub(super) fn find(function: &Function<'_>, roles: &[Role]) -> Vec<Merged> {
    let (definitions, mut merged) = (definitions(function), vec![Merged::No; function.body.len()]);
    let alignments = alignments(function);
    // The accesses that could still be moved next to each other, by their base. All are loads, or all stores.
    let (mut open, mut opcode) = (HashMap::<_, Vec<_>>::new(), Opcode::Ld);
    let mut close = |moves: Vec<Move<'_>>, opcode| {
        let alignment = moves.first().map_or(0, |it| alignment_of(it.base, &alignments));
        merge(moves, alignment, opcode == Opcode::Ld, &mut merged);
    };
    for (at, statement) in function.body.iter().enumerate() {
        let instruction = match statement {
            Statement::Instruction(it) if roles[at] != Role::Other => Some(it),
            Statement::Label(_) => None,
            _ => continue,
        };
        let shared = instruction.filter(|it| it.space() == Some(Space::Shared));
        let access = shared.and_then(|it| Some((it.opcode, Move::of(at, it)?)));
        if access.map_or(instruction.is_none_or(is_fence), |(own, _)| own != opcode) {
            open.drain().for_each(|(_, moves)| close(moves, opcode));
        }
        if let Some((own, access)) = access {
            let base = original(access.base, &definitions);
            open.entry(base).or_default().push(Move { base, ..access });
            opcode = own;
        }
        for result in instruction.into_iter().flat_map(|it| registers_in(results_and_inputs(it).0))
        {
            open.remove(&Name::Register(result as u32))
                .into_iter()
                .for_each(|it| close(it, opcode));
        }
    }
    open.into_values().for_each(|moves| close(moves, opcode));
    if is_checked(function) {
        rejoin_split_loads(function, &mut merged);
    }
    merged
}

/// Whether no access to shared memory moves past the instruction.
fn is_fence(instruction: &Instruction<'_>) -> bool {
    use Opcode::*;
    match instruction.opcode {
        Bra | Brx | Call | Ret | Bar | Barrier | Mbarrier | Membar | Fence | Cp | Stmatrix => true,
        St | Atom | Red => matches!(instruction.space(), None | Some(Space::Shared)),
        _ => false,
    }
}

/// The variable whose address `base` is, if it is no more than that. A checked kernel puts each into a register.
fn original<'a>(base: Name<'a>, definitions: &Definitions<'_, 'a>) -> Name<'a> {
    let Name::Register(register) = base else { return base };
    match definitions[register as usize][..] {
        [(_, Instruction { opcode: Opcode::Mov, operands, .. })] => match operands[..] {
            [_, Operand::Name(name @ (Name::Variable(_) | Name::Outer(_)), 0)]
                if !is_special(name) =>
            {
                name
            }
            _ => base,
        },
        _ => base,
    }
}

fn is_special(name: Name<'_>) -> bool {
    matches!(name, Name::Outer(name) if name.starts_with('%'))
}

/// Makes vectors of 16 bytes, and then of 8, from accesses with one base.
fn merge(mut moves: Vec<Move<'_>>, alignment: u32, are_loads: bool, merged: &mut [Merged]) {
    for width in [16, 8].into_iter().filter(|&width: &i64| width <= 1 << alignment) {
        moves.retain(|it| merged[it.at] == Merged::No && (4..width).contains(&it.bytes));
        moves.sort_by_key(|it| (it.offset.div_euclid(width), it.at));
        for group in moves.chunk_by(|a, b| a.offset.div_euclid(width) == b.offset.div_euclid(width))
        {
            let bytes_of = |it: &Move<'_>| ((1u64 << it.bytes) - 1) << it.offset.rem_euclid(width);
            let covered = group.iter().fold(0, |all, it| all | bytes_of(it)).count_ones();
            // Three words of four are worth loading at once.
            if i64::from(covered) >= if are_loads && width == 16 { 12 } else { width } {
                group.iter().for_each(|it| merged[it.at] = Merged::IntoEarlier);
                let start = -group[0].offset.rem_euclid(width) as i8;
                merged[group[0].at] = Merged::Leads(Span { start, bytes: width as u8 });
            }
        }
    }
}

/// Where only three elements of a vector are used, the checks load two and then one, from a copy of the address.
fn rejoin_split_loads(function: &Function<'_>, merged: &mut [Merged]) {
    for (at, statements) in function.body.windows(3).enumerate() {
        if let [Statement::Instruction(copy), Statement::Instruction(a), Statement::Instruction(b)] =
            statements
            && let (Opcode::Mov, Opcode::Ld, Opcode::Ld) = (copy.opcode, a.opcode, b.opcode)
            && let [Operand::Name(base, 0), Operand::Name(Name::Register(_), 0)] = copy.operands[..]
            && let (Some(two), Some(one)) = (Move::of(at + 1, a), Move::of(at + 2, b))
            && (two.base, one.base) == (base, base)
            && (two.bytes, one.offset) == (2 * one.bytes, two.offset + two.bytes)
            && one.bytes <= 4
        {
            merged[two.at] = Merged::Leads(Span { start: 0, bytes: 4 * one.bytes as u8 });
            merged[one.at] = Merged::IntoEarlier;
        }
    }
}

fn alignment_of(name: Name<'_>, registers: &[u32]) -> u32 {
    match name {
        Name::Register(register) => registers[register as usize],
        _ if is_special(name) => 0,
        // A variable is less aligned only if one of an odd size lies before it.
        _ => WIDEST,
    }
}

/// For each register, how many of its low bits are always zero, up to [`WIDEST`].
fn alignments(function: &Function<'_>) -> Vec<u32> {
    let mut all = vec![WIDEST; function.register_count() as usize];
    let mut readers = vec![Vec::new(); all.len()];
    let mut pending = Vec::from_iter(function.instructions().map(|it| it.1));
    for &instruction in &pending {
        registers_in(results_and_inputs(instruction).1)
            .for_each(|it| readers[it].push(instruction));
    }
    while let Some(instruction) = pending.pop() {
        let (results, inputs) = results_and_inputs(instruction);
        let of = |operand: &Operand<'_>| match *operand {
            Operand::Int(value) => value.trailing_zeros().min(WIDEST),
            Operand::Name(name, added) => alignment_of(name, &all).min(added.trailing_zeros()),
            _ => 0,
        };
        let bits = match (instruction.opcode, inputs) {
            (Opcode::Mov | Opcode::Cvt | Opcode::Cvta | Opcode::Neg, [a]) => of(a),
            (Opcode::Add | Opcode::Sub | Opcode::Or | Opcode::Xor, [a, b])
            | (Opcode::Selp, [a, b, _]) => of(a).min(of(b)),
            (Opcode::And, [a, b]) => of(a).max(of(b)),
            (Opcode::Shl, [a, Operand::Int(count @ ..64)]) => of(a) + *count as u32,
            (Opcode::Mul, [a, b]) => of(a) + of(b),
            (Opcode::Mad, [a, b, c]) => (of(a) + of(b)).min(of(c)),
            _ => 0,
        };
        let is_whole = matches!(results, [Operand::Name(..)]);
        for result in registers_in(results) {
            let bits = if is_whole { bits } else { 0 };
            if bits < all[result] {
                all[result] = bits;
                pending.extend(&readers[result]);
            }
        }
    }
    all
}
