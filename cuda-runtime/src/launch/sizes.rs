//! The sizes of a launch's grid, block or cluster, before they are checked.

use crate::dims::Dims;

/// The sizes that a launch was given. They are converted where the compiler still knows their
/// types, so that unsigned ones need no check.
#[derive(Clone, Copy, Debug)]
pub(super) enum Sizes {
    Valid([u64; 3]),
    Negative { axis: usize, size: i64 },
}

impl Sizes {
    #[inline]
    pub fn new(dims: impl Dims) -> Self {
        let sizes = dims.axes();
        match (0..3).find(|&axis| sizes[axis] < 0) {
            None => Self::Valid(sizes.map(|size| size as u64)),
            Some(axis) => Self::Negative { axis, size: sizes[axis] as i64 },
        }
    }
}
