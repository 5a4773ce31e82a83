//! What all threads of a launch share.

use crate::bounds::{GlobalBounds, Region};
use crate::error::Error;
use crate::lanes::Row;
use crate::launch::{Launch, volume};
use crate::memory::{Memory, Purpose};
use crate::program::Program;
use crate::race::{EpochLayout, ShadowMemory};
use std::io::Write;

pub(crate) struct Grid<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch<'a>,
    pub memory: &'a mut Memory,
    pub printed: &'a mut dyn Write,
    pub cluster: [u32; 3],
    pub has_clusters: bool,
    pub warps_per_block: usize,
    /// The `threadIdx` of each warp of a block.
    pub thread_indices: Vec<[Row; 3]>,
    pub params: Vec<u8>,
    pub params_address: u64,
    pub barrier_address: Option<u64>,
    pub bounds: GlobalBounds<'a>,
    /// For each site, where its last access went, which is very likely where the next one goes.
    pub regions: Vec<Region>,
    /// By allocation.
    pub shadows: Vec<ShadowMemory>,
    pub epoch_layout: EpochLayout,
    /// The operations run so far, and how many that was when a block last finished.
    pub steps: u64,
    pub steps_at_progress: u64,
    /// Grows whenever global or shared memory takes a new value.
    pub memory_version: u64,
}

/// The position of the `index`th item in a box of these sizes, with x varying fastest.
pub(crate) fn coordinates(index: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = sizes.map(u64::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

impl<'a> Grid<'a> {
    pub fn new(
        program: &'a Program,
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
        let threads = volume(launch.grid) as u64 * 32 * warps_per_block as u64;
        Ok(Grid {
            program,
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
            bounds,
            regions: vec![Region::NONE; program.sites.len()],
            shadows: Vec::new(),
            epoch_layout: EpochLayout::new(threads, program.sites.len()),
            steps: 0,
            steps_at_progress: 0,
            memory_version: 0,
        })
    }

    pub fn cluster_counts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.launch.grid[axis] / self.cluster[axis])
    }

    pub fn thread_state_per_cluster(&self) -> usize {
        let kernel = &self.program.functions[0];
        let per_thread = 8 * self.program.register_count + kernel.local_bytes + kernel.param_bytes;
        per_thread * 32 * self.warps_per_block * volume(self.cluster) as usize
    }
}
