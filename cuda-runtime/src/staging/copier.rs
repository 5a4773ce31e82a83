//! `memcpy` on several cores, because one core fills a staging buffer slower than the link empties
//! it.
//!
//! This module decides when a job of copies is shared and how it is cut into blocks, and `workers`
//! hands the blocks out. The helper threads start on first need, spin for a moment after a job in
//! case another follows, and then sleep.

use std::sync::{Mutex, OnceLock, TryLockError};
use std::thread;
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::cores::thread_count;
use super::host_copy::HostCopy;
use super::workers::{Job, Workers};

/// The fewest bytes that are worth a thread.
const MIN_BYTES_PER_THREAD: usize = 24 << 10;
/// Each thread gets about this many blocks, within the sizes below, so that all finish together.
const BLOCKS_PER_THREAD: usize = 3;
const MIN_BLOCK: usize = 16 << 10;
const MAX_BLOCK: usize = 128 << 10;
/// How long a helper spins after a job before it sleeps.
const SPIN_TIME: Duration = Duration::from_micros(500);
/// A job of this many bytes is worth waking the helpers for.
const WAKE_BYTES: usize = 512 << 10;
/// This many jobs in quick succession wake the helpers, however small they are.
const STREAK: u32 = 8;

/// Held by the caller whose job the helpers work on. Other callers copy by themselves meanwhile.
static JOB_LOCK: Mutex<JobHistory> = Mutex::new(JobHistory { last: None, streak: 0 });
static HELPERS: OnceLock<Helpers> = OnceLock::new();

struct Helpers {
    workers: Workers,
    threads: Vec<Thread>,
}

/// How closely jobs have been following each other.
struct JobHistory {
    last: Option<Instant>,
    streak: u32,
}

impl JobHistory {
    /// Waking a helper takes longer than a small job does, so it pays only in a run of them.
    fn wants_help(&mut self, bytes: usize) -> bool {
        let follows = self.last.is_some_and(|last| last.elapsed() < SPIN_TIME);
        self.streak = if follows { self.streak.saturating_add(1) } else { 0 };
        if bytes >= WAKE_BYTES {
            self.streak = STREAK;
        }
        self.streak >= STREAK
    }
}

/// Runs the copies. The caller first does `meanwhile`, while the helpers start on them.
///
/// # Safety
///
/// As for `HostCopy::run`, for each copy. No two of them write the same byte.
pub(crate) unsafe fn run_copies<T>(copies: &[HostCopy], meanwhile: impl FnOnce() -> T) -> T {
    let bytes: usize = copies.iter().map(|copy| copy.bytes).sum();
    let mut job_lock = (bytes >= 2 * MIN_BYTES_PER_THREAD)
        .then(|| match JOB_LOCK.try_lock() {
            Ok(job_lock) => Some(job_lock),
            Err(TryLockError::Poisoned(job_lock)) => Some(job_lock.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        })
        .flatten();
    let result = if job_lock.as_mut().is_some_and(|history| history.wants_help(bytes)) {
        let Helpers { workers, threads } = HELPERS.get_or_init(spawn_helpers);
        let helpers = threads.len().min(bytes / MIN_BYTES_PER_THREAD - 1);
        let block = (bytes / ((helpers + 1) * BLOCKS_PER_THREAD))
            .clamp(MIN_BLOCK, MAX_BLOCK)
            .next_multiple_of(4096);
        let blocks = copies.iter().map(|it| it.bytes.div_ceil(it.round_up(block))).sum();
        // SAFETY: each block is one thread's alone, and the caller vouches for its bytes.
        let work = |index| cut(copies, block, index).into_iter().for_each(|it| unsafe { it.run() });
        // SAFETY: this call holds `JOB_LOCK`, and different blocks write different bytes.
        unsafe {
            workers.run(&Job { blocks, work: &work, helpers }, |it| threads[it].unpark(), meanwhile)
        }
    } else {
        let result = meanwhile();
        // SAFETY: the caller vouches for each.
        copies.iter().for_each(|copy| unsafe { copy.run() });
        result
    };
    if let Some(history) = &mut job_lock {
        history.last = Some(Instant::now());
    }
    result
}

/// The block with this index, where each copy is cut into blocks of about `block` bytes and the
/// blocks of all copies are numbered in one sequence.
fn cut(copies: &[HostCopy], block: usize, mut index: usize) -> Option<HostCopy> {
    for copy in copies {
        let block = copy.round_up(block);
        if index * block < copy.bytes {
            return Some(copy.part(index * block, block.min(copy.bytes - index * block)));
        }
        index -= copy.bytes.div_ceil(block);
    }
    None
}

/// If a thread cannot be started, the jobs make do with fewer.
fn spawn_helpers() -> Helpers {
    let start =
        |index| thread::Builder::new().name("cuda-staging".into()).spawn(move || help(index)).ok();
    let threads: Vec<_> =
        (0..thread_count() - 1).map_while(start).map(|handle| handle.thread().clone()).collect();
    Helpers { workers: Workers::new(threads.len()), threads }
}

fn help(index: usize) {
    let Helpers { workers, threads } = HELPERS.wait();
    loop {
        let idle_since = Instant::now();
        workers.help(index, |other| threads[other].unpark(), || idle_since.elapsed() > SPIN_TIME);
    }
}
