//! How many cores share a large host copy.

use std::sync::OnceLock;
use std::thread;

/// The most threads on a job, its caller included. More would only compete for memory.
const MAX_THREADS: usize = 14;

/// How many threads a large job gets.
pub(super) fn thread_count() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS))
}
