//! Branches and calls.

use super::emitter::{Emitter, Home};
use super::modifiers::U32;
use crate::lanes::each;
use crate::module::Symbol;
use crate::program::{Call, Callee, Kind, Source, System};
use cuda_ptx::__private::{Name, Operand};
use std::ops::Range;

fn jump(e: &mut Emitter<'_, '_>, label: &Operand<'_>) -> Option<()> {
    let Operand::Name(Name::Label(label), 0) = *label else {
        return None;
    };
    e.push(Kind::Branch { target: e.syntax.labels[label as usize] as u32 });
    Some(())
}

/// `bra`, or `brx.idx` if it `is_indexed`.
pub(super) fn branch(e: &mut Emitter<'_, '_>, is_indexed: bool) -> Option<()> {
    e.modifiers.take("uni");
    match e.operands {
        [label] if !is_indexed => jump(e, label),
        [index, Operand::Name(Name::Label(table), 0)] if is_indexed && e.modifiers.take("idx") => {
            let (_, labels) = e.syntax.branch_tables.iter().find(|(label, _)| label == table)?;
            let (index, is_taken) = (e.source(index, U32)?, e.scratch());
            for (label, case) in labels.iter().zip(0..) {
                e.assign(is_taken, &[index], each(move |[a, ..]| (a as u32 == case).into()));
                jump(e, label)?;
                e.guard_latest(Source::Register(is_taken));
            }
            e.push(Kind::Trap);
            Some(())
        }
        _ => None,
    }
}

pub(super) fn simple(e: &mut Emitter<'_, '_>, mnemonic: &str) -> Option<()> {
    e.modifiers.take_any(&["uni", "u32"]);
    e.push(match mnemonic {
        "ret" if !e.syntax.is_kernel => Kind::Return,
        "ret" | "exit" => Kind::Exit,
        "nanosleep" => Kind::Sleep,
        _ => Kind::Trap,
    });
    Some(())
}

/// The places of the `.param` variables in a list at the front of `operands`, and what follows.
fn take_list<'m>(
    e: &Emitter<'_, 'm>,
    operands: &'m [Operand<'m>],
) -> Option<(Vec<Range<usize>>, &'m [Operand<'m>])> {
    let [Operand::List(items), rest @ ..] = operands else {
        return Some((Vec::new(), operands));
    };
    let place = |item: &Operand<'_>| match *item {
        Operand::Name(Name::Variable(index), 0) => match &e.homes[index as usize] {
            Home::FrameParam(range) => Some(range.clone()),
            _ => None,
        },
        _ => None,
    };
    Some((items.iter().map(place).collect::<Option<_>>()?, rest))
}

pub(super) fn call(e: &mut Emitter<'_, '_>) -> Option<()> {
    e.modifiers.take("uni");
    let (results, rest) = take_list(e, e.operands)?;
    let (callee, rest) = rest.split_first()?;
    let (arguments, _prototype) = take_list(e, rest)?;
    let module = e.linker.module;
    let callee = match *callee {
        Operand::Name(Name::Outer(name), 0) => match module.symbols.get(name) {
            Some(&Symbol::Function(index)) if !module.syntax.functions[index].is_kernel => {
                Callee::Function(e.linker.function(index))
            }
            _ => {
                let system = system(name, &arguments, &results);
                e.culprit = system.is_none().then(|| format!("the call of `{name}`"));
                Callee::System(system?)
            }
        },
        _ => {
            for &index in &module.functions_in_tables {
                e.linker.function_address(index);
            }
            Callee::Pointer(e.integer(callee)?)
        }
    };
    e.push(Kind::Call(Box::new(Call { callee, arguments, results })));
    Some(())
}

fn system(name: &str, arguments: &[Range<usize>], results: &[Range<usize>]) -> Option<System> {
    let sizes = |places: &[Range<usize>]| places.iter().map(Range::len).collect::<Vec<_>>();
    match (name, sizes(arguments).as_slice(), sizes(results).as_slice()) {
        ("vprintf", [8, 8], [] | [4]) => Some(System::Printf),
        ("__assertfail", [8, 8, 4, 8, 8], []) => Some(System::AssertFail),
        ("malloc", [8], [8]) => Some(System::Malloc),
        ("free", [8], []) => Some(System::Free),
        _ => None,
    }
}
