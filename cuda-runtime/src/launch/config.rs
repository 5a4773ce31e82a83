//! The [`Launch`] value: the stream and the shape that the caller asks for.

use super::dims::{Dims, Sizes};
use crate::stream::Stream;

/// Where and in what shape a kernel runs: the first argument of every launcher.
///
/// [`Stream::launch`] and [`Stream::threads`] make one. Its sizes are checked at the launch.
#[derive(Clone, Copy, Debug)]
#[must_use = "pass it to a kernel's launcher"]
pub struct Launch<'a> {
    pub(super) stream: &'a Stream,
    /// In blocks if there is a `block`, and otherwise in threads.
    pub(super) extent: Sizes,
    pub(super) block: Option<Sizes>,
    pub(super) cluster: Option<Sizes>,
    pub(super) shared_bytes: usize,
    pub(super) cooperative: bool,
}

impl Stream {
    /// A launch of `grid` blocks of `block` threads each.
    pub fn launch(&self, grid: impl Dims, block: impl Dims) -> Launch<'_> {
        Launch { block: Some(Sizes::new(block)), ..self.threads(grid) }
    }

    /// A launch of at least `count` threads along each axis, in blocks that suit the kernel.
    ///
    /// The count is rounded up to whole blocks, so the kernel must check its index.
    pub fn threads(&self, count: impl Dims) -> Launch<'_> {
        Launch {
            stream: self,
            extent: Sizes::new(count),
            block: None,
            cluster: None,
            shared_bytes: 0,
            cooperative: false,
        }
    }
}

impl Launch<'_> {
    /// Gives each block this much dynamic shared memory. More than 48 KiB needs no further step.
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    /// Runs all the blocks at once, so that the whole grid can synchronise.
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// Groups the blocks into clusters of this size, on `sm_90` and later.
    pub fn cluster(self, blocks: impl Dims) -> Self {
        Self { cluster: Some(Sizes::new(blocks)), ..self }
    }
}
