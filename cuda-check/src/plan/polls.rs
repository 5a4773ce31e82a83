//! Finds the loops and the shuffles at which a thread could come to wait for ever once another has failed.
//!
//! A thread that fails exits, so it never releases its lock, and never writes what others will read. A
//! value is *exposed* if another thread can affect it. A loop whose course depends on one has to poll,
//! which means to look now and then whether the launch has failed.

use std::collections::{BTreeMap, BTreeSet};

use cuda_ptx::__private::Opcode;

use super::counting::Counting;
use crate::analysis::{Arithmetic, Graph, Loop, Values, results, sources};
use crate::code::each_register;
use crate::known::Kind;

/// Calls `visit` with each register that decides where a thread goes at the end of `block`.
fn deciders(values: &Values<'_, '_>, block: usize, visit: &mut impl FnMut(u32)) {
    if let Some((_, last, effect)) = values.in_block(block).last()
        && let Opcode::Bra | Opcode::Brx | Opcode::Ret | Opcode::Exit | Opcode::Trap = last.opcode
    {
        sources(last, effect, visit);
    }
}

/// The blocks whose branches decide which of these assignments to one register was the latest.
fn deciding_blocks(graph: &Graph, assignments: &[usize]) -> BTreeSet<usize> {
    let blocks = || assignments.iter().map(|&at| graph.block_of[at]);
    let (mut deciding, mut seen) = (BTreeSet::new(), BTreeSet::new());
    for mut block in blocks() {
        while seen.insert(block) && !blocks().all(|it| graph.dominates(block, it)) {
            match (
                graph.nest[block].last().map(|&it| &graph.loops[it]),
                &*graph.predecessors[block],
            ) {
                (Some(of), _) if of.header == block => {
                    let leaves = |&&it: &&usize| {
                        graph.blocks[it].successors().any(|it| !of.blocks.contains(&it))
                    };
                    deciding.extend(of.blocks.iter().filter(leaves));
                }
                (_, &[only]) => drop(deciding.insert(only)),
                _ => {}
            }
            block = graph.parent[block];
        }
    }
    deciding
}

/// Whether each register may hold an exposed value.
fn exposed(values: &Values<'_, '_>, shared: &BTreeSet<usize>) -> Vec<bool> {
    // For each register, those whose values depend on it.
    let (mut dependents, mut pending) = (vec![Vec::new(); values.flat.registers.len()], Vec::new());
    for (at, instruction, effect) in &values.instructions {
        let is_source = effect.kind == Kind::Collective
            || (effect.kind != Kind::Arithmetic && shared.contains(at));
        for result in results(instruction, effect) {
            each_register(result, &mut |result| {
                sources(instruction, effect, &mut |it| dependents[it as usize].push(result));
                pending.extend(is_source.then_some(result));
            });
        }
    }
    for (register, assignments) in (0..).zip(&values.assignments).filter(|it| it.1.len() > 1) {
        for block in deciding_blocks(values.graph, assignments) {
            deciders(values, block, &mut |it| dependents[it as usize].push(register));
        }
    }
    let mut is_exposed = vec![false; dependents.len()];
    while let Some(register) = pending.pop() {
        is_exposed[register as usize] = true;
        pending.append(&mut dependents[register as usize]);
    }
    is_exposed
}

/// The shuffles at which a thread polls if a lane is missing: in each block, the last whose result may
/// decide a branch. Lanes that should agree would otherwise part there, and wait for each other in
/// different places.
pub(super) fn at_shuffles(values: &Values<'_, '_>) -> BTreeSet<usize> {
    let mut shuffles =
        values.instructions.iter().filter(|it| it.1.opcode == Opcode::Shfl).peekable();
    if shuffles.peek().is_none() {
        return BTreeSet::new();
    }
    let (mut feeding, mut pending) = (BTreeSet::new(), Vec::new());
    values
        .graph
        .order
        .iter()
        .for_each(|&block| deciders(values, block, &mut |it| pending.push(it)));
    while let Some(register) = pending.pop() {
        for &at in values.assignments[register as usize].iter().filter(|&&at| feeding.insert(at)) {
            let (_, instruction, effect) =
                &values.instructions[values.instructions.partition_point(|it| it.0 < at)];
            sources(instruction, effect, &mut |it| pending.push(it));
        }
    }
    let deciding = shuffles.filter(|it| feeding.contains(&it.0));
    let last: BTreeMap<usize, usize> =
        deciding.map(|it| (values.graph.block_of[it.0], it.0)).collect();
    last.into_values().collect()
}

/// The blocks at whose start a thread polls.
pub(super) fn find(
    arithmetic: &mut Arithmetic<'_, '_>,
    to_written: &BTreeSet<usize>,
) -> BTreeSet<usize> {
    let graph = arithmetic.values.graph;
    let irreducible = graph.order.iter().copied().filter(|&it| graph.closes_irreducible_loop(it));
    let mut polls: BTreeSet<usize> = irreducible.collect();
    if !graph.loops.is_empty() {
        let is_exposed = exposed(&arithmetic.values, to_written);
        let waiting = graph.loops.iter().filter(|it| may_wait(arithmetic, it, &is_exposed));
        polls.extend(waiting.map(|it| it.header));
    }
    polls
}

fn may_wait(arithmetic: &mut Arithmetic<'_, '_>, of: &Loop, is_exposed: &[bool]) -> bool {
    let mut has_exposed_branch = false;
    for &block in &of.blocks {
        deciders(&arithmetic.values, block, &mut |it| {
            has_exposed_branch |= is_exposed[it as usize]
        });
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
