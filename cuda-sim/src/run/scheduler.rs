use super::cluster::{Cluster, ClusterStatus};
use super::deadlock::{self, CycleDetector};
use crate::error::FaultKind;
use crate::fault::{self, Outcome};
use crate::launch::volume;
use crate::state::Grid;

/// The registers and stacks of all waiting threads may take this much of the host's memory.
const MAX_THREAD_STATE: usize = 4 << 30;

/// Runs all clusters. `running` holds those in progress, also when this fails.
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
        let is_idle = before == (grid.memory_version, running.len(), unstarted.start);
        if cycle_detector.finds_cycle(is_idle, running.iter().flat_map(Cluster::warps)) {
            let unstarted_blocks = (unstarted.end - unstarted.start) * volume(grid.cluster) as u64;
            return Err(deadlock::in_spin_loop(grid.program, running[0].warps(), unstarted_blocks));
        }
    }
}
