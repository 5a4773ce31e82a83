//! What a profile counts, and how a GPU would serve one request of a warp.
//!
//! `decode/meters` decides which operations count, and `interpret/count.rs` adds them up.

mod divergence;
mod recent;
mod requests;

pub(crate) use requests::Request;

use crate::error::SourceLine;
use divergence::Divergence;
use recent::RecentSectors;

/// What the counting remembers about one warp.
#[derive(Default)]
pub(crate) struct WarpHistory {
    pub divergence: Divergence,
    /// Those of loads, of stores and of atomics.
    pub sectors: [RecentSectors; 3],
}

/// One kind of memory access. The unit is a sector in global memory, and a wavefront in shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// How often a warp made such an access.
    pub requests: u64,
    /// The units that they took.
    pub actual: u64,
    /// The fewest units that could have moved the same bytes.
    pub ideal: u64,
}

impl Traffic {
    pub(crate) fn add(&mut self, (actual, ideal): (u64, u64)) {
        self.requests += 1;
        self.actual += actual;
        self.ideal += ideal;
    }
}

/// What one line did in one launch. An instruction counts once for each warp that runs it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Loads, stores and atomics.
    pub global: [Traffic; 3],
    /// Those of the sectors that the warp had just asked for in the same way.
    pub reused_sectors: u64,
    /// Loads, stores and atomics.
    pub shared: [Traffic; 3],
    /// The excessive wavefronts of those requests in which over a third of the lanes had to wait for a bank, as with
    /// an even stride. In the others a row merely wraps around to the first banks.
    pub strided_conflicts: u64,
    /// The sectors of loads and stores in local memory.
    pub local_sectors: u64,
    /// All instructions.
    pub instructions: u64,
    /// The lanes that ran them.
    pub active_lanes: u64,
    /// The lanes that divergence kept from running them.
    pub idle_lanes: u64,
    /// The instructions that compute in double precision, or convert to or from it.
    pub double_instructions: u64,
    /// The instructions that show the kernel's data to be `double`.
    pub double_data: u64,
}

/// The counts of each line that a launch ran. `None` stands for all code without a line.
pub type LineCounts = Vec<(Option<SourceLine>, Counts)>;
