//! The state of one warp, and how its lanes diverge and reconverge.
//!
//! The live lanes are divided into [`LaneGroup`]s, each with one program counter. Apart from the
//! group that is running, each is in one of three lists:
//!
//! - *ready*: it can run.
//! - *yielded*: it gave up control in a loop, and is ready again when the warp is next scheduled.
//! - *parked*: it waits for other threads at a barrier or a warp collective.
//!
//! A divergent branch splits a group. The group with the deepest call and then the lowest program
//! counter runs first, and groups merge when they reach the same point. The decoder orders the
//! operations so that this rule reconverges the lanes after each branch and loop.

use super::spin::SpinDetector;
use super::stack::Stack;
use super::undefined::UndefinedRegisters;
use crate::count::WarpHistory;
use crate::lanes::{Lanes, Row, assign};
use crate::program::{Program, Register, Source};
use crate::race::{BlockClocks, HeldLock, RecentLooks, Snapshot};
use std::cmp::Reverse;
use std::hash::{Hash, Hasher};

/// Lanes of a warp that run together.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct LaneGroup {
    pub pc: u32,
    /// How many calls are in progress.
    pub depth: u32,
    pub lanes: Lanes,
}

impl LaneGroup {
    /// The same lanes at the next operation.
    pub fn advanced(self) -> LaneGroup {
        LaneGroup { pc: self.pc + 1, ..self }
    }

    /// Lanes in a call, or further behind, run first, so that they catch up with the rest.
    fn priority(&self) -> (u32, Reverse<u32>) {
        (self.depth, Reverse(self.pc))
    }
}

#[derive(Default)]
pub(crate) struct Warp {
    /// The warp's index in its block.
    pub index: usize,
    pub registers: Vec<Row>,
    pub undefined: UndefinedRegisters,
    /// One for each lane, or none if the kernel has no calls and no local memory.
    pub stacks: Vec<Stack>,
    /// The lanes that exist. The last warp of a block may have fewer than 32.
    pub lanes: Lanes,
    /// The lanes that have not exited.
    pub live: Lanes,
    /// Sorted by priority, with the next to run last.
    pub ready: Vec<LaneGroup>,
    pub yielded: Vec<LaneGroup>,
    pub parked: Vec<LaneGroup>,
    pub spin_detector: SpinDetector,
    /// Whether the warp has been counted at the block barrier where it is parked.
    pub has_arrived: bool,
    /// The lanes that have arrived at the cluster's barrier in its current phase.
    pub at_cluster_barrier: Lanes,
    /// What the threads released at the last phase of that barrier to complete, if one has.
    pub cluster_barrier_clock: Option<Snapshot>,
    pub recent_looks: RecentLooks,
    pub held_lock: Option<HeldLock>,
    /// For each lane, 1 + the program counter of its last operation that counts as work since the
    /// last barrier of the whole block, or 0. Work is a guarded operation in an unchecked kernel's body,
    /// or an access with `shows_work`. `run/barrier.rs` uses it to tell a thread that returned
    /// early from one that skipped a barrier.
    pub last_work: Row,
    /// In a launch that is counted, from its first instruction on.
    pub history: Option<Box<WarpHistory>>,
}

impl Warp {
    pub fn new(program: &Program, index: usize, block_threads: usize) -> Warp {
        let kernel = &program.functions[0];
        let needs_stack =
            program.functions.len() > 1 || kernel.local_bytes + kernel.param_bytes > 0;
        Warp {
            index,
            registers: vec![[0; 32]; program.register_count],
            stacks: std::iter::repeat_with(Stack::default)
                .take(if needs_stack { 32 } else { 0 })
                .collect(),
            lanes: Lanes::MAX >> (32 * (index + 1)).saturating_sub(block_threads),
            ..Warp::default()
        }
    }

    /// Puts a new or a finished warp at the start of the kernel. Like a GPU, it leaves registers
    /// and local memory as they are.
    pub fn start(&mut self, program: &Program) {
        let kernel = &program.functions[0];
        for stack in &mut self.stacks {
            stack.restart(kernel.local_bytes + kernel.param_bytes);
        }
        (self.live, self.at_cluster_barrier) = (self.lanes, 0);
        (self.spin_detector, self.last_work) = Default::default();
        self.undefined.clear();
        self.undefined.unassign(&kernel.unassigned, self.lanes);
        (self.cluster_barrier_clock, self.held_lock, self.history) = Default::default();
        self.recent_looks.clear();
        self.ready.push(LaneGroup { pc: kernel.entry, depth: 0, lanes: self.lanes });
    }

    #[inline]
    pub fn row<'a>(&'a self, program: &'a Program, source: Source) -> &'a Row {
        match source {
            Source::Register(register) => &self.registers[register as usize],
            Source::Constant(constant) => &program.constants[constant as usize],
        }
    }

    #[inline]
    pub fn note_work(&mut self, pc: u32, lanes: Lanes) {
        assign(&mut self.last_work, lanes, |_| u64::from(pc) + 1);
    }

    /// Adds a group to the ready list, and merges it with any group at the same point.
    pub fn make_ready(&mut self, group: LaneGroup) {
        match self.ready.binary_search_by_key(&group.priority(), LaneGroup::priority) {
            _ if group.lanes == 0 => {}
            Ok(index) => self.ready[index].lanes |= group.lanes,
            Err(index) => self.ready.insert(index, group),
        }
    }

    /// The program counter at which a running group at this depth must stop, to merge with the next
    /// ready group or to let it catch up.
    pub fn reconvergence_pc(&self, depth: u32) -> u32 {
        self.ready.last().filter(|next| next.depth == depth).map_or(u32::MAX, |next| next.pc)
    }

    /// Makes the yielded groups ready, and returns whether any group can run.
    pub fn wake(&mut self) -> bool {
        while let Some(group) = self.yielded.pop() {
            self.make_ready(group);
        }
        !self.ready.is_empty()
    }

    /// Lets parked lanes go on to their next operation.
    pub fn unpark(&mut self, lanes: Lanes) {
        for index in 0..self.parked.len() {
            let group = self.parked[index];
            self.parked[index].lanes &= !lanes;
            self.make_ready(LaneGroup { lanes: group.lanes & lanes, ..group.advanced() });
        }
        self.parked.retain(|group| group.lanes != 0);
    }

    /// Lets lanes go on that wait for a phase of the cluster's barrier which has completed.
    pub fn leave_cluster_barrier(&mut self, lanes: Lanes, clocks: &mut BlockClocks) {
        if lanes != 0 {
            self.cluster_barrier_clock.iter().for_each(|clock| clocks.acquire(self.index, clock));
            self.unpark(lanes);
        }
    }

    /// Hashes the warp's position, registers and stacks, for the detection of deadlocks.
    /// `skipped` are registers to leave out, in ascending order.
    pub fn hash_state(&self, skipped: &[Register], hasher: &mut impl Hasher) {
        (&self.ready, &self.yielded, &self.parked, &self.stacks).hash(hasher);
        let mut start = 0;
        for end in skipped.iter().map(|&it| it as usize).chain([self.registers.len()]) {
            self.registers[start..end].as_flattened().hash(hasher);
            start = end + 1;
        }
    }
}
