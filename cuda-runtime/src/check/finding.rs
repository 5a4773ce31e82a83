//! The part of an `Error::CheckFailed` that depends on the site.

use crate::error::CheckKind;

pub(super) struct Finding {
    pub kind: CheckKind,
    /// An index into the table's `lines`.
    pub line: Option<usize>,
    pub message: String,
    /// The memory's name, the index and the length.
    pub place: Option<(&'static str, i64, u64)>,
}

/// Such as `1 byte` or `4 bytes`.
pub(super) fn count(number: i128, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
