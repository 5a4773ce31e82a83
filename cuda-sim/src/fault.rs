//! A failed check, as the interpreter raises it.
//!
//! A fault names threads by their number in the grid, and lines by their index in the program's
//! line table. `run` turns it into the `Report` that the caller sees.

use crate::error::FaultKind;

/// The result of running some of a kernel. The fault is boxed to keep the successful path small.
pub(crate) type Outcome<T = ()> = Result<T, Box<Fault>>;

/// What went wrong, in which thread and where.
pub(crate) struct Fault {
    pub kind: FaultKind,
    /// The thread's number in the grid.
    pub thread: u64,
    pub line: Option<u32>,
    pub message: String,
    pub other: Option<OtherThread>,
    pub notes: Vec<String>,
}

/// The second thread of a race, a barrier fault or a deadlock.
pub(crate) struct OtherThread {
    pub thread: u64,
    pub line: Option<u32>,
    /// How its line in the report begins, such as "the other access is a write".
    pub role: String,
}

#[cold]
pub(crate) fn new(kind: FaultKind, thread: u64, line: Option<u32>, message: String) -> Box<Fault> {
    Box::new(Fault { kind, thread, line, message, other: None, notes: Vec::new() })
}

impl Fault {
    /// Adds a line to the end of the report.
    pub fn note(mut self: Box<Self>, note: impl Into<String>) -> Box<Self> {
        self.notes.push(note.into());
        self
    }

    /// Names the second thread.
    pub fn with_other(
        mut self: Box<Self>,
        role: impl Into<String>,
        thread: u64,
        line: Option<u32>,
    ) -> Box<Self> {
        self.other = Some(OtherThread { thread, line, role: role.into() });
        self
    }
}
