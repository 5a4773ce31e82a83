//! How long one run of a compiler may take.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::diagnostic::{Diagnostic, Place};
use crate::environment::{Environment, TIMEOUT};

const DEFAULT_SECONDS: u32 = 600;

/// When a run that starts now must end.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    start: Instant,
    /// Zero for no limit.
    seconds: u32,
}

impl Deadline {
    pub(super) fn start(environment: &Environment) -> Result<Deadline, Diagnostic> {
        let value = environment.get(TIMEOUT).map(|it| it.to_string_lossy());
        let seconds = value.map_or(Ok(DEFAULT_SECONDS), |value| {
            value.trim().parse().map_err(|_| {
                let message = format!("{TIMEOUT} is `{value}`, which is not a number of seconds");
                Diagnostic::new(Place::Call, message)
                    .help("set it to a whole number, or to 0 for no limit")
            })
        })?;
        Ok(Deadline { start: Instant::now(), seconds })
    }

    fn left(self) -> Duration {
        match self.seconds {
            0 => Duration::MAX,
            seconds => Duration::from_secs(seconds.into()).saturating_sub(self.start.elapsed()),
        }
    }

    pub(super) fn has_passed(self) -> bool {
        self.left().is_zero()
    }

    /// Runs `work` on a thread of its own, and waits for it until the deadline. After an `Err` the
    /// thread may still run, so the caller must kill the process that the thread waits for.
    pub(super) fn wait<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        let (sender, receiver) = mpsc::channel();
        // NVRTC itself may run here, and it recurses deeply.
        let thread = std::thread::Builder::new().stack_size(8 << 20);
        thread.spawn(move || sender.send(work()).ok()).map_err(|error| error.to_string())?;
        receiver.recv_timeout(self.left()).map_err(|error| error.to_string())
    }

    /// The error for a run of `compiler` that was stopped.
    pub(super) fn exceeded(self, compiler: &str) -> Diagnostic {
        let message = format!("{compiler} was stopped at the time limit of {} s", self.seconds);
        Diagnostic::new(Place::Call, message)
            .note(
                "a template that expands without end, or a huge unrolled loop, is the usual cause",
            )
            .help(format!(
                "if the source needs longer, set {TIMEOUT} to more seconds, or to 0 for no limit"
            ))
    }
}
