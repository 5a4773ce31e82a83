//! Decides which counts are worth a programmer's attention, and which of those matter most.
//!
//! Almost every kernel wastes something, at the edge of a tile or in its last warp. So a line is a finding only if
//! it is wasteful in itself, and if its waste is a fair share of all that its kernel does. And the
//! programmer must be able to change it, so the code of this project's own kernels is never one.

use super::counters::{Counters, Operation, Place, Tally, Traffic};

// Rough costs, in cycles of one multiprocessor. They only make the kinds of waste comparable.
const SECTOR: f64 = 1.0;
const WAVEFRONT: f64 = 1.0;
const INSTRUCTION: f64 = 0.25;
/// Most GPUs have 2 units for `double` beside 128 for `float`.
const DOUBLE_INSTRUCTION: f64 = 16.0;

/// The share of a kernel's cost from which a habit counts: a plain mistake, divergence, and what good kernels do too.
const MISTAKE_SHARE: f64 = 0.05;
const DIVERGENCE_SHARE: f64 = 0.1;
const COMMON_SHARE: f64 = 0.2;
/// The share of a habit's waste from which a line is named.
const LINE_SHARE: f64 = 0.05;
/// The share of a kernel's global data from which a line moves more than the edge of a tile.
const BULK_SHARE: f64 = 0.1;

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
    // If the kernel has lines, then the code without one is not the user's.
    let has_lines = lines.iter().any(|(place, _)| place.source.is_some());
    let is_users = |(place, counters): &&(&Place, &Counters)| {
        counters.library_instructions == 0 && place.source.is_some() == has_lines
    };
    let habits: [&[FindingKind]; 5] = [
        &Operation::ALL.map(Uncoalesced),
        &Operation::ALL.map(BankConflicts),
        &[Divergence],
        &[LocalMemory],
        if total.double_data == 0 { &[DoublePrecision] } else { &[] },
    ];
    let of_habit = |kinds: &[FindingKind]| {
        let (mut found, mut weight) = (Vec::new(), 0.0);
        for &(place, &counters) in lines.iter().filter(is_users) {
            for &kind in kinds {
                if let Some((waste, share)) = judge(kind, &counters, &total) {
                    found.push(Finding { kind, place: place.clone(), counters, waste });
                    weight += waste / share;
                }
            }
        }
        let wasted: f64 = found.iter().map(|finding| finding.waste).sum();
        let worst = found.iter().map(|finding| finding.waste).fold(0.0, f64::max);
        found.retain(|it| weight >= cost(&total) && it.waste >= worst.min(LINE_SHARE * wasted));
        found
    };
    habits.into_iter().flat_map(of_habit).collect()
}

fn units(traffic: [Traffic; 3]) -> f64 {
    traffic.iter().map(|it| it.actual as f64).sum()
}

/// The cost of the work that takes as long with one lane as with 32.
fn issue_cost(counters: &Counters) -> f64 {
    WAVEFRONT * units(counters.shared) + INSTRUCTION * counters.instructions as f64
}

/// Double precision counts as single here, so that it hides nothing else on the GPUs where it is fast.
fn cost(counters: &Counters) -> f64 {
    SECTOR * (units(counters.global) + counters.local_sectors as f64) + issue_cost(counters)
}

fn ratio(a: u64, b: u64) -> f64 {
    a as f64 / b.max(1) as f64
}

/// Whether a line's bank conflicts come from a stride, and not from a warp that spans two rows of a tile.
pub(super) fn has_strided_conflicts(line: &Counters, operation: Operation) -> bool {
    let it = line.shared[operation as usize];
    let is_wide = ratio(it.ideal, it.requests) >= 2.0;
    ratio(it.actual, it.ideal) >= 3.0 || is_wide || 2 * line.strided_conflicts > it.excessive()
}

/// If a line has a habit: the cycles that it wastes, and the share of its kernel's cost from which such waste counts.
fn judge(kind: FindingKind, line: &Counters, kernel: &Counters) -> Option<(f64, f64)> {
    let share = |is_mistake| if is_mistake { MISTAKE_SHARE } else { COMMON_SHARE };
    let (has_habit, cycles, share) = match kind {
        // Rows that start between two sectors cost less than twice as much. The column of a halo costs a sector
        // for each element, but has few of them.
        FindingKind::Uncoalesced(operation) => {
            let it = line.global[operation as usize];
            let it = Traffic { actual: it.actual.saturating_sub(line.reused_sectors), ..it };
            let is_scattered =
                ratio(it.actual, it.ideal) > 1.9 && ratio(it.excessive(), it.requests) > 2.0;
            let is_bulk = it.ideal as f64
                >= BULK_SHARE * kernel.global.iter().map(|it| it.ideal as f64).sum::<f64>();
            (is_scattered, SECTOR * it.excessive() as f64, share(is_bulk))
        }
        // The data picks the addresses of atomics, and 32 random ones are about 3.5 to a bank. A tile of words
        // with 16 columns and a halo has two-way conflicts, in which only a few lanes wait.
        FindingKind::BankConflicts(operation) => {
            let it = line.shared[operation as usize];
            let ways = ratio(it.actual, it.ideal);
            let tolerated = if operation == Operation::Atomic { 6.0 } else { 1.5 };
            let is_strided = has_strided_conflicts(line, operation);
            (ways > tolerated, WAVEFRONT * it.excessive() as f64, share(is_strided))
        }
        FindingKind::Divergence => {
            let idle = ratio(line.idle_lanes, line.instructions) / 32.0;
            (idle >= 0.25, idle * issue_cost(line), DIVERGENCE_SHARE)
        }
        FindingKind::LocalMemory => {
            (line.local_sectors > 0, SECTOR * line.local_sectors as f64, MISTAKE_SHARE)
        }
        FindingKind::DoublePrecision => (
            line.double_instructions > 0,
            DOUBLE_INSTRUCTION * line.double_instructions as f64,
            MISTAKE_SHARE,
        ),
    };
    has_habit.then_some((cycles, share))
}
