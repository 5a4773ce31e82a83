//! Gives each access a check, unless it needs none, and lets accesses share one.
//!
//! Within a block, a thread that makes one access goes on to make the later ones. So one check at the
//! first can cover all those whose addresses differ by a constant.

use std::collections::HashMap;

use cuda_ptx::__private::Opcode;

use super::accesses::{Access, Target};
use crate::analysis::{Arithmetic, Graph, NodeId};
use crate::known::Size;

/// The accesses of one check lie within this many bytes.
const MAX_SPAN: i64 = 1 << 24;
/// An access is compared with this many of the latest checks that are alike, which bounds the work.
pub(super) const MAX_CANDIDATES: usize = 32;

/// One comparison that covers several accesses. It stands in front of the first.
pub(crate) struct Check {
    /// The indices of the accesses, in order.
    pub members: Vec<usize>,
    /// The bytes that they cover, counted from the first one's address.
    pub start: i64,
    pub end: i64,
    /// Whether its bytes are known now, and every thread that comes to it accesses them.
    pub is_plain: bool,
    /// Whether it has been moved in front of a loop.
    pub is_hoisted: bool,
}

impl Check {
    pub fn span(&self) -> u64 {
        (self.end - self.start) as u64
    }
}

/// What the accesses of one check have in common: a target, and the terms of their addresses.
type Key = (Target, Vec<(NodeId, i64)>);

pub(super) fn choose(arithmetic: &mut Arithmetic<'_, '_>, accesses: &mut [Access]) -> Vec<Check> {
    let graph = arithmetic.values.graph;
    let mut chosen = Chosen { graph, checks: Vec::new(), plain: HashMap::new() };
    for &block in &graph.order {
        let code = &graph.blocks[block].code;
        let position = |at| accesses.partition_point(|it| it.at < at);
        let calls =
            arithmetic.values.in_block(block).iter().filter(|it| it.1.opcode == Opcode::Call);
        let prints: Vec<usize> = calls.map(|it| it.0).collect();
        for index in position(code.start)..position(code.end) {
            let access = &accesses[index];
            // What a kernel prints before it fails is not lost, so no check moves up past a `printf`.
            let since = prints.iter().rfind(|&&it| it < access.at).map_or(code.start, |&it| it);
            accesses[index].check = match access.size {
                Size::Bytes(bytes) if is_proved(arithmetic, access, bytes) => None,
                Size::Bytes(bytes) if access.is_certain => {
                    Some(chosen.share(accesses, index, bytes.into(), since))
                }
                _ => Some(chosen.add(index, 0, false)),
            };
        }
    }
    chosen.checks
}

fn is_proved(arithmetic: &mut Arithmetic<'_, '_>, access: &Access, bytes: u32) -> bool {
    let bounds = access.target.bounds(arithmetic, &access.address, bytes.into());
    bounds.is_some_and(|(offset, limit)| arithmetic.nodes.is_below(&offset, &limit))
}

struct Chosen<'g> {
    graph: &'g Graph,
    checks: Vec<Check>,
    /// The indices of the plain checks.
    plain: HashMap<Key, Vec<usize>>,
}

impl Chosen<'_> {
    fn add(&mut self, access: usize, end: i64, is_plain: bool) -> usize {
        self.checks.push(Check {
            members: vec![access],
            start: 0,
            end,
            is_plain,
            is_hoisted: false,
        });
        self.checks.len() - 1
    }

    /// Finds or makes the check for a plain access. One that stands at or after the statement `since`, and
    /// so in the same block, may grow to cover it.
    fn share(&mut self, accesses: &[Access], index: usize, bytes: i64, since: usize) -> usize {
        let access = &accesses[index];
        let key = (access.target.clone(), access.address.terms.clone());
        // What may be written may be read.
        let writing = (Target { writes: true, ..key.0.clone() }, key.1.clone());
        let alike = [&key, &writing].map(|it| self.plain.get(it).map_or(&[][..], Vec::as_slice));
        for &number in alike.into_iter().flat_map(|it| it.iter().rev().take(MAX_CANDIDATES)) {
            let check = &mut self.checks[number];
            let first = &accesses[check.members[0]];
            let distance = access.address.constant.checked_sub(first.address.constant);
            let Some(start) = distance.filter(|it| (-MAX_SPAN..MAX_SPAN).contains(it)) else {
                continue;
            };
            if (since..access.at).contains(&first.at) && first.target == access.target {
                (check.start, check.end) = (check.start.min(start), check.end.max(start + bytes));
                check.members.push(index);
                return number;
            }
            if self.graph.comes_before(first.at, access.at)
                && check.start <= start
                && start + bytes <= check.end
            {
                return number;
            }
        }
        let number = self.add(index, bytes, true);
        self.plain.entry(key).or_default().push(number);
        number
    }
}
