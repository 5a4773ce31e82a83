//! Executes a launch.
//!
//! Clusters of blocks run one after another. More are started, up to what a GPU would hold at once,
//! only while those in progress wait for something. In a block, each warp runs until it finishes,
//! reaches a barrier or spins.

mod barrier;
mod cluster;
mod deadlock;
mod report;
mod scheduler;
mod validate;

use crate::error::{Error, FaultKind};
use crate::launch::{Launch, volume};
use crate::memory::{Memory, Purpose};
use crate::module::Kernel;
use crate::state::Grid;
use cluster::Cluster;
use scheduler::schedule;
use std::io::Write;

pub(crate) fn launch(
    kernel: &Kernel,
    launch: &Launch<'_>,
    memory: &mut Memory,
    printed: &mut dyn Write,
) -> Result<(), Error> {
    let cluster = launch.cluster_of(kernel);
    let mut grid = Grid::new(&kernel.program, launch, cluster, memory, printed)?;
    let resident = launch.resident_blocks(kernel) as usize / volume(grid.cluster) as usize;
    let mut clusters = Vec::new();
    let result = schedule(&mut grid, &mut clusters, resident);
    // As on a GPU, output that cannot be delivered does not fail the kernel.
    let _ = grid.printed.flush();
    let result = result.map_err(|fault| {
        // A read of unwritten memory is held back in case it proves to be a race. Anything else
        // that goes wrong in the meantime may well be its effect.
        let deferred = clusters.iter_mut().find_map(Cluster::take_deferred_uninit_read);
        grid.report(*deferred.filter(|_| fault.kind != FaultKind::Race).unwrap_or(fault))
    });
    grid.memory.free(grid.params_address, &Purpose::Params)?;
    if let Some(address) = grid.barrier_address {
        grid.memory.free(address, &Purpose::GridBarrier)?;
    }
    result
}
