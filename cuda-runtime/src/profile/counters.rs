//! What the simulator or Nsight Compute has counted for one line of a kernel.

use std::collections::BTreeMap;

/// A line of one kernel. Two kernels that call one function each have their own lines for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The kernel's name.
    pub kernel: String,
    /// The file and the line, or `None` for code that has no line in the user's source.
    pub source: Option<(String, u32)>,
}

/// One kind of memory access. The unit is a sector in global memory, and a wavefront in shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// How often a warp ran such an access with at least one lane.
    pub requests: u64,
    /// The units that they took.
    pub actual: u64,
    /// The fewest units that could have moved as many bytes.
    pub ideal: u64,
}

impl Traffic {
    pub(super) fn excessive(self) -> u64 {
        self.actual.saturating_sub(self.ideal)
    }
}

/// What an access does to memory. `cp.async` is a global load and a shared store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    /// A read.
    Load,
    /// A write.
    Store,
    /// An atomic or a reduction.
    Atomic,
}

impl Operation {
    pub(super) const ALL: [Self; 3] = [Self::Load, Self::Store, Self::Atomic];
}

/// The counters of one line. An instruction counts once for each warp that runs it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Indexed by `Operation as usize`.
    pub global: [Traffic; 3],
    /// Those of the sectors that the warp had just asked for. Only the simulator knows this, and it says so only in
    /// the kernel of a `map`, `reduce`, `scan` or `filter`. That gives a thread several adjacent elements, so that
    /// the user's function cannot help reading each sector several times.
    pub reused_sectors: u64,
    /// Indexed by `Operation as usize`.
    pub shared: [Traffic; 3],
    /// The excessive wavefronts of those requests in which over a third of the lanes had to wait for a bank, as with
    /// an even stride. For Nsight Compute it is an estimate.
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
    /// The instructions that show the kernel's data to be `double`, such as a load of one.
    pub double_data: u64,
    /// The instructions that are known to be this project's own code, which the user cannot change.
    pub library_instructions: u64,
}

impl Counters {
    /// Every counter, in the order in which a record stores them.
    pub(super) fn each(&mut self) -> impl Iterator<Item = &mut u64> {
        let Self {
            global,
            reused_sectors,
            shared,
            strided_conflicts,
            local_sectors,
            instructions,
            active_lanes,
            idle_lanes,
            double_instructions,
            double_data,
            library_instructions,
        } = self;
        let traffic = global.iter_mut().chain(shared);
        traffic.flat_map(|Traffic { requests, actual, ideal }| [requests, actual, ideal]).chain([
            reused_sectors,
            library_instructions,
            strided_conflicts,
            local_sectors,
            instructions,
            active_lanes,
            idle_lanes,
            double_instructions,
            double_data,
        ])
    }

    pub(super) fn add(&mut self, mut other: Self) {
        self.each().zip(other.each()).for_each(|(sum, more)| *sum = sum.saturating_add(*more));
    }
}

/// The counters of any number of launches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many launches were counted.
    pub launches: u64,
    pub(super) lines: BTreeMap<Place, Counters>,
}

impl Tally {
    /// Adds to the counters of a line.
    pub fn add(&mut self, place: Place, counters: Counters) {
        self.lines.entry(place).or_default().add(counters);
    }

    /// Adds all that `other` has counted.
    pub fn merge(&mut self, other: Self) {
        self.launches = self.launches.saturating_add(other.launches);
        other.lines.into_iter().for_each(|(place, counters)| self.add(place, counters));
    }
}
