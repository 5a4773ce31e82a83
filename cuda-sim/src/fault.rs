//! A failed check on its way to becoming a report.

use crate::error::FaultKind;

pub(crate) type Outcome<T = ()> = Result<T, Box<Fault>>;

/// Lines are indices into the program's.
pub(crate) struct Fault {
    pub kind: FaultKind,
    /// The thread's number in the grid.
    pub thread: u64,
    pub line: Option<u32>,
    pub message: String,
    pub other: Option<OtherThread>,
    pub notes: Vec<String>,
}

/// The second thread in a fault.
pub(crate) struct OtherThread {
    pub thread: u64,
    pub line: Option<u32>,
    /// What it has to do with the fault, such as "the earlier write is".
    pub role: String,
}

#[cold]
pub(crate) fn new(kind: FaultKind, thread: u64, line: Option<u32>, message: String) -> Box<Fault> {
    Box::new(Fault { kind, thread, line, message, other: None, notes: Vec::new() })
}

impl Fault {
    pub fn note(mut self: Box<Self>, note: impl Into<String>) -> Box<Self> {
        self.notes.push(note.into());
        self
    }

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
