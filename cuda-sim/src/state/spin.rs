//! Detects spin loops, so that a waiting thread yields to the thread that it waits for.
//!
//! Scheduling is cooperative, so a loop that polls a flag would otherwise run for ever. A correct
//! wait needs an atomic or volatile access, and often has a fence or a sleep. The interpreter
//! hashes those events, with their addresses and values, over each iteration of a loop. If two
//! iterations have the same hash and no memory changed in between, the loop is spinning. A loop
//! without such events never yields.

/// A loop that may be waiting yields after this many iterations, even if it seems to make progress.
const QUANTUM: u32 = 1024;

/// Why lanes that could still run gave up control. Of several reasons, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Yield {
    /// They did not yield.
    None,
    /// An iteration of their loop saw the same values as the one before, and changed no memory.
    Spinning,
    /// Their loop used up its [`QUANTUM`].
    Preempted,
}

/// Watches the loops of one warp.
#[derive(Default)]
pub(crate) struct SpinDetector {
    /// A hash of the events since the last backward branch, or 0 if there were none.
    digest: u64,
    /// The last nonzero digest, and the grid's `memory_version` at that time.
    previous: (u64, u64),
    /// The backward branches since the first event after the warp last yielded.
    iterations: u32,
}

impl SpinDetector {
    /// Adds an event to the digest of the current iteration.
    #[inline]
    pub fn note(&mut self, value: u64) {
        self.digest = (self.digest.rotate_left(17) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    }

    /// Called at a backward branch. Returns whether the lanes should yield.
    #[inline]
    pub fn end_iteration(&mut self, memory_version: u64) -> Yield {
        if self.digest == 0 && self.iterations == 0 {
            return Yield::None;
        }
        let seen = (std::mem::take(&mut self.digest), memory_version);
        let is_repeat = seen.0 != 0 && std::mem::replace(&mut self.previous, seen) == seen;
        self.iterations += 1;
        if !is_repeat && self.iterations < QUANTUM {
            return Yield::None;
        }
        self.iterations = 0;
        if is_repeat { Yield::Spinning } else { Yield::Preempted }
    }
}
