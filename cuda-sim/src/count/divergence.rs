//! Tells divergence from the other reasons for which lanes sit out an instruction.
//!
//! `if (i < n)`, `if (threadIdx.x == 0)` and the `if (t < step)` of a reduction tree leave a *range* of threads
//! active. No other arrangement of the threads would save a warp's instructions there, so it is no divergence. But
//! a range that runs after another has had its turn is, as in `if (t < 16) a(); else b();`. Such an instruction is
//! found by being off the warp's *critical path*: none of its lanes is among those that have run the most so far.

use crate::lanes::{Lanes, Row, first, lanes_where, members};

/// Follows one warp.
#[derive(Default)]
pub(crate) struct Divergence {
    /// For each lane, the instructions that it has run without the whole warp.
    run_apart: [u64; 32],
    most: u64,
    /// The latest active lanes, and whether they are a range.
    latest: (Lanes, bool),
}

impl Divergence {
    /// How many of `all` the warp's lanes divergence keeps from an instruction that `active` run.
    /// `indices` has their `threadIdx`.
    pub fn idle_lanes(&mut self, active: Lanes, all: Lanes, indices: &[Row; 3]) -> u32 {
        if self.latest.0 != active {
            self.latest = (active, is_range(active, all, indices));
        }
        let before = self.most;
        for lane in members(active) {
            self.run_apart[lane] += 1;
            self.most = self.most.max(self.run_apart[lane]);
        }
        if self.latest.1 && self.most > before { 0 } else { (all & !active).count_ones() }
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
