//! Executes a launch.
//!
//! Clusters of blocks run one after another. More are started, up to what a GPU would hold at once,
//! only while those in progress wait for something. In a block, each warp runs until it finishes,
//! reaches a barrier or spins.

mod access;
mod barrier;
mod block;
mod bounds;
mod call;
mod cluster;
mod collective;
mod fault;
mod grid;
mod printf;
mod resolve;
mod special;
mod system;
mod turn;
mod unwritten;
mod warp;
mod window;

use crate::launch::volume;
use crate::memory::{Memory, Purpose};
use crate::{Error, FaultKind, Kernel, Launch};
use cluster::{Cluster, Pause};
use fault::Outcome;
use grid::Grid;
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;

/// The registers and stacks of all waiting threads may take this much of the host's memory.
const MAX_THREAD_STATE: usize = 4 << 30;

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
        let held_back = clusters.iter_mut().find_map(Cluster::take_unwritten_read);
        grid.report(*held_back.filter(|_| fault.kind != FaultKind::Race).unwrap_or(fault))
    });
    grid.memory.free(grid.params_address, &Purpose::Params)?;
    if let Some(address) = grid.barrier_address {
        grid.memory.free(address, &Purpose::GridBarrier)?;
    }
    result
}

/// Runs all clusters. `running` holds those in progress, also when this fails.
fn schedule(grid: &mut Grid<'_>, running: &mut Vec<Cluster>, resident: usize) -> Outcome {
    let mut unstarted = 0..(volume(grid.launch.grid) / volume(grid.cluster)) as u64;
    let (mut spare, mut watch) = (Vec::new(), Watch::default());
    loop {
        let before = (grid.changes, running.len(), unstarted.start);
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
                Pause::Finished => spare.push(running.remove(index)),
                pause => {
                    may_start &= !is_new || pause == Pause::Spinning;
                    index += 1;
                }
            }
        }
        if running.is_empty() {
            return Ok(());
        }
        let is_quiet = before == (grid.changes, running.len(), unstarted.start);
        if watch.sees_a_cycle(is_quiet, running) {
            return Err(running[0].deadlock(grid, unstarted.end - unstarted.start));
        }
    }
}

/// Proves a deadlock: no memory changes, and every thread comes back to a state that it was in.
/// A loop that counts its tries never does, and so is left to finish or to meet the step limit.
#[derive(Default)]
struct Watch {
    quiet_rounds: u64,
    state: u64,
}

impl Watch {
    fn sees_a_cycle(&mut self, is_quiet: bool, running: &[Cluster]) -> bool {
        self.quiet_rounds = if is_quiet { self.quiet_rounds + 1 } else { 0 };
        // Hashing is costly, so it is done for a few rounds after each power of two.
        let since =
            self.quiet_rounds - (1 << self.quiet_rounds.max(8).ilog2()).min(self.quiet_rounds);
        if self.quiet_rounds < 8 || since > 4 {
            return false;
        }
        let mut hasher = DefaultHasher::new();
        running.iter().for_each(|cluster| cluster.hash_state(&mut hasher));
        if since == 0 {
            self.state = hasher.finish();
        }
        since > 0 && self.state == hasher.finish()
    }
}
