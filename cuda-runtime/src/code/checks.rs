//! What the build knows about the places at which an image's checked kernels can fail.

/// Puts the numbers in a failed check's record into words. `check/describe.rs` reads it.
pub struct CheckTable {
    /// One line of text for each place that can fail.
    pub sites: &'static str,
    /// The files and line numbers that `sites` refers to by index.
    pub lines: &'static [(&'static str, u32)],
    /// The name and the element size of each variable. A size of 0 means that the name is a phrase
    /// such as `local memory`, and that offsets count in bytes.
    pub variables: &'static [(&'static str, usize)],
}

impl CheckTable {
    pub(crate) const EMPTY: CheckTable = CheckTable { sites: "", lines: &[], variables: &[] };
}
