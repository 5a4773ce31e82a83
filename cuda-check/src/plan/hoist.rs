//! Moves checks in front of their loops.
//!
//! A check can go if every iteration makes its accesses, and if their addresses change evenly. A *quick
//! test* of the first and the last address then stands for all of them. The quick test may fail for a
//! loop that stays in bounds, for example if a counter wraps around. So its failure only starts a *dry
//! run*, which steps through the iterations and checks each address without accessing it. That finds the
//! first index that is out of bounds, or else goes on to the loop. The loop itself is never copied, so it
//! may hold barriers.

use super::accesses::Access;
use super::checks::Check;
use super::counting::{Condition, Count, Counting, Induction, Line};
use crate::analysis::{Arithmetic, Loop, Sum};
use crate::code::Width::Wide;

/// The checks on the edge into one loop.
pub(crate) struct Preheader {
    /// The blocks at the two ends of the edge.
    pub entry: usize,
    pub header: usize,
    /// The indices of the checks, in the order in which an iteration comes to them.
    pub checks: Vec<usize>,
    /// The quick test, without what is true for certain.
    pub conditions: Vec<Condition>,
    pub inductions: Vec<Induction>,
    /// `None` if no address changes, so that one iteration stands for all.
    pub count: Option<Count>,
}

pub(super) fn hoist(
    arithmetic: &mut Arithmetic<'_, '_>,
    accesses: &[Access],
    checks: &mut [Check],
) -> Vec<Preheader> {
    let graph = arithmetic.values.graph;
    let mut in_loop = vec![Vec::new(); graph.loops.len()];
    for (index, check) in checks.iter().enumerate().filter(|it| it.1.is_plain) {
        let block = graph.block_of[accesses[check.members[0]].at];
        graph.nest[block].iter().for_each(|&it| in_loop[it].push(index));
    }
    let loops = graph.loops.iter().zip(in_loop).filter(|it| !it.1.is_empty());
    loops.filter_map(|(of, inside)| preheader(arithmetic, of, &inside, accesses, checks)).collect()
}

fn preheader(
    arithmetic: &mut Arithmetic<'_, '_>,
    of: &Loop,
    inside: &[usize],
    accesses: &[Access],
    checks: &mut [Check],
) -> Option<Preheader> {
    let mut counting = Counting::new(arithmetic, of)?;
    let front = counting.front()?;
    let (graph, count) = (counting.arithmetic.values.graph, counting.count());
    counting.extensions.clear();
    let mut for_count = std::mem::take(&mut counting.conditions);
    let (mut hoisted, mut conditions, mut is_counted) = (Vec::new(), Vec::new(), false);
    let is_open = |counting: &Counting<'_, '_, '_>, (a, b): &Condition| {
        !counting.arithmetic.nodes.is_below(a, b)
    };
    for_count.retain(|it| is_open(&counting, it));
    for &index in inside {
        let (check, first) = (&checks[index], &accesses[checks[index].members[0]]);
        if check.is_hoisted || !front.always_reaches(graph, graph.block_of[first.at]) {
            continue;
        }
        let is_fixed = counting.is_invariant(&first.address);
        let last = if is_fixed {
            Some(Sum::number(Wide, 0))
        } else {
            count.as_ref().map(|it| it.last.clone())
        };
        let is_even = last.and_then(|last| require_in_bounds(&mut counting, check, first, &last));
        counting.extensions.clear();
        let mut own = std::mem::take(&mut counting.conditions);
        own.retain(|it| is_open(&counting, it));
        let is_proved = own.is_empty() && (is_fixed || for_count.is_empty());
        if is_even.is_none()
            || (!is_proved && count.as_ref().is_some_and(|it| it.is_short && !is_fixed))
        {
            continue;
        }
        checks[index].is_hoisted = true;
        if !is_proved {
            is_counted |= !is_fixed;
            hoisted.push(index);
            conditions.append(&mut own);
        }
    }
    conditions.extend(for_count.into_iter().filter(|_| is_counted));
    let mut distinct = Vec::new();
    for condition in conditions {
        if !distinct.contains(&condition) {
            distinct.push(condition);
        }
    }
    let (inductions, count) =
        if is_counted { (counting.inductions, count) } else { (Vec::new(), None) };
    (!hoisted.is_empty()).then_some(Preheader {
        entry: front.entry,
        header: of.header,
        checks: hoisted,
        conditions: distinct,
        inductions,
        count,
    })
}

/// Adds the conditions under which a check holds up to the iteration `last`.
fn require_in_bounds(
    counting: &mut Counting<'_, '_, '_>,
    check: &Check,
    first: &Access,
    last: &Sum,
) -> Option<()> {
    let lowest = first.address.clone().offset(check.start);
    let (offset, limit) = first.target.bounds(counting.arithmetic, &lowest, check.span())?;
    let Line { start, slope } = counting.line(&offset)?;
    // A narrow offset whose two ends are within the region does not wrap around between them.
    let nodes = &mut counting.arithmetic.nodes;
    let line = Line { start: nodes.extend(start, false), slope: nodes.extend(slope, true) };
    counting.require_below(line, last, &limit);
    counting.require_no_wrapping(last);
    Some(())
}
