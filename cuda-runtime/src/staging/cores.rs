//! The host's cores, as far as they decide how a large copy is best done.

use std::sync::OnceLock;
use std::thread;

/// The most threads on a job, its caller included. More would only compete for memory.
pub(super) const MAX_THREADS: usize = 14;
/// Up to this many threads are the limit of a transfer. With more, the limit is the host's memory.
/// The bound is an estimate between four threads and eight.
const FEW_THREADS: usize = 7;

#[derive(Clone, Copy, Debug)]
pub(super) struct Cores {
    /// How many threads a large job gets.
    pub threads: usize,
    /// Whether a core can hand a line to a cache that all cores share with the device, as a Xeon can
    /// since Sapphire Rapids.
    pub can_demote: bool,
}

impl Cores {
    pub fn get() -> Self {
        static CORES: OnceLock<Cores> = OnceLock::new();
        *CORES.get_or_init(|| Self {
            threads: thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS),
            can_demote: has_cldemote(),
        })
    }

    pub fn are_few(self) -> bool {
        self.threads <= FEW_THREADS
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unused_unsafe, reason = "newer versions of Rust make these functions safe")]
fn has_cldemote() -> bool {
    use std::arch::x86_64::{__cpuid, __cpuid_count};
    // SAFETY: every x86-64 processor has `cpuid`.
    unsafe { __cpuid(0).eax >= 7 && __cpuid_count(7, 0).ecx & (1 << 25) != 0 }
}

#[cfg(not(target_arch = "x86_64"))]
fn has_cldemote() -> bool {
    false
}
