//! The runtime's own `staging/workers.rs`, under each interleaving and weak memory order that loom
//! finds. A cell stands for a block's bytes, and loom fails on any race between two uses of one.

#[path = "../src/staging/workers.rs"]
mod workers;

mod sync {
    pub use loom::hint::spin_loop;
    pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};
    pub use loom::thread::yield_now;

    /// Loom's own `park` forgets an `unpark` if the thread yields in between. `Notify` keeps it, and
    /// also wakes spuriously, as the standard library may.
    pub fn park() {
        super::PARKER.with(|parker| parker.get().unwrap().clone()).wait();
    }
}

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use loom::cell::Cell;
use loom::sync::{Notify, atomic::AtomicBool};
use loom::thread::{self, JoinHandle};
use workers::{CALLER, Job, Workers};

loom::thread_local!(static PARKER: OnceCell<Arc<Notify>> = OnceCell::new());

/// The payload of a panic that a test causes.
struct Planted;

struct Helpers {
    workers: Arc<Workers>,
    threads: Vec<JoinHandle<()>>,
    parkers: Vec<Arc<Notify>>,
    stop: Arc<AtomicBool>,
}

impl Helpers {
    /// Helpers that take at most `turns` turns, and in each spin `linger` times before they sleep.
    fn start(count: usize, turns: u32, linger: u32) -> Self {
        let (workers, stop) = (Arc::new(Workers::new(count)), Arc::new(AtomicBool::new(false)));
        let parkers: Vec<_> = (0..count).map(|_| Arc::new(Notify::new())).collect();
        let spawn = |index: usize| {
            let (workers, stop, parkers) = (workers.clone(), stop.clone(), parkers.clone());
            thread::spawn(move || {
                PARKER.with(|parker| parker.set(parkers[index].clone()).unwrap());
                for _ in (0..turns).take_while(|&turn| turn == 0 || !stop.load(Relaxed)) {
                    let spins = std::cell::Cell::new(0);
                    let has_lingered = || spins.replace(spins.get() + 1) == linger;
                    workers.help(index, |other| parkers[other].notify(), has_lingered);
                }
            })
        };
        Self { threads: (0..count).map(spawn).collect(), workers, parkers, stop }
    }

    fn run(&self, blocks: usize, work: &dyn Fn(usize, usize), meanwhile: impl FnOnce()) {
        let job = Job { blocks, work, helpers: self.threads.len() };
        // SAFETY: only the model's first thread runs jobs, and loom checks what `work` shares.
        unsafe { self.workers.run(&job, |index| self.parkers[index].notify(), meanwhile) }
    }

    /// Runs a job that adds one to each cell, and checks that it did so once.
    fn count(&self, cells: &[Cell<u32>], meanwhile: impl FnOnce()) {
        cells.iter().for_each(|cell| cell.set(10));
        let add = |block: usize, _| cells[block].set(cells[block].get() + 1);
        match catch_unwind(AssertUnwindSafe(|| self.run(cells.len(), &add, meanwhile))) {
            Err(panic) if !panic.is::<Planted>() => resume_unwind(panic),
            _ => {}
        }
        cells.iter().for_each(|cell| assert_eq!(cell.get(), 11));
    }

    fn stop(self) {
        self.stop.store(true, Relaxed);
        self.parkers.iter().for_each(|parker| parker.notify());
        self.threads.into_iter().for_each(|it| it.join().unwrap());
    }
}

fn model(preemptions: usize, body: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(body);
}

fn cells(count: usize) -> Vec<Cell<u32>> {
    (0..count).map(|_| Cell::new(0)).collect()
}

#[test]
fn each_block_is_done_once_before_the_job_returns() {
    model(1, || {
        let helpers = Helpers::start(2, 1, 0);
        helpers.count(&cells(2), || ());
        helpers.stop();
    });
}

#[test]
fn a_late_helper_never_mixes_two_jobs_up() {
    model(2, || {
        let helpers = Helpers::start(1, 2, 1);
        let (first, second) = (cells(1), cells(2));
        helpers.count(&first, || ());
        helpers.count(&second, || ());
        first.iter().for_each(|cell| assert_eq!(cell.get(), 11));
        helpers.stop();
    });
}

/// As a copy in steps does, the caller takes blocks one by one, and reads those that are marked done.
#[test]
fn the_caller_may_work_and_look_at_finished_blocks_meanwhile() {
    model(2, || {
        let (helpers, cells) = (Helpers::start(1, 1, 0), cells(2));
        let (is_done, caller) = ([(); 2].map(|()| AtomicBool::new(false)), thread::current().id());
        let work = |block: usize, number| {
            assert_eq!(number, if thread::current().id() == caller { CALLER } else { 1 });
            cells[block].set(cells[block].get() + 1);
            is_done[block].store(true, Release);
        };
        helpers.run(2, &work, || {
            while helpers.workers.do_block(CALLER) {
                let done = is_done.iter().take_while(|it| it.load(Acquire)).count();
                cells[..done].iter().for_each(|cell| assert_eq!(cell.get(), 1));
            }
        });
        cells.iter().for_each(|cell| assert_eq!(cell.get(), 1));
        helpers.stop();
    });
}

#[test]
fn a_job_ends_even_if_its_caller_panics() {
    model(3, || {
        let helpers = Helpers::start(1, 1, 0);
        helpers.count(&cells(2), || resume_unwind(Box::new(Planted)));
        helpers.stop();
    });
}

/// The caller does no block until a helper has, so a lost wake-up is a deadlock.
#[test]
fn a_helper_never_sleeps_through_a_job() {
    model(3, || {
        let (helpers, done) = (Helpers::start(1, 2, 0), Notify::new());
        helpers.run(1, &|_, _| done.notify(), || done.wait());
        helpers.stop();
    });
}
