//! The error that parsing gives.

use std::fmt;

/// Why some text is not PTX, and on which line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub(crate) line: usize,
    pub(crate) message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} of the PTX: {}", self.line, self.message)
    }
}

impl std::error::Error for Error {}
