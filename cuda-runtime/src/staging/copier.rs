//! `memcpy` on several cores, because one core fills a lane slower than the link empties it.
//!
//! One job runs at a time, and its caller works on it too. Helpers claim its blocks one by one, so
//! a helper that is asleep or has lost its core holds up at most the block that it has. They start
//! on first need, spin for a moment after a job in case another follows, and then sleep.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::tune;

/// Keeps a value off the cache lines of its neighbours.
#[repr(align(128))]
struct Apart<T>(T);

struct Job {
    to: AtomicPtr<u8>,
    /// Null for zeros.
    from: AtomicPtr<u8>,
    bytes: AtomicUsize,
    /// The blocks that nobody has claimed. Storing it publishes the fields above, which then stay
    /// as they are until every claimed block is finished.
    unclaimed: Apart<AtomicUsize>,
    unfinished: Apart<AtomicUsize>,
}

static JOB: Job = Job {
    to: AtomicPtr::new(std::ptr::null_mut()),
    from: AtomicPtr::new(std::ptr::null_mut()),
    bytes: AtomicUsize::new(0),
    unclaimed: Apart(AtomicUsize::new(0)),
    unfinished: Apart(AtomicUsize::new(0)),
};
/// Held by the caller whose job it is.
static TURN: Mutex<()> = Mutex::new(());
static HELPERS: OnceLock<Vec<Helper>> = OnceLock::new();

struct Helper {
    thread: Thread,
    asleep: AtomicBool,
}

/// # Safety
///
/// As for `ptr::copy_nonoverlapping`.
pub(super) unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller vouches for both sides, and `from` is not null.
    unsafe { run(to, from, bytes) }
}

/// # Safety
///
/// As for `ptr::write_bytes`.
pub(super) unsafe fn zero(to: *mut u8, bytes: usize) {
    // SAFETY: the caller vouches for the bytes.
    unsafe { run(to, std::ptr::null(), bytes) }
}

unsafe fn run(to: *mut u8, from: *const u8, bytes: usize) {
    let turn = (bytes >= tune().parallel_from)
        .then(|| TURN.try_lock().ok())
        .flatten();
    let Some(_turn) = turn else {
        // SAFETY: the caller vouches for the bytes.
        return unsafe { fill(to, from, 0, bytes) };
    };
    HELPERS.get_or_init(hire);
    let blocks = bytes.div_ceil(tune().block);
    JOB.to.store(to, Relaxed);
    JOB.from.store(from.cast_mut(), Relaxed);
    JOB.bytes.store(bytes, Relaxed);
    JOB.unfinished.0.store(blocks, Relaxed);
    JOB.unclaimed.0.store(blocks, SeqCst);
    wake(0);
    work();
    spin_until(|| JOB.unfinished.0.load(Acquire) == 0);
}

unsafe fn fill(to: *mut u8, from: *const u8, offset: usize, bytes: usize) {
    // SAFETY: the range lies within what the caller of `copy` or `zero` vouched for.
    unsafe {
        if from.is_null() {
            to.add(offset).write_bytes(0, bytes);
        } else {
            #[cfg(target_arch = "x86_64")]
            if tune().streaming != 0
                && bytes == tune().block
                && to.add(offset).addr().is_multiple_of(16)
            {
                use std::arch::x86_64::*;
                let (to, from) = (
                    to.add(offset).cast::<__m128i>(),
                    from.add(offset).cast::<__m128i>(),
                );
                for i in 0..bytes / 16 {
                    _mm_stream_si128(to.add(i), _mm_loadu_si128(from.add(i)));
                }
                _mm_sfence();
                return;
            }
            to.add(offset)
                .copy_from_nonoverlapping(from.add(offset), bytes);
        }
    }
}

/// Does blocks of the current job until none is unclaimed.
fn work() {
    while let Ok(left) = JOB
        .unclaimed
        .0
        .fetch_update(Acquire, Relaxed, |left| left.checked_sub(1))
    {
        let (bytes, block) = (JOB.bytes.load(Relaxed), tune().block);
        let offset = (bytes.div_ceil(block) - left) * block;
        // SAFETY: the block is this thread's alone, and the job's caller waits until it is finished.
        unsafe {
            fill(
                JOB.to.load(Relaxed),
                JOB.from.load(Relaxed),
                offset,
                block.min(bytes - offset),
            )
        };
        JOB.unfinished.0.fetch_sub(1, Release);
    }
}

/// Spins, but lets others have the core now and then.
fn spin_until(mut done: impl FnMut() -> bool) {
    let mut spins = 0u32;
    while !done() {
        spins = spins.wrapping_add(1);
        if spins.is_multiple_of(128) {
            thread::yield_now()
        } else {
            std::hint::spin_loop()
        }
    }
}

/// A helper that cannot be started is done without.
fn hire() -> Vec<Helper> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let start = |index| {
        thread::Builder::new()
            .name("cuda-staging".into())
            .spawn(move || help(index))
            .ok()
    };
    (0..cores.min(tune().threads) - 1)
        .map_while(start)
        .map(|handle| Helper {
            thread: handle.thread().clone(),
            asleep: AtomicBool::new(false),
        })
        .collect()
}

fn wake(index: usize) {
    if let Some(helper) = HELPERS
        .wait()
        .get(index)
        .filter(|helper| helper.asleep.load(SeqCst))
    {
        helper.thread.unpark();
    }
}

fn help(index: usize) {
    let asleep = &HELPERS.wait()[index].asleep;
    let has_work = || JOB.unclaimed.0.load(SeqCst) > 0;
    let linger = Duration::from_micros(tune().linger_us as u64);
    loop {
        let idle_since = Instant::now();
        spin_until(|| has_work() || idle_since.elapsed() > linger);
        if !has_work() {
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
