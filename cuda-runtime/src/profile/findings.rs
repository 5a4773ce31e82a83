//! Decides which counts are worth a programmer's attention, and which of those matter most.
//!
//! Almost every kernel wastes something, at the edge of a tile or in its last warp. So a line is a finding only if
//! it is wasteful in itself, and if its waste is a fair share of all that its kernel does.

use super::counters::{Counters, Operation, Place, Tally, Traffic};

// Rough costs, in cycles of one multiprocessor. They only make the kinds of waste comparable.
const SECTOR: f64 = 1.0;
const WAVEFRONT: f64 = 1.0;
const INSTRUCTION: f64 = 0.25;
/// Most GPUs have 2 units for `double` beside 128 for `float`.
const DOUBLE_INSTRUCTION: f64 = 16.0;

/// The share of a kernel's cost from which one kind of waste counts.
const KERNEL_SHARE: f64 = 0.15;
/// The share of that waste from which a line is named.
const LINE_SHARE: f64 = 0.05;

/// A habit that makes a kernel slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    /// Global accesses that take more sectors than their bytes need.
    Uncoalesced(Operation),
    /// Shared accesses that take more wavefronts than their bytes need.
    BankConflicts(Operation),
    /// Instructions that few lanes of a warp run.
    Divergence,
    /// Loads and stores in local memory.
    LocalMemory,
    /// Arithmetic on `double` in a kernel that has no such data.
    DoublePrecision,
}

/// One habit on one line.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The habit.
    pub kind: FindingKind,
    /// The line.
    pub place: Place,
    /// All that was counted for the line.
    pub counters: Counters,
    /// The estimated cycles that a fix would save.
    pub(super) waste: f64,
}

/// The findings, worst first.
pub(super) fn find(tally: &Tally) -> Vec<Finding> {
    let lines = Vec::from_iter(&tally.lines);
    let kernels = lines.chunk_by(|a, b| a.0.kernel == b.0.kernel);
    let mut findings = Vec::from_iter(kernels.flat_map(in_kernel));
    findings.sort_by(|a, b| b.waste.total_cmp(&a.waste));
    findings
}

fn in_kernel(lines: &[(&Place, &Counters)]) -> Vec<Finding> {
    use FindingKind::*;
    let mut total = Counters::default();
    lines.iter().for_each(|(_, counters)| total.add(**counters));
    let habits: [&[FindingKind]; 5] = [
        &Operation::ALL.map(Uncoalesced),
        &Operation::ALL.map(BankConflicts),
        &[Divergence],
        &[LocalMemory],
        if total.double_data == 0 { &[DoublePrecision] } else { &[] },
    ];
    let of_habit = |kinds: &[FindingKind]| {
        let on_line = |&(place, &counters): &(&Place, &Counters), &kind| {
            Some(Finding { kind, waste: waste(kind, &counters)?, place: place.clone(), counters })
        };
        let all = lines.iter().flat_map(|line| kinds.iter().filter_map(|kind| on_line(line, kind)));
        let mut found = Vec::from_iter(all);
        let wasted: f64 = found.iter().map(|finding| finding.waste).sum();
        let worst = found.iter().map(|finding| finding.waste).fold(0.0, f64::max);
        let matters = wasted >= KERNEL_SHARE * cost(&total);
        found.retain(|finding| matters && finding.waste >= worst.min(LINE_SHARE * wasted));
        found
    };
    habits.into_iter().flat_map(of_habit).collect()
}

/// Double precision counts as single here, so that it hides nothing else on the GPUs where it is fast.
fn cost(counters: &Counters) -> f64 {
    let sum = |traffic: [Traffic; 3]| traffic.iter().map(|it| it.actual as f64).sum::<f64>();
    SECTOR * (sum(counters.global) + counters.local_sectors as f64)
        + WAVEFRONT * sum(counters.shared)
        + INSTRUCTION * counters.instructions as f64
}

/// What a line wastes by a habit, if it has that habit.
fn waste(kind: FindingKind, line: &Counters) -> Option<f64> {
    let ratio = |a: u64, b: u64| a as f64 / b.max(1) as f64;
    let (has_habit, cycles) = match kind {
        // Rows that start between two sectors cost up to half as much again, and a broadcast to two rows one sector more.
        FindingKind::Uncoalesced(operation) => {
            let it = line.global[operation as usize];
            let is_scattered =
                ratio(it.actual, it.ideal) > 1.75 && ratio(it.excessive(), it.requests) >= 2.0;
            (is_scattered, SECTOR * it.excessive() as f64)
        }
        // The data picks the addresses of atomics, and 32 random ones are about 3.5 to a bank.
        FindingKind::BankConflicts(operation) => {
            let it = line.shared[operation as usize];
            let tolerated = if operation == Operation::Atomic { 6.0 } else { 1.5 };
            (ratio(it.actual, it.ideal) > tolerated, WAVEFRONT * it.excessive() as f64)
        }
        FindingKind::Divergence => (
            ratio(line.idle_lanes, line.instructions) >= 12.0,
            INSTRUCTION * line.idle_lanes as f64 / 32.0,
        ),
        FindingKind::LocalMemory => (line.local_sectors > 0, SECTOR * line.local_sectors as f64),
        FindingKind::DoublePrecision => {
            (line.double_instructions > 0, DOUBLE_INSTRUCTION * line.double_instructions as f64)
        }
    };
    has_habit.then_some(cycles)
}
