//! Turns a backend's failure into an error, and remembers the first fault.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::state::Context;
use crate::backend::{Backend, Failure, Outcome};
use crate::error::{Error, FaultKind, Result, Telling};

/// A device's first fault, which every later call repeats.
#[derive(Default)]
pub(crate) struct FirstFault {
    error: OnceLock<Error>,
    is_shared_simulator: AtomicBool,
}

impl FirstFault {
    /// Makes the repeats say how to get a simulator that no other test can stop.
    #[cfg(feature = "sim")]
    pub fn mark_shared_simulator(&self) {
        self.is_shared_simulator.store(true, Relaxed);
    }

    #[cold]
    fn repeat(&self, first: &Error) -> Error {
        let mut repeat = first.clone();
        if let Error::Fault { telling, .. } = &mut repeat {
            *telling =
                Telling::Repeat { is_shared_simulator: self.is_shared_simulator.load(Relaxed) };
        }
        repeat
    }
}

impl Context {
    /// Calls the backend, unless the device has faulted.
    pub fn call<T>(&self, call: impl FnOnce(&dyn Backend) -> Outcome<T>) -> Result<T> {
        self.check_fault()?;
        call(&*self.backend).map_err(|failure| self.error_from(failure))
    }

    /// Fails with a repeat of the device's first fault, if it has had one.
    #[inline]
    pub fn check_fault(&self) -> Result<()> {
        match self.fault.error.get() {
            None => Ok(()),
            Some(fault) => Err(self.fault.repeat(fault)),
        }
    }

    /// The error to return for a backend's failure. A fault is also kept, for all later calls to repeat.
    #[cold]
    pub fn error_from(&self, failure: Failure) -> Error {
        if let Err(first) = self.check_fault() {
            return first;
        }
        let simulated = self.gpu().is_none();
        match failure {
            Failure::Fault { kind, report, launch } => {
                let launches = match launch {
                    Some(launch) => vec![launch],
                    None => self.tracker().in_flight.unfinished(),
                };
                let mut is_first = false;
                let fault = self.fault.error.get_or_init(|| {
                    is_first = true;
                    let report = report + &self.failures_before_fault();
                    Error::Fault { kind, launches, report, simulated, telling: Telling::First }
                });
                if is_first { fault.clone() } else { self.fault.repeat(fault) }
            }
            Failure::OutOfMemory => self.out_of_memory(0),
            Failure::Unsupported(reason) => Error::Unsupported { reason },
            Failure::Driver { call, code, description } => {
                Error::Driver { call, code, description }
            }
        }
    }

    /// Marks the device as faulted, for a failure that leaves the order of its work unknown. The error
    /// is never worded as a repeat, so each of the waits that one fault ends gets it at first hand.
    pub fn fault_from(&self, failure: Failure) -> Error {
        let error = self.error_from(match failure {
            Failure::Fault { .. } => failure,
            _ => {
                Failure::Fault { kind: FaultKind::Other, report: failure.to_string(), launch: None }
            }
        });
        self.fault.error.get().cloned().unwrap_or(error)
    }

    pub fn out_of_memory(&self, requested: u128) -> Error {
        let (free, total) =
            (self.backend.free_memory().unwrap_or(0), self.backend.description().total_memory);
        Error::OutOfMemory { requested, free, total }
    }
}
