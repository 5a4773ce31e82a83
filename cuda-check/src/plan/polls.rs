//! Finds the loops in which a thread could wait for ever once another has failed.
//!
//! A thread that fails exits, so it never releases its lock, and never writes what others will read. A
//! value is *exposed* if another thread can affect it. A loop whose course depends on one has to poll,
//! which means to look now and then whether the launch has failed.

use std::collections::BTreeSet;

use cuda_ptx::__private::Opcode;

use super::accesses::Access;
use super::counting::Counting;
use crate::analysis::{Arithmetic, Loop, Values, results, sources};
use crate::code::each_register;
use crate::known::Kind;

/// Whether each register may hold an exposed value.
fn exposed(values: &Values<'_, '_>, accesses: &[Access]) -> Vec<bool> {
    let writes = accesses.iter().filter(|it| it.target.writes);
    let written: BTreeSet<_> = writes.flat_map(|it| it.target.regions.iter()).collect();
    let shared =
        accesses.iter().filter(|it| it.target.regions.iter().any(|it| written.contains(it)));
    let shared: BTreeSet<usize> = shared.map(|it| it.at).collect();

    // The instructions that read each register, as indices into `values.instructions`.
    let mut readers = vec![Vec::new(); values.flat.registers.len()];
    let mut pending = Vec::new();
    for (index, (at, instruction, effect)) in values.instructions.iter().enumerate() {
        sources(instruction, effect, &mut |it| readers[it as usize].push(index));
        if effect.kind == Kind::Collective
            || (effect.kind != Kind::Arithmetic && shared.contains(at))
        {
            pending.push(index);
        }
    }
    let mut is_exposed = vec![false; readers.len()];
    while let Some(index) = pending.pop() {
        let (_, instruction, effect) = &values.instructions[index];
        for result in results(instruction, effect) {
            each_register(result, &mut |it| {
                is_exposed[it as usize] = true;
                pending.append(&mut readers[it as usize]);
            });
        }
    }
    is_exposed
}

/// The blocks at whose start a thread polls.
pub(super) fn find(arithmetic: &mut Arithmetic<'_, '_>, accesses: &[Access]) -> BTreeSet<usize> {
    let graph = arithmetic.values.graph;
    let irreducible = graph.order.iter().copied().filter(|&it| graph.closes_irreducible_loop(it));
    let mut polls: BTreeSet<usize> = irreducible.collect();
    if !graph.loops.is_empty() {
        let is_exposed = exposed(&arithmetic.values, accesses);
        let waiting = graph.loops.iter().filter(|it| may_wait(arithmetic, it, &is_exposed));
        polls.extend(waiting.map(|it| it.header));
    }
    polls
}

fn may_wait(arithmetic: &mut Arithmetic<'_, '_>, of: &Loop, is_exposed: &[bool]) -> bool {
    let mut has_exposed_branch = false;
    for (_, last, effect) in
        of.blocks.iter().filter_map(|&it| arithmetic.values.in_block(it).last())
    {
        if let Opcode::Bra | Opcode::Brx | Opcode::Ret | Opcode::Exit | Opcode::Trap = last.opcode {
            sources(last, effect, &mut |it| has_exposed_branch |= is_exposed[it as usize]);
        }
    }
    if !has_exposed_branch {
        return false;
    }
    // Exposed branches inside a counted loop do not change how often it runs.
    let count = Counting::new(arithmetic, of).and_then(|mut it| it.count());
    let is_exposed =
        |sum| arithmetic.nodes.any_value(sum, &|it| is_exposed[it.register() as usize]);
    count.as_ref().is_none_or(|it| is_exposed(&it.counter) || is_exposed(&it.bound))
}
