//! The threads behind the futures. Each starts on first need, and stops when the process exits.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, Once, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::device::atexit;
use crate::error::{Error, Result};
use crate::lock::lock;

/// How long the exit waits for a thread to finish its step. The step itself may have called `exit`.
const EXIT_WAIT: Duration = Duration::from_secs(3);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static STEPS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

/// A thread that repeats one step, and sleeps in between.
pub(super) struct Background {
    name: &'static str,
    /// Returns how long to sleep, or `None` to sleep until the next `wake`.
    step: fn() -> Option<Duration>,
    thread: OnceLock<Thread>,
    starting: Mutex<()>,
}

impl Background {
    pub const fn new(name: &'static str, step: fn() -> Option<Duration>) -> Self {
        Self { name, step, thread: OnceLock::new(), starting: Mutex::new(()) }
    }

    /// Makes the thread begin another step.
    pub fn wake(&'static self) -> Result<()> {
        self.thread.get().map_or_else(|| self.start(), Ok).map(Thread::unpark)
    }

    #[cold]
    fn start(&'static self) -> Result<&'static Thread> {
        static EXIT_HANDLER: Once = Once::new();
        // SAFETY: the handler never unwinds. A device is open, so it runs before the driver's own.
        EXIT_HANDLER.call_once(|| _ = unsafe { atexit(stop_at_exit) });
        let _starting = lock(&self.starting);
        if let Some(thread) = self.thread.get() {
            return Ok(thread);
        }
        match thread::Builder::new().name(self.name.into()).spawn(|| self.run()) {
            Ok(started) => Ok(self.thread.get_or_init(|| started.thread().clone())),
            Err(error) => Err(Error::Unsupported {
                reason: format!(
                    "cannot start the thread that completes futures: {error}\n\
                     help: raise the process's limit on threads, or use `synchronize` and `to_vec`"
                ),
            }),
        }
    }

    fn run(&self) {
        loop {
            STEPS_UNDER_WAY.fetch_add(1, SeqCst);
            let pause = if IS_EXITING.load(SeqCst) {
                None
            } else {
                // A waker is the executor's code. If one panics, the other tasks still need waking.
                catch_unwind(AssertUnwindSafe(self.step)).unwrap_or(Some(Duration::ZERO))
            };
            STEPS_UNDER_WAY.fetch_sub(1, SeqCst);
            match pause {
                None => thread::park(),
                Some(Duration::ZERO) => thread::yield_now(),
                Some(pause) => thread::park_timeout(pause),
            }
        }
    }
}

/// Keeps the threads away from the driver and its memory while it shuts down.
extern "C" fn stop_at_exit() {
    IS_EXITING.store(true, SeqCst);
    let start = Instant::now();
    while STEPS_UNDER_WAY.load(SeqCst) > 0 && start.elapsed() < EXIT_WAIT {
        thread::sleep(Duration::from_micros(100));
    }
}
