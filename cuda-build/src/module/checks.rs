//! What the pass that checks kernels says about one image.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The tables from which the runtime words a failed check, and a summary of each checked kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    /// The places at which a kernel can fail, in the format of `cuda-check`.
    pub sites: String,
    /// The label of a file, and the number of a line in it. Sites and summaries index this list.
    pub lines: Vec<(String, u32)>,
    /// The name of each variable that a failure can be about, and the size of its elements. Size 0
    /// means that the name is a phrase, such as `local memory`.
    pub variables: Vec<(String, u64)>,
    /// By the symbol of each checked kernel that the image has.
    pub summaries: BTreeMap<String, CheckSummary>,
}

/// What became of one kernel's accesses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckSummary {
    /// The accesses in its code, apart from plain reads of its parameters.
    pub accesses: usize,
    /// The checks that remain. One may cover several accesses.
    pub checks: usize,
    /// How many of those run inside a loop.
    pub checks_in_loops: usize,
    /// The lines of those, as indices into [`Checks::lines`].
    pub lines_in_loops: Vec<usize>,
}
