//! A failed check on its way to becoming a report.

use crate::FaultKind;

pub(super) type Outcome<T = ()> = Result<T, Box<Fault>>;

/// Lines are indices into the program's.
pub(super) struct Fault {
    pub kind: FaultKind,
    /// The thread's number in the grid.
    pub thread: u64,
    pub line: Option<u32>,
    pub message: String,
    pub other: Option<Party>,
    pub notes: Vec<String>,
}

/// The second thread in a fault.
pub(super) struct Party {
    pub thread: u64,
    pub line: Option<u32>,
    /// What it has to do with the fault, such as "the earlier write is".
    pub role: String,
}

#[cold]
pub(super) fn new(kind: FaultKind, thread: u64, line: Option<u32>, message: String) -> Box<Fault> {
    Box::new(Fault { kind, thread, line, message, other: None, notes: Vec::new() })
}

impl Fault {
    pub fn note(mut self: Box<Self>, note: impl Into<String>) -> Box<Self> {
        self.notes.push(note.into());
        self
    }

    pub fn with(
        mut self: Box<Self>,
        role: impl Into<String>,
        thread: u64,
        line: Option<u32>,
    ) -> Box<Self> {
        self.other = Some(Party { thread, line, role: role.into() });
        self
    }
}
