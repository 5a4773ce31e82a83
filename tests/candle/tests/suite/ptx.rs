//! Reads PTX without the project's parser, which is under test.

use std::collections::BTreeSet;

/// The names of the kernels in `ptx`.
pub fn entries(ptx: &str) -> BTreeSet<&str> {
    ptx.lines().filter_map(|line| line.split_once(".entry ")?.1.split('(').next()).collect()
}
