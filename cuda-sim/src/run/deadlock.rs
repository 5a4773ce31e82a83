//! Detects and reports launches that cannot finish.
//!
//! There are two kinds. If every live thread of a cluster is parked, a barrier or a collective
//! lacks some of its threads. If threads still run but only spin, [`CycleDetector`] shows that they
//! will do so for ever.

use crate::error::FaultKind;
use crate::fault::{self, Fault};
use crate::lanes::first;
use crate::program::{Kind, Program, Register};
use crate::state::{Block, LaneGroup, Warp};
use std::hash::{DefaultHasher, Hasher};

/// The first thread and the program counter of each group in one list of each warp.
fn positions<'a>(
    warps: impl Iterator<Item = (&'a Block, &'a Warp)>,
    groups: fn(&Warp) -> &Vec<LaneGroup>,
) -> impl Iterator<Item = (u64, usize)> {
    warps.flat_map(move |(block, warp)| {
        let position = |group: &LaneGroup| {
            (block.clocks.thread(warp.index, first(group.lanes)), group.pc as usize)
        };
        groups(warp).iter().map(position)
    })
}

/// The fault for a cluster in which every live thread is parked, and none can be released.
pub(super) fn at_barrier<'a>(
    program: &Program,
    warps: impl Iterator<Item = (&'a Block, &'a Warp)> + Clone,
) -> Box<Fault> {
    let ops = &program.ops;
    let (thread, pc) = positions(warps.clone(), |warp| &warp.parked).next().unwrap_or_default();
    let name = |pc: usize| match ops[pc].kind {
        Kind::Collective(_) => "a warp operation",
        _ => "a barrier",
    };
    let message = format!("deadlock at {} that not all of its threads can reach", name(pc));
    let mut fault = fault::new(FaultKind::Barrier, thread, ops[pc].line, message);
    if let Some((other, other_pc)) =
        positions(warps.clone(), |warp| &warp.parked).find(|position| position.1 != pc)
    {
        fault = fault.with_other(
            format!("another thread waits for {}", name(other_pc)),
            other,
            ops[other_pc].line,
        );
    }
    fault.note("help: make every thread that its mask or its count names arrive there")
}

/// The fault for a cluster whose threads spin on memory that nothing will change.
pub(super) fn in_spin_loop<'a>(
    program: &Program,
    warps: impl Iterator<Item = (&'a Block, &'a Warp)> + Clone,
    unstarted_blocks: u64,
) -> Box<Fault> {
    let ops = &program.ops;
    let mut spinning = positions(warps.clone(), |warp| &warp.yielded)
        .chain(positions(warps.clone(), |warp| &warp.ready));
    let (thread, pc) = spinning.next().unwrap_or_default();
    let message = "deadlock: a loop waits for memory that no running thread will change".to_owned();
    let mut fault = fault::new(FaultKind::Deadlock, thread, ops[pc].line, message);
    if let Some((other, pc)) = positions(warps.clone(), |warp| &warp.parked).next() {
        fault = fault.with_other("meanwhile another thread waits", other, ops[pc].line);
    }
    fault.note(match unstarted_blocks {
        0 => {
            "help: check that each lock is released and each flag is set, on every path".to_owned()
        }
        blocks => {
            format!("help: {blocks} more blocks start only when others finish; launch fewer")
        }
    })
}

/// Detects that the launch has returned to an earlier state: no memory has changed, and every warp
/// has the position, registers and stacks that it had before. A loop that counts its tries never
/// repeats a state, so it is left to finish or to reach the step limit.
#[derive(Default)]
pub(super) struct CycleDetector {
    /// How many rounds of the scheduler in a row have been idle.
    idle_rounds: u64,
    /// The hash of all warps when `idle_rounds` was last a power of two.
    state_hash: u64,
}

impl CycleDetector {
    /// Called after each round. A round is idle if no memory changed and no cluster started or
    /// ended. The `skipped` registers do not count as state.
    pub fn finds_cycle<'a>(
        &mut self,
        is_idle: bool,
        skipped: &[Register],
        warps: impl Iterator<Item = (&'a Block, &'a Warp)>,
    ) -> bool {
        self.idle_rounds = if is_idle { self.idle_rounds + 1 } else { 0 };
        // Hashing is costly. So the state is saved at each power of two from 8 on, and compared in
        // only the next four rounds.
        let since = self.idle_rounds - (1 << self.idle_rounds.max(8).ilog2()).min(self.idle_rounds);
        if self.idle_rounds < 8 || since > 4 {
            return false;
        }
        let mut hasher = DefaultHasher::new();
        warps.for_each(|(_, warp)| warp.hash_state(skipped, &mut hasher));
        if since == 0 {
            self.state_hash = hasher.finish();
        }
        since > 0 && self.state_hash == hasher.finish()
    }
}
