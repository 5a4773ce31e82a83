//! Tells a candidate that the device refuses from one that has a bug, and words both.

use std::fmt::{Debug, Write};
use std::sync::Arc;

use crate::error::Error;

/// Why a run has no time.
#[derive(Debug)]
pub(super) enum Stop {
    /// Another candidate may do.
    Refused(Error),
    /// The run has a bug, or could not be timed or undone.
    Failed(Error),
}

impl Stop {
    /// For an error that the closure has returned.
    pub fn of_work(error: Error) -> Self {
        if is_refusal(&error) { Self::Refused(error) } else { Self::Failed(error) }
    }

    pub fn into_error(self) -> Error {
        let (Self::Refused(error) | Self::Failed(error)) = self;
        error
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Whether the device has turned work down before it ran, so that other parameters may do.
fn is_refusal(error: &Error) -> bool {
    use Error::*;
    match error {
        BlockTooLarge { .. }
        | BlockAxisTooLarge { .. }
        | GridTooLarge { .. }
        | TooManyRegisters { .. }
        | LaunchBounds { .. }
        | TooMuchSharedMemory { .. }
        | CooperativeGridTooLarge { .. }
        | InvalidLaunch { .. }
        | ConditionFailed { .. }
        | Load { .. }
        | OutOfMemory { .. }
        | Unsupported { .. }
        | Driver { .. } => true,
        NoDriver { .. }
        | NoDevice { .. }
        | OutOfHostMemory { .. }
        | LengthMismatch { .. }
        | WrongDevice { .. }
        | Capture { .. }
        | InvalidValue { .. }
        | CheckFailed { .. }
        | Fault { .. } => false,
    }
}

/// Adds to an error that ends the tuning which candidate it came from, if its text has room for that.
pub(super) fn blame(mut stop: Stop, candidate: &dyn Debug) -> Stop {
    let Stop::Failed(error) = &mut stop else { return stop };
    let note = format!("note: `tune` was trying the candidate {candidate:?}");
    match error {
        Error::CheckFailed { message, .. } => {
            *message =
                Arc::new(format!("{message}, while `tune` tried the candidate {candidate:?}"));
        }
        Error::InvalidValue { reason } | Error::Capture { reason, .. } => {
            *reason = format!("{reason}\n{note}");
        }
        _ => {}
    }
    stop
}

/// The error for a `tune` in which each candidate was refused.
pub(super) fn none_runs(key: &str, refused: &[(&dyn Debug, Error)]) -> Error {
    let mut reason = format!("`tune` has no candidate for {key:?} that runs on this device");
    for (candidate, error) in refused {
        let _ = write!(reason, "\n  {candidate:?}: {}", error.to_string().replace('\n', "\n    "));
    }
    Error::Unsupported { reason: reason + "\nhelp: add a candidate that avoids one of these" }
}
