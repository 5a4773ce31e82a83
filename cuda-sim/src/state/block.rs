//! The state of one block, apart from its warps.

use crate::fault::Fault;
use crate::race::BlockClocks;

#[derive(Default)]
pub(crate) struct Block {
    /// Its `blockIdx`.
    pub index: [u32; 3],
    /// Its place in its cluster.
    pub rank: usize,
    pub clocks: BlockClocks,
    /// The first read of unwritten shared memory. If a write to that place follows before the next
    /// barrier, the mistake is a race, and is reported as one.
    pub deferred_uninit_read: Option<Box<Fault>>,
}
