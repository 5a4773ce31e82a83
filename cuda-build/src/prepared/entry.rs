//! What a prepared file holds, whatever its format.

use crate::module::Module;

/// The contents of one prepared file.
#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    /// The headers whose names only the preprocessor could work out, as `Unit::add_computed` takes them.
    pub(super) computed: Vec<String>,
    /// The identity's digest, which covers those headers too.
    pub(super) digest: [u8; 32],
    /// One for each file of the call.
    pub(super) files: Vec<LineTable>,
    /// It has no warnings and no comments, and each place is an offset in a normalised text.
    pub(super) module: Module,
}

/// The name and the line numbers that a file had when it was prepared, which are those in the PTX.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct LineTable {
    pub(super) label: String,
    /// An offset in the file's normalised text, and the line that starts there.
    pub(super) lines: Vec<(usize, usize)>,
}

/// Converts each stored item, or gives `None` if one is damaged.
pub(super) fn all<A, B, C: FromIterator<B>>(
    stored: Vec<A>,
    convert: impl FnMut(A) -> Option<B>,
) -> Option<C> {
    stored.into_iter().map(convert).collect()
}
