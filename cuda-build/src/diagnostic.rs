//! An error or a warning, and the place that it is about.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// An error or a warning. Which of the two follows from the list that holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Further lines, each starting with `help:` or `note:`.
    pub details: Vec<String>,
    /// The part of the call or of the source to point at.
    pub place: Place,
    /// For an error about a name that the source does not declare, that name.
    pub undefined: Option<String>,
}

/// A part of a macro call, or of a file that it reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    /// The call as a whole.
    Call,
    /// An option, or one entry of its list.
    Setting(Setting),
    /// Bytes of a source.
    Text {
        /// An index into the unit's files.
        file: usize,
        /// Byte offsets in the file's decoded text.
        range: Range<usize>,
    },
}

/// One of a call's options. The index counts the entries of all options with that name, so the
/// `"b"` of `#![file("a")] #![file("b")]` is `File(1)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the option of that name")]
pub enum Setting {
    File(usize),
    Include(usize),
    Define(usize),
    Flag(usize),
    Arch(usize),
    Instance(usize),
    Compiler,
    Checked(usize),
    Generic(usize),
    Export(usize),
    /// A type in `types`.
    Member(usize),
    /// An entry of a value list in `generic`.
    Value(usize),
    /// An entry of `map`, `reduce`, `scan` or `filter`.
    Operation(usize),
    /// A function in such an entry.
    Function(usize),
}

impl Diagnostic {
    pub(crate) fn new(place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        let (message, place) = (message.into(), place.into());
        Diagnostic { message, details: Vec::new(), place, undefined: None }
    }

    #[must_use]
    pub(crate) fn help(mut self, text: impl AsRef<str>) -> Diagnostic {
        self.details.push(format!("help: {}", text.as_ref()));
        self
    }

    #[must_use]
    pub(crate) fn note(mut self, text: impl AsRef<str>) -> Diagnostic {
        self.details.push(format!("note: {}", text.as_ref()));
        self
    }

    /// The message and its details, one to a line.
    pub fn text(&self) -> String {
        [&self.message].into_iter().chain(&self.details).cloned().collect::<Vec<_>>().join("\n")
    }
}

impl From<Setting> for Place {
    fn from(setting: Setting) -> Place {
        Place::Setting(setting)
    }
}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(diagnostic: Diagnostic) -> Vec<Diagnostic> {
        vec![diagnostic]
    }
}

/// Keeps the first of the diagnostics with the same place and message. The compiles for several
/// architectures mostly say the same.
pub(crate) fn deduplicate(diagnostics: &mut Vec<Diagnostic>) {
    let mut kept: Vec<Diagnostic> = Vec::new();
    for diagnostic in diagnostics.drain(..) {
        if !kept.iter().any(|it| it.place == diagnostic.place && it.message == diagnostic.message) {
            kept.push(diagnostic);
        }
    }
    *diagnostics = kept;
}
