//! How one caller shares the blocks of a job with helper threads.
//!
//! One job runs at a time, and its caller works on it too. Helpers claim its blocks one by one, so
//! a helper that is asleep or has lost its core holds up at most the block that it has.
//!
//! The crate in `cuda-runtime/loom` compiles this file against loom's primitives. So it takes them
//! from `super::sync`, and uses nothing else of this crate.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::sync::{AtomicBool, AtomicPtr, AtomicUsize, fence, park, spin_loop, yield_now};

/// The number of the thread that runs a job.
pub(super) const CALLER: usize = 0;

/// Keeps a value off the cache lines of its neighbours.
#[repr(align(128))]
#[derive(Default)]
pub(super) struct CachePadded<T>(pub T);

pub(super) struct Job<'a> {
    pub blocks: usize,
    /// Does a block on any thread. It gets the number of the block, and that of the thread: 0 for the
    /// caller, and one more than its index for a helper. Blocks are begun in order.
    pub work: &'a dyn Fn(usize, usize),
    /// How many helpers it has work for. The others go to sleep.
    pub helpers: usize,
}

/// What the caller and the helpers share. Each `unpark` below wakes the helper of an index.
pub(super) struct Workers {
    /// The current job, on its caller's stack. It may be read only while holding one of its blocks.
    job: AtomicPtr<Job<'static>>,
    /// The blocks that nobody has claimed. Storing it publishes `job`.
    unclaimed: CachePadded<AtomicUsize>,
    unfinished: CachePadded<AtomicUsize>,
    /// The `helpers` of the latest job.
    wanted: CachePadded<AtomicUsize>,
    asleep: Box<[AtomicBool]>,
}

/// Completes the current job on drop, even if `meanwhile` panics.
struct FinishGuard<'a>(&'a Workers);

impl Drop for FinishGuard<'_> {
    fn drop(&mut self) {
        while self.0.do_block(CALLER) {}
        spin_until(|| self.0.unfinished.0.load(Acquire) == 0);
    }
}

impl Workers {
    pub fn new(helpers: usize) -> Self {
        Self {
            job: AtomicPtr::new(std::ptr::null_mut()),
            unclaimed: CachePadded(AtomicUsize::new(0)),
            unfinished: CachePadded(AtomicUsize::new(0)),
            wanted: CachePadded(AtomicUsize::new(0)),
            asleep: (0..helpers).map(|_| AtomicBool::new(false)).collect(),
        }
    }

    /// Does each block once. The caller first does `meanwhile`, while the helpers start.
    ///
    /// # Safety
    ///
    /// No other call of this is under way. Several threads may call the job's `work` at once, for
    /// different blocks, and it never panics.
    pub unsafe fn run<T>(
        &self,
        job: &Job<'_>,
        unpark: impl Fn(usize),
        meanwhile: impl FnOnce() -> T,
    ) -> T {
        self.job.store(std::ptr::from_ref(job).cast_mut().cast(), Relaxed);
        self.unfinished.0.store(job.blocks, Relaxed);
        if self.wanted.0.load(Relaxed) != job.helpers {
            self.wanted.0.store(job.helpers, Relaxed);
        }
        let _finish = FinishGuard(self);
        self.unclaimed.0.store(job.blocks, Release);
        self.wake([0], unpark);
        meanwhile()
    }

    /// One turn of a helper: it spins for a job until `has_spun_enough`, then sleeps, and then works.
    pub fn help(&self, index: usize, unpark: impl Fn(usize), has_spun_enough: impl Fn() -> bool) {
        let has_work = || self.unclaimed.0.load(Acquire) > 0 && self.is_wanted(index);
        let mut found = false;
        spin_until(|| {
            found = has_work();
            found || has_spun_enough()
        });
        if !found {
            self.asleep[index].store(true, Relaxed);
            // With the fence in `wake`: either this sees the job, or its waker sees it asleep.
            fence(SeqCst);
            if !has_work() {
                park();
            }
            self.asleep[index].store(false, Relaxed);
        }
        // Waking a thread is a system call, so the helpers share that work as a tree.
        self.wake([2 * index + 1, 2 * index + 2], unpark);
        while self.do_block(index + 1) {}
    }

    fn is_wanted(&self, index: usize) -> bool {
        index < self.wanted.0.load(Relaxed)
    }

    fn wake<const N: usize>(&self, helpers: [usize; N], unpark: impl Fn(usize)) {
        fence(SeqCst);
        for index in helpers {
            if self.asleep.get(index).is_some_and(|it| self.is_wanted(index) && it.load(Relaxed)) {
                unpark(index);
            }
        }
    }

    /// Does one block of the current job, or returns `false` if none is unclaimed.
    pub fn do_block(&self, thread: usize) -> bool {
        let claim = self.unclaimed.0.fetch_update(Acquire, Relaxed, |left| left.checked_sub(1));
        let Ok(left) = claim else { return false };
        // SAFETY: the job's caller waits until this block is finished.
        let &Job { blocks, work, .. } = unsafe { &*self.job.load(Relaxed) };
        work(blocks - left, thread);
        self.unfinished.0.fetch_sub(1, Release);
        true
    }
}

/// Spins, but lets others have the core now and then.
fn spin_until(mut done: impl FnMut() -> bool) {
    let mut spins = 0u32;
    while !done() {
        spins = spins.wrapping_add(1);
        if spins.is_multiple_of(128) { yield_now() } else { spin_loop() }
    }
}
