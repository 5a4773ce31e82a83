//! `memcpy` on several cores, because one core fills a lane slower than the link empties it.
//!
//! One job runs at a time, and its caller works on it too. Helpers claim its blocks one by one, so
//! a helper that is asleep or has lost its core holds up at most the block that it has. They start
//! on first need, spin for a moment after a job in case another follows, and then sleep.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, OnceLock, TryLockError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::stretch::Stretch;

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

/// Keeps a value off the cache lines of its neighbours.
#[repr(align(128))]
struct Apart<T>(T);

/// Stretches, each cut into blocks of one size. The blocks are numbered straight through.
struct Job<'a> {
    stretches: &'a [Stretch],
    block: usize,
    blocks: usize,
}

/// The current job, on its caller's stack. It may be read only while holding one of its blocks.
static JOB: AtomicPtr<Job<'static>> = AtomicPtr::new(std::ptr::null_mut());
/// The blocks that nobody has claimed. Storing it publishes `JOB`.
static UNCLAIMED: Apart<AtomicUsize> = Apart(AtomicUsize::new(0));
static UNFINISHED: Apart<AtomicUsize> = Apart(AtomicUsize::new(0));
/// How many helpers the latest job has work for. The others go to sleep.
static WANTED: Apart<AtomicUsize> = Apart(AtomicUsize::new(0));
/// Held by the caller whose job it is.
static TURN: Mutex<Pace> = Mutex::new(Pace { last: None, streak: 0 });
static HELPERS: OnceLock<Vec<Helper>> = OnceLock::new();

struct Helper {
    thread: Thread,
    asleep: AtomicBool,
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
        let helpers = HELPERS.get_or_init(hire).len().min(bytes / SHARE - 1);
        let block = (bytes / ((helpers + 1) * BLOCKS_EACH))
            .clamp(MIN_BLOCK, MAX_BLOCK)
            .next_multiple_of(4096);
        let job = Job {
            stretches,
            block,
            blocks: stretches.iter().map(|stretch| stretch.bytes.div_ceil(block)).sum(),
        };
        JOB.store(std::ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        UNFINISHED.0.store(job.blocks, Relaxed);
        if WANTED.0.load(Relaxed) != helpers {
            WANTED.0.store(helpers, SeqCst);
        }
        let _finish = Finish;
        UNCLAIMED.0.store(job.blocks, SeqCst);
        wake(0);
        meanwhile()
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

/// Sees the current job to its end, even if `meanwhile` panics.
struct Finish;

impl Drop for Finish {
    fn drop(&mut self) {
        work();
        spin_until(|| UNFINISHED.0.load(Acquire) == 0);
    }
}

/// Does blocks of the current job until none is unclaimed.
fn work() {
    while let Ok(left) = UNCLAIMED.0.fetch_update(Acquire, Relaxed, |left| left.checked_sub(1)) {
        // SAFETY: the job's caller waits until this block is finished.
        let &Job { stretches, block, blocks } = unsafe { &*JOB.load(Relaxed) };
        let mut offset = (blocks - left) * block;
        for stretch in stretches {
            if offset < stretch.bytes {
                // SAFETY: the block is this thread's alone, and the job's caller vouches for it.
                unsafe { stretch.part(offset, block.min(stretch.bytes - offset)).fill() };
                break;
            }
            offset -= stretch.bytes.next_multiple_of(block);
        }
        UNFINISHED.0.fetch_sub(1, Release);
    }
}

/// Spins, but lets others have the core now and then.
fn spin_until(mut done: impl FnMut() -> bool) {
    let mut spins = 0u32;
    while !done() {
        spins = spins.wrapping_add(1);
        if spins.is_multiple_of(128) { thread::yield_now() } else { std::hint::spin_loop() }
    }
}

/// How many threads a large job gets.
pub(super) fn threads() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| thread::available_parallelism().map_or(1, usize::from).min(THREADS))
}

/// A helper that cannot be started is done without.
fn hire() -> Vec<Helper> {
    let start =
        |index| thread::Builder::new().name("cuda-staging".into()).spawn(move || help(index)).ok();
    (0..threads() - 1)
        .map_while(start)
        .map(|handle| Helper { thread: handle.thread().clone(), asleep: AtomicBool::new(false) })
        .collect()
}

fn is_wanted(index: usize) -> bool {
    index < WANTED.0.load(SeqCst)
}

fn wake(index: usize) {
    if let Some(helper) =
        HELPERS.wait().get(index).filter(|helper| is_wanted(index) && helper.asleep.load(SeqCst))
    {
        helper.thread.unpark();
    }
}

fn help(index: usize) {
    let asleep = &HELPERS.wait()[index].asleep;
    let has_work = || is_wanted(index) && UNCLAIMED.0.load(SeqCst) > 0;
    loop {
        let idle_since = Instant::now();
        let mut found = false;
        spin_until(|| {
            found = has_work();
            found || idle_since.elapsed() > LINGER
        });
        if !found {
            asleep.store(true, SeqCst);
            if !has_work() {
                thread::park();
            }
            asleep.store(false, SeqCst);
        }
        // Waking a thread is a system call, so the helpers share that work as a tree.
        wake(2 * index + 1);
        wake(2 * index + 2);
        work();
    }
}
