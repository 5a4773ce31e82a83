//! The rules that recognise a mistake in a statement with errors.
//!
//! To explain another mistake, write a function from a [`FailedStatement`] to a [`Finding`] in the
//! file for its topic, and add it to [`RULES`].

mod code;
mod headers;
mod names;
mod pasted;

use super::finding::Finding;
use super::statement::FailedStatement;
pub(super) use code::{needs_qualifier, unbalanced};
pub(super) use headers::explain_header;
pub(super) use names::{cuda_type, unknown_in_option};

/// In order of precedence.
const RULES: [fn(&FailedStatement<'_>) -> Option<Finding>; 12] = [
    pasted::lookalike,
    names::not_ascii,
    pasted::entity,
    headers::missing,
    pasted::unterminated,
    pasted::qualifier,
    code::semicolon_after_type,
    code::device_launch,
    names::unknown,
    code::semicolon,
    code::missing_qualifier,
    code::write_to_const,
];

/// The finding of the first rule that recognises a mistake in `failed`.
pub(super) fn apply(failed: &FailedStatement<'_>) -> Option<Finding> {
    RULES.iter().find_map(|rule| rule(failed))
}
