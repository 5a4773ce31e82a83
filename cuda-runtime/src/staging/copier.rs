//! `memcpy` on several cores, because one core fills a lane slower than the link empties it.
//!
//! This decides when a copy is shared and how it is cut, and `workers` shares it. The helpers start
//! on first need, spin for a moment after a job in case another follows, and then sleep.

use std::sync::{Mutex, OnceLock, TryLockError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::stretch::Stretch;
use super::workers::{Job, Workers};

/// The most threads on a job, its caller included. More would only compete for memory.
const THREADS: usize = 14;
/// The fewest bytes that are worth a thread.
const SHARE: usize = 24 << 10;
/// Each thread gets about this many blocks, of the bytes below, so that all end together.
const BLOCKS_EACH: usize = 3;
const MIN_BLOCK: usize = 16 << 10;
const MAX_BLOCK: usize = 128 << 10;
/// How long a helper spins after a job before it sleeps.
const LINGER: Duration = Duration::from_micros(500);
/// A job of this many bytes is worth waking the helpers for.
const WAKE_BYTES: usize = 512 << 10;
/// This many jobs in quick succession wake the helpers, however small they are.
const STREAK: u32 = 8;

/// Held by the caller whose job it is.
static TURN: Mutex<Pace> = Mutex::new(Pace { last: None, streak: 0 });
static HELPERS: OnceLock<Helpers> = OnceLock::new();

struct Helpers {
    workers: Workers,
    threads: Vec<Thread>,
}

/// How closely jobs have been following each other.
struct Pace {
    last: Option<Instant>,
    streak: u32,
}

impl Pace {
    /// Waking a helper takes longer than a small job does, so it pays only in a run of them.
    fn wants_help(&mut self, bytes: usize) -> bool {
        let follows = self.last.is_some_and(|last| last.elapsed() < LINGER);
        self.streak = if follows { self.streak.saturating_add(1) } else { 0 };
        if bytes >= WAKE_BYTES {
            self.streak = STREAK;
        }
        self.streak >= STREAK
    }
}

/// Fills the stretches. The caller first does `meanwhile`, while the helpers start on them.
///
/// # Safety
///
/// As for `Stretch::fill`, for each of them. No two of them write the same byte.
pub(super) unsafe fn fill<T>(stretches: &[Stretch], meanwhile: impl FnOnce() -> T) -> T {
    let bytes: usize = stretches.iter().map(|stretch| stretch.bytes).sum();
    let mut turn = (bytes >= 2 * SHARE)
        .then(|| match TURN.try_lock() {
            Ok(turn) => Some(turn),
            Err(TryLockError::Poisoned(turn)) => Some(turn.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        })
        .flatten();
    let result = if turn.as_mut().is_some_and(|pace| pace.wants_help(bytes)) {
        let Helpers { workers, threads } = HELPERS.get_or_init(hire);
        let helpers = threads.len().min(bytes / SHARE - 1);
        let block = (bytes / ((helpers + 1) * BLOCKS_EACH))
            .clamp(MIN_BLOCK, MAX_BLOCK)
            .next_multiple_of(4096);
        let blocks = stretches.iter().map(|it| it.bytes.div_ceil(it.round_up(block))).sum();
        // SAFETY: each block is one thread's alone, and the caller vouches for its bytes.
        let work =
            |index| cut(stretches, block, index).into_iter().for_each(|it| unsafe { it.fill() });
        // SAFETY: this call has the turn, and different blocks write different bytes.
        unsafe {
            workers.run(&Job { blocks, work: &work, helpers }, |it| threads[it].unpark(), meanwhile)
        }
    } else {
        let result = meanwhile();
        // SAFETY: the caller vouches for each.
        stretches.iter().for_each(|stretch| unsafe { stretch.fill() });
        result
    };
    if let Some(pace) = &mut turn {
        pace.last = Some(Instant::now());
    }
    result
}

/// The block with this number, where each stretch is cut into blocks of about `block` bytes and the
/// blocks are numbered straight through.
fn cut(stretches: &[Stretch], block: usize, mut index: usize) -> Option<Stretch> {
    for stretch in stretches {
        let block = stretch.round_up(block);
        if index * block < stretch.bytes {
            return Some(stretch.part(index * block, block.min(stretch.bytes - index * block)));
        }
        index -= stretch.bytes.div_ceil(block);
    }
    None
}

/// How many threads a large job gets.
pub(super) fn threads() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| thread::available_parallelism().map_or(1, usize::from).min(THREADS))
}

/// A helper that cannot be started is done without.
fn hire() -> Helpers {
    let start =
        |index| thread::Builder::new().name("cuda-staging".into()).spawn(move || help(index)).ok();
    let threads: Vec<_> =
        (0..threads() - 1).map_while(start).map(|handle| handle.thread().clone()).collect();
    Helpers { workers: Workers::new(threads.len()), threads }
}

fn help(index: usize) {
    let Helpers { workers, threads } = HELPERS.wait();
    loop {
        let idle_since = Instant::now();
        workers.help(index, |other| threads[other].unpark(), || idle_since.elapsed() > LINGER);
    }
}
