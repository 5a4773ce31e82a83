//! Decides what each instruction of a function counts as in a profile.
//!
//! The counts should be those of the machine code that ptxas makes of the user's source. So `work` leaves out what
//! is not the user's or would not be there, and `merging` joins the accesses that would be one.

mod merging;
mod work;

use super::idioms::Idioms;
use crate::program::{Kind, Meter, Op, Repeats, Span, Usage};
use cuda_ptx::__private::{
    Function, Instruction, Modifier, Opcode, Operand, Operation, Space, Statement, Type,
};
use merging::Merged;
use work::Role;

/// The meter of each of `ops`. Those of statement `i` start at `first_ops[i]`.
pub(super) fn of(
    function: &Function<'_>,
    idioms: &Idioms,
    ops: &[Op],
    first_ops: &[u32],
) -> Vec<Meter> {
    let roles = work::find(function);
    let merged = merging::find(function, &roles);
    let own_ops = |at: usize| first_ops[at] as usize..first_ops[at + 1] as usize;
    let line = |at| ops[own_ops(at)].first().and_then(|op| op.line);
    let prints = function.instructions().filter(|it| work::calls(it.1, "vprintf"));
    let printing_lines = Vec::from_iter(prints.map(|(at, _)| line(at)));
    let mut meters = vec![Meter::default(); ops.len()];
    for (at, statement) in function.body.iter().enumerate() {
        let Statement::Instruction(instruction) = statement else { continue };
        let (ops, meters) = (&ops[own_ops(at)], &mut meters[own_ops(at)]);
        // `printf` takes its arguments in local memory, which the user cannot help.
        let is_argument =
            instruction.space() == Some(Space::Local) && printing_lines.contains(&line(at));
        let is_counted =
            roles[at] == Role::Work && merged[at] != Merged::IntoEarlier && !is_argument;
        let Some(first) = meters.first_mut().filter(|_| is_counted) else { continue };
        first.is_instruction = true;
        let accesses = ops.iter().any(|op| matches!(op.kind, Kind::Access(_)));
        if has_type(instruction, Type::F64) {
            first.computes_doubles = !accesses && instruction.opcode != Opcode::Selp;
            // The maths library loads its own coefficients from global memory.
            first.has_double_data = accesses
                && instruction.space() != Some(Space::Local)
                && (instruction.opcode != Opcode::Ld || idioms.origin(at).is_some());
        }
        if instruction.space() != Some(Space::Const) && instruction.opcode != Opcode::Mbarrier {
            measure_accesses(instruction, merged[at], ops, meters);
            let repeats = repeats(instruction, idioms);
            meters.iter_mut().for_each(|meter| meter.repeats = repeats);
        }
    }
    meters
}

fn measure_accesses(
    instruction: &Instruction<'_>,
    merged: Merged,
    ops: &[Op],
    meters: &mut [Meter],
) {
    let span = |op: &Op| match &op.kind {
        Kind::Access(it) => {
            Some(Span { start: 0, bytes: (it.scalar.bytes * it.elements.len()) as u8 })
        }
        _ => None,
    };
    let spans = meters.iter_mut().zip(ops).filter_map(|(meter, op)| Some((meter, span(op)?)));
    let mut spans = Vec::from_iter(spans);
    match (instruction.opcode, merged, &mut spans[..]) {
        // A copy of a variable size is decoded to a load of each byte, and then one store.
        (Opcode::Cp, _, [(load, _), .., (store, whole)]) => {
            (load.span, store.span) = (Some(*whole), Some(*whole));
        }
        (Opcode::Cp, ..) => {}
        (_, Merged::Leads(span), [(meter, _)]) => meter.span = Some(span),
        _ => spans.into_iter().for_each(|(meter, span)| meter.span = Some(span)),
    }
}

fn repeats(instruction: &Instruction<'_>, idioms: &Idioms) -> Repeats {
    let has = |operation: Operation| instruction.modifiers.contains(&operation.into());
    let is_word = [Type::U32, Type::S32, Type::B32].into_iter().any(|ty| has_type(instruction, ty));
    match (instruction.opcode, &instruction.operands[..]) {
        (Opcode::Ld | Opcode::Ldu, _) => Repeats::Paired,
        // One instruction of the GPU adds the number of lanes that have each address.
        (Opcode::Atom | Opcode::Red, [results @ .., _, Operand::Int(1)])
            if is_word
                && has(Operation::Add)
                && results.iter().all(|it| idioms.usages.get(it) == Usage::Unused) =>
        {
            Repeats::Shared
        }
        (Opcode::Atom | Opcode::Red, _)
            if is_word && !has(Operation::CompareAndSwap) && !has(Operation::Exchange) =>
        {
            Repeats::SerialUnlessUniform
        }
        (Opcode::Atom | Opcode::Red, _) => Repeats::Serial,
        _ => Repeats::Shared,
    }
}

fn has_type(instruction: &Instruction<'_>, ty: Type) -> bool {
    instruction.modifiers.contains(&Modifier::Type(ty))
}

/// Whether the function converts between `double` and a narrower floating-point type. A kernel that never
/// does has not widened any `float`.
pub(super) fn mixes_precisions(function: &Function<'_>) -> bool {
    function.instructions().any(|(_, it)| {
        it.opcode == Opcode::Cvt
            && has_type(it, Type::F64)
            && [Type::F32, Type::F16, Type::Bf16].into_iter().any(|ty| has_type(it, ty))
    })
}
