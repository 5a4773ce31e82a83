//! The state that all threads of a launch share.

use super::overflow::Overflow;
use crate::bounds::{GlobalBounds, Region, Storage};
use crate::count::{Counts, LineCounts};
use crate::error::{Error, FaultKind};
use crate::fault::{Fault, Outcome};
use crate::lanes::Row;
use crate::launch::{Launch, coordinates, volume};
use crate::memory::{Memory, Purpose};
use crate::program::Program;
use crate::race::{Detector, Rules};
use std::io::Write;

pub(crate) struct Grid<'a> {
    pub program: &'a Program,
    /// The address of each variable of the program's module.
    pub variables: &'a [u64],
    pub launch: &'a Launch<'a>,
    pub memory: &'a mut Memory,
    /// Receives the output of `printf`.
    pub printed: &'a mut dyn Write,
    /// The blocks of a cluster on each axis, or all 1 if the launch has no clusters.
    pub cluster: [u32; 3],
    pub has_clusters: bool,
    pub warps_per_block: usize,
    /// For each warp of a block, the `threadIdx` of its lanes on each axis.
    pub thread_indices: Vec<[Row; 3]>,
    /// The kernel's parameters, laid out as the program expects.
    pub params: Vec<u8>,
    /// A copy of the parameters in global memory, for code that takes their address.
    pub params_address: u64,
    /// The counter for grid-wide barriers, in a cooperative launch.
    pub barrier_address: Option<u64>,
    /// In a checked launch, the address of the word that a thread sets when it fails a check.
    pub status_address: Option<u64>,
    /// Whether a thread has done that. The others then run on among missing values and missing
    /// threads, so only the bounds check still means anything.
    pub has_failed: bool,
    pub bounds: GlobalBounds<'a>,
    /// For each access site, the region of its last access. The next one is very likely in the same
    /// region, and then needs no lookup.
    pub regions: Vec<Region>,
    pub races: Detector<'a>,
    /// The operations run so far by all warps. This is also the value of `clock()`.
    pub steps: u64,
    /// The value of `steps` when a block last finished. The step limit counts from there.
    pub steps_at_progress: u64,
    /// Increases whenever a write changes global or shared memory. While it stays the same, a spin
    /// loop cannot see anything new.
    pub memory_version: u64,
    /// The first warning of each kind for each line.
    pub warnings: Vec<Fault>,
    /// The first use of unwritten global memory, which is reported when the launch ends without a race.
    pub deferred_use: Option<Box<Fault>>,
    /// The memory from which a deferred use, of the grid or of a block, took a path or an address.
    pub misleading_storage: Option<Storage>,
    pub overflow: Option<Overflow>,
    /// If the program has meters: the counts of the code without a line, and then those of each line.
    pub counts: Vec<Counts>,
}

impl<'a> Grid<'a> {
    /// Allocates the parameters and the barrier counter in `memory`. The caller frees them.
    pub fn new(
        program: &'a Program,
        variables: &'a [u64],
        launch: &'a Launch<'a>,
        cluster: Option<[u32; 3]>,
        memory: &'a mut Memory,
        printed: &'a mut dyn Write,
    ) -> Result<Self, Error> {
        let bounds = GlobalBounds::new(launch, memory)?;
        let mut params = vec![0; program.params.last().map_or(0, |last| last.end)];
        for (place, bytes) in program.params.iter().zip(launch.params) {
            params[place.clone()].copy_from_slice(bytes);
        }
        let params_address = memory.alloc(params.len() as u64, Purpose::Params)?;
        memory.bytes(params_address, params.len() as u64)?.copy_from_slice(&params);
        let barrier_address =
            launch.cooperative.then(|| memory.alloc(8, Purpose::GridBarrier)).transpose()?;
        let warps_per_block = (volume(launch.block) as usize).div_ceil(32);
        let indices = |warp: usize| {
            let lanes: [_; 32] =
                std::array::from_fn(|lane| coordinates((32 * warp + lane) as u64, launch.block));
            [0, 1, 2].map(|axis| lanes.map(|index| index[axis].into()))
        };
        let rules = Rules::new(program, launch.grid, cluster.unwrap_or([1; 3]), warps_per_block);
        let races = Detector::new(rules, bounds.unwritten_allocations(program));
        Ok(Grid {
            program,
            variables,
            launch,
            memory,
            printed,
            cluster: cluster.unwrap_or([1; 3]),
            has_clusters: cluster.is_some(),
            warps_per_block,
            thread_indices: (0..warps_per_block).map(indices).collect(),
            params,
            params_address,
            barrier_address,
            status_address: launch.status_and_log().map(|[status, _]| status),
            has_failed: false,
            bounds,
            regions: vec![Region::NONE; program.sites.len()],
            races,
            steps: 0,
            steps_at_progress: 0,
            memory_version: 0,
            warnings: Vec::new(),
            deferred_use: None,
            misleading_storage: None,
            overflow: None,
            counts: vec![
                Counts::default();
                if program.is_counted() { 1 + program.lines.len() } else { 0 }
            ],
        })
    }

    /// The counts of the lines that have run, unless the launch was not counted or has failed a check.
    pub fn line_counts(&self) -> Option<LineCounts> {
        let lines = std::iter::once(None).chain(self.program.lines.iter().map(Some));
        let counted = lines.zip(&self.counts).filter(|(_, counts)| **counts != Counts::default());
        (self.program.is_counted() && !self.has_failed)
            .then(|| counted.map(|(line, counts)| (line.cloned(), *counts)).collect())
    }

    /// Reports code that CUDA leaves undefined, but that usually works. Only a strict launch fails.
    pub fn warn(&mut self, fault: Box<Fault>) -> Outcome {
        if self.launch.settings.is_strict {
            return Err(fault);
        }
        if !self.has_warned(fault.kind, fault.line) {
            self.warnings.push(*fault);
        }
        Ok(())
    }

    /// Reports the races of loads that have proved to be no first looks.
    pub fn report_late_races(&mut self) -> Outcome {
        let mut races: Vec<_> =
            std::mem::take(&mut self.races.first_looks).refuted(self.program).collect();
        races.sort_by_key(|(hazard, _)| !hazard.is_error());
        races.retain(|_| !self.has_failed);
        (races.into_iter()).try_for_each(|(hazard, fault)| {
            if hazard.is_error() { Err(fault) } else { self.warn(fault) }
        })
    }

    /// Whether a further warning would be dropped, so that it need not be worded.
    pub fn has_warned(&self, kind: FaultKind, line: Option<u32>) -> bool {
        self.warnings.iter().any(|warning| (warning.kind, warning.line) == (kind, line))
    }

    /// The number of clusters on each axis of the grid.
    pub fn cluster_counts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.launch.grid[axis] / self.cluster[axis])
    }

    /// The bytes of registers and stack that one cluster needs before it makes any call.
    pub fn thread_state_per_cluster(&self) -> usize {
        let kernel = &self.program.functions[0];
        let per_thread = 8 * self.program.register_count + kernel.local_bytes + kernel.param_bytes;
        per_thread * 32 * self.warps_per_block * volume(self.cluster) as usize
    }
}
