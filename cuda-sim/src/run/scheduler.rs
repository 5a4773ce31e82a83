//! Decides which clusters of the grid run.
//!
//! Normally each cluster runs to its end before the next starts, and reuses its memory. A cluster
//! that yields stays in progress, and further clusters start, up to the number that a GPU holds at
//! once. Blocks that wait for each other therefore finish here if they would fit on a GPU together,
//! and deadlock if not.
//!
//! A *round* runs each cluster in progress once, and then starts new ones. It stops starting them
//! when a new cluster is preempted, since that cluster may only be slow and not waiting.

use super::cluster::{Cluster, ClusterStatus};
use super::deadlock::{self, CycleDetector};
use crate::error::FaultKind;
use crate::fault::{self, Outcome};
use crate::launch::volume;
use crate::state::Grid;

/// The most host memory that the registers and stacks of all threads in progress may take.
const MAX_THREAD_STATE: usize = 4 << 30;

/// Runs all clusters, at most `resident` at a time. `running` holds those in progress, so that the
/// caller can inspect them after a fault.
pub(super) fn schedule(
    grid: &mut Grid<'_>,
    running: &mut Vec<Cluster>,
    resident: usize,
) -> Outcome {
    let mut unstarted = 0..(volume(grid.launch.grid) / volume(grid.cluster)) as u64;
    let (mut spare, mut cycle_detector) = (Vec::new(), CycleDetector::default());
    loop {
        let before = (grid.memory_version, running.len(), unstarted.start);
        let (mut index, mut may_start) = (0, true);
        loop {
            let is_new = index == running.len();
            if is_new {
                let Some(number) =
                    (may_start && index < resident).then(|| unstarted.next()).flatten()
                else {
                    break;
                };
                running.push(spare.pop().unwrap_or_else(|| Cluster::new(grid)));
                if running.len() * grid.thread_state_per_cluster() > MAX_THREAD_STATE {
                    let message = format!(
                        "the threads in progress need over {MAX_THREAD_STATE} bytes of registers and stack"
                    );
                    return Err(fault::new(FaultKind::StackOverflow, 0, None, message)
                        .note("help: launch fewer threads"));
                }
                running[index].start(grid, number);
            }
            match running[index].run(grid)? {
                ClusterStatus::Finished => spare.push(running.remove(index)),
                status => {
                    may_start &= !is_new || status == ClusterStatus::Spinning;
                    index += 1;
                }
            }
        }
        if running.is_empty() {
            return Ok(());
        }
        // After a failed check, a loop that spins is on its way to its next look at the status.
        let is_idle =
            !grid.has_failed && before == (grid.memory_version, running.len(), unstarted.start);
        let skipped = if grid.launch.is_checked { &grid.program.poll_counters[..] } else { &[] };
        if cycle_detector.finds_cycle(is_idle, skipped, running.iter().flat_map(Cluster::warps)) {
            let unstarted_blocks = (unstarted.end - unstarted.start) * volume(grid.cluster) as u64;
            return Err(deadlock::in_spin_loop(grid.program, running[0].warps(), unstarted_blocks));
        }
    }
}
