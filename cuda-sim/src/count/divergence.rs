//! Tells divergence from the other reasons for which lanes sit out an instruction.
//!
//! `if (i < n)`, `if (threadIdx.x == 0)` and the `if (t < step)` of a reduction tree leave a *range* of threads
//! active. No other arrangement of the threads would save a warp's instructions there, so it is no divergence. But
//! a range that runs after another has had its turn is, as in `if (t < 16) a(); else b();`. Such an instruction is
//! found by being off the warp's *critical path*: none of its lanes is among those that have run the most so far.
//!
//! Nor is a range excused if its lanes are *stragglers*, which go round a loop at least twice more than other lanes.
//! One more round is only the ragged end of a grid-stride loop.
//!
//! Divergence inside an excused range idles only lanes of that range: those beyond `n` have no work anyway.

use crate::lanes::{Lanes, Row, first, lanes_where, members};

/// Follows one warp.
#[derive(Default)]
pub(crate) struct Divergence {
    /// For each lane, the instructions that it has run without the whole warp.
    run_apart: [u64; 32],
    most: u64,
    /// The latest active lanes, and whether they are a range.
    latest: (Lanes, bool),
    /// The previous instruction, and its lanes.
    previous: (u32, Lanes),
    /// The latest step at which lanes stayed behind, and the lanes that went on, until others join those.
    split: Option<([u32; 2], Lanes)>,
    stragglers: Lanes,
    /// The excused ranges that hold the active lanes, outermost first.
    ranges: Vec<Lanes>,
}

impl Divergence {
    /// How many of `all` the warp's lanes divergence keeps from the instruction at `pc`, which `active` run.
    /// `indices` has their `threadIdx`. Each instruction of the warp must come here.
    pub fn idle_lanes(&mut self, pc: u32, active: Lanes, all: Lanes, indices: &[Row; 3]) -> u32 {
        self.find_stragglers(pc, active);
        self.ranges.retain(|range| active & !range == 0);
        if active == all {
            return 0;
        }
        if self.latest.0 != active {
            self.latest = (active, is_range(active, all, indices));
        }
        let before = self.most;
        for lane in members(active) {
            self.run_apart[lane] += 1;
            self.most = self.most.max(self.run_apart[lane]);
        }
        let is_excused = self.latest.1 && self.most > before && self.stragglers == 0;
        if is_excused && self.ranges.last() != Some(&active) {
            self.ranges.push(active);
        }
        (self.ranges.last().unwrap_or(&all) & !active).count_ones()
    }

    /// Lanes straggle from when they repeat the step that has split them off, until others join them.
    fn find_stragglers(&mut self, pc: u32, active: Lanes) {
        let (from, earlier) = std::mem::replace(&mut self.previous, (pc, active));
        let has_only = |lanes: Lanes| active & !lanes == 0;
        self.split = self.split.filter(|&(_, lanes)| has_only(lanes));
        if !has_only(self.stragglers) {
            let repeated = self.split.filter(|&(step, _)| step == [from, pc]);
            self.stragglers = repeated.map_or(0, |(_, lanes)| lanes);
            self.ranges.retain(|range| range & !self.stragglers != 0);
        }
        if active != earlier && has_only(earlier) {
            self.split = Some(([from, pc], active));
        }
    }
}

/// Whether the active lanes are consecutive, or fill a box of thread indices.
fn is_range(active: Lanes, all: Lanes, indices: &[Row; 3]) -> bool {
    let within_bounds = |lanes, axis: &Row| {
        let values = members(active).map(|lane| axis[lane]);
        let bounds = values.clone().min()..=values.max();
        lanes_where(lanes, |lane| bounds.contains(&Some(axis[lane])))
    };
    (active >> first(active)).trailing_ones() == active.count_ones()
        || indices.iter().fold(all, within_bounds) == active
}
