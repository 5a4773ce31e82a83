//! The helper threads, and when a job gets them. They start on first need, spin for a moment after
//! a job in case another follows, and then sleep.

use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};
use std::thread;
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::cores::{Cores, MAX_THREADS};
use super::workers::{CALLER, Job, Workers};

/// The fewest bytes that are worth a team, and each of its threads.
const MIN_BYTES: usize = 64 << 10;
const MIN_BYTES_PER_THREAD: usize = 24 << 10;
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
    fn is_recent(&self) -> bool {
        self.last.is_some_and(|last| last.elapsed() < SPIN_TIME)
    }

    /// Waking a helper takes longer than a small job does, so it pays only in a run of them.
    fn wants_help(&mut self, bytes: usize) -> bool {
        self.streak = if self.is_recent() { self.streak.saturating_add(1) } else { 0 };
        if bytes >= WAKE_BYTES {
            self.streak = STREAK;
        }
        self.streak >= STREAK
    }
}

/// The threads of one job. There is a team only while its caller holds `JOB_LOCK`.
pub(super) struct Team {
    helpers: &'static Helpers,
    /// How many threads, the caller included.
    pub size: usize,
}

impl Team {
    /// Calls `work` once for each block, as `Job::work` says. The caller first does `meanwhile`.
    ///
    /// # Safety
    ///
    /// Several threads may call `work` at once, for different blocks, and it never panics.
    /// `meanwhile` does not call this.
    pub unsafe fn run<T>(
        &self,
        blocks: usize,
        work: &dyn Fn(usize, usize),
        meanwhile: impl FnOnce() -> T,
    ) -> T {
        let Helpers { workers, threads } = self.helpers;
        let job = Job { blocks, work, helpers: self.size - 1 };
        // SAFETY: `JOB_LOCK` keeps other callers out, and this one vouches for `work`.
        unsafe { workers.run(&job, |index| threads[index].unpark(), meanwhile) }
    }

    /// Does one block on the caller's thread, or returns `false` if none is left to begin.
    pub fn do_block(&self) -> bool {
        self.helpers.workers.do_block(CALLER)
    }
}

/// Calls `job` with a team if the helpers are free, and `bytes` are worth their help.
pub(super) fn with_team<T>(bytes: usize, job: impl FnOnce(Option<&Team>) -> T) -> T {
    let mut job_lock = if bytes >= MIN_BYTES { try_job_lock() } else { None };
    let team = job_lock.as_mut().is_some_and(|history| history.wants_help(bytes)).then(|| {
        let helpers = HELPERS.get_or_init(spawn_helpers);
        Team { helpers, size: (helpers.threads.len() + 1).min(bytes / MIN_BYTES_PER_THREAD) }
    });
    let result = job(team.as_ref());
    if let Some(history) = &mut job_lock {
        history.last = Some(Instant::now());
    }
    result
}

/// How many threads would probably start at once on a large job, the caller included.
pub(crate) fn ready_threads() -> usize {
    let are_awake = try_job_lock().is_some_and(|it| it.streak >= STREAK && it.is_recent());
    if are_awake { Cores::get().threads } else { 1 }
}

fn try_job_lock() -> Option<MutexGuard<'static, JobHistory>> {
    match JOB_LOCK.try_lock() {
        Ok(job_lock) => Some(job_lock),
        Err(TryLockError::Poisoned(job_lock)) => Some(job_lock.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// If a thread cannot be started, the jobs make do with fewer.
fn spawn_helpers() -> Helpers {
    let start =
        |index| thread::Builder::new().name("cuda-staging".into()).spawn(move || help(index)).ok();
    // Unit tests get the largest team, whichever host runs them.
    let size = if cfg!(test) { MAX_THREADS } else { Cores::get().threads };
    let threads: Vec<_> =
        (0..size - 1).map_while(start).map(|handle| handle.thread().clone()).collect();
    Helpers { workers: Workers::new(threads.len()), threads }
}

fn help(index: usize) {
    let Helpers { workers, threads } = HELPERS.wait();
    loop {
        let idle_since = Instant::now();
        workers.help(index, |other| threads[other].unpark(), || idle_since.elapsed() > SPIN_TIME);
    }
}

/// Tests of large copies take turns, because only one at a time would get the helpers.
#[cfg(test)]
pub(super) fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    crate::lock::lock(&TURN)
}
