//! The output of a rule: one mistake, and how the diagnosis goes on from it.

use super::diagnosis::Retry;
use crate::compiler::program::Edit;
use crate::diagnostic::Diagnostic;

/// A mistake that a rule has recognised.
pub(super) struct Finding {
    pub(super) error: Diagnostic,
    /// Edits that repair the mistake for the next compile.
    pub(super) edits: Vec<Edit>,
    /// Lines that repair it when they are put in front of the source, such as an `#include`.
    pub(super) prelude: String,
    /// Whether the repair may be wrong, so that further errors in the statement are not reported.
    pub(super) is_guess: bool,
    /// Names whose uses will cause follow-on errors, which are not reported.
    pub(super) poisons: Vec<String>,
    /// Whether nothing that the compiler says after this mistake can be trusted.
    pub(super) ends_diagnosis: bool,
    /// A change of compiler or of its options under which this may be no mistake.
    pub(super) retry: Option<Retry>,
}

impl Finding {
    /// A mistake with no known repair.
    pub(super) fn new(error: Diagnostic) -> Finding {
        Finding {
            error,
            edits: Vec::new(),
            prelude: String::new(),
            is_guess: false,
            poisons: Vec::new(),
            ends_diagnosis: false,
            retry: None,
        }
    }

    /// A mistake after which no other is looked for.
    pub(super) fn fatal(error: Diagnostic, retry: Option<Retry>) -> Finding {
        Finding { ends_diagnosis: true, retry, ..Finding::new(error) }
    }
}
