//! Runs a launch from start to finish.
//!
//! Scheduling is cooperative and deterministic, on three levels:
//!
//! | Level | Chooses | In |
//! |---|---|---|
//! | The grid | Which cluster runs, and when another starts. | `scheduler` |
//! | A cluster | Which warp runs, round-robin. | `cluster` |
//! | A warp | Which of its lanes run. | `interpret` |
//!
//! A launch without clusters is run as clusters of one block. Between warps, `barrier` completes
//! the barriers of a block. `deadlock` explains a launch that cannot go on, and `report` turns a
//! fault into the caller's error. `validate` checks the launch before any of this.

mod barrier;
mod cluster;
mod deadlock;
mod exits;
mod report;
mod scheduler;
mod validate;

use crate::count::LineCounts;
use crate::error::{Error, FaultKind, Report};
use crate::fault::Fault;
use crate::launch::{Launch, volume};
use crate::memory::{Memory, Purpose};
use crate::module::Kernel;
use crate::state::Grid;
use cluster::Cluster;
use scheduler::schedule;
use std::io::Write;

/// Runs a validated launch to its end, or to the first failed check.
pub(crate) fn launch(
    kernel: &Kernel,
    launch: &Launch<'_>,
    memory: &mut Memory,
    printed: &mut dyn Write,
    warnings: &mut Vec<Report>,
) -> Result<Option<LineCounts>, Error> {
    let cluster = launch.cluster_of(kernel);
    let mut grid = Grid::new(&kernel.program, &kernel.variables, launch, cluster, memory, printed)?;
    let resident = launch.resident_blocks(kernel) as usize / volume(grid.cluster) as usize;
    let mut clusters = Vec::new();
    let result =
        schedule(&mut grid, &mut clusters, resident).and_then(|()| grid.report_late_races());
    let result =
        result.and_then(|()| grid.deferred_use.take_if(|_| !grid.has_failed).map_or(Ok(()), Err));
    grid.memory.forget_origins();
    // As on a GPU, output that cannot be delivered does not fail the kernel.
    let _ = grid.printed.flush();
    // On a GPU nothing would have happened after an overflow.
    let overflow = grid.overflow.take().map(|overflow| overflow.into_fault(grid.program));
    let result = match overflow.or_else(|| cause(result.err()?, &mut grid, &mut clusters)) {
        Some(fault) => Err(Error::Fault(Box::new(grid.report(*fault)))),
        None => Ok(grid.line_counts()),
    };
    warnings.extend(std::mem::take(&mut grid.warnings).into_iter().map(|it| grid.report(it)));
    grid.memory.free(grid.params_address, &Purpose::Params)?;
    if let Some(address) = grid.barrier_address {
        grid.memory.free(address, &Purpose::GridBarrier)?;
    }
    result
}

/// What to report for the fault that ended a launch.
fn cause(fault: Box<Fault>, grid: &mut Grid<'_>, clusters: &mut [Cluster]) -> Option<Box<Fault>> {
    use FaultKind::{Barrier, Null, OutOfBounds, Race, ReadOnly};
    match fault.kind {
        // The kernel's own checks have let this access through, which nothing may hide.
        OutOfBounds | Null | ReadOnly if grid.launch.is_checked => Some(fault),
        // The threads that have failed a check are missing, or left the others with wrong masks.
        Barrier if grid.has_failed => None,
        _ if fault.kind == Race || grid.has_failed => Some(fault),
        // A read of uninitialized memory is deferred in case it proves to be a race. Any other
        // fault in the meantime may well be its effect, so the read is reported in that fault's
        // place.
        _ => (clusters.iter_mut().find_map(Cluster::take_deferred_uninit_read))
            .or(grid.deferred_use.take())
            .or(Some(fault)),
    }
}
