/// A loop with strong accesses rests after this many iterations, even if it seems to be working.
const QUANTUM: u32 = 1024;

/// Why lanes gave up their turn though they could run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Yield {
    None,
    /// An iteration of their loop saw just what the one before saw, and changed nothing.
    Spinning,
    Preempted,
}

/// Tells a loop that waits for another thread from one that works.
#[derive(Default)]
pub(crate) struct SpinDetector {
    /// A digest of the strong accesses since the last back edge, or 0.
    digest: u64,
    /// The previous such digest, and the grid's count of changes at the time.
    previous: (u64, u64),
    /// The back edges taken since the first strong access after the warp last rested.
    iterations: u32,
}

impl SpinDetector {
    #[inline]
    pub fn note(&mut self, value: u64) {
        self.digest = (self.digest.rotate_left(17) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    }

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
