//! A range of addresses that has passed the bounds check, and where its bytes are stored.

use std::ops::Range;

/// The addresses from `start` up to `end`. A view is a region that covers part of its storage.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    start: u64,
    end: u64,
    /// The address that corresponds to the storage's first byte.
    base: u64,
    pub storage: Storage,
}

/// Which bytes on the host hold a region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// The allocation with this index.
    Global(usize),
    /// A shared variable of the cluster's block with this rank, or with no rank, of the thread's
    /// own block.
    Shared { rank: Option<u8>, slot: usize },
    /// The lane's stack.
    Local,
}

impl Region {
    /// An empty region, which stands for a cache miss.
    pub const NONE: Region = Region { start: 0, end: 0, base: 0, storage: Storage::Local };

    #[inline]
    pub fn holds(&self, address: u64, len: usize) -> bool {
        self.start <= address && address.saturating_add(len as u64) <= self.end
    }

    /// The offset of an address in the storage.
    #[inline]
    pub fn offset(&self, address: u64) -> usize {
        address.wrapping_sub(self.base) as usize
    }

    pub fn new(range: Range<u64>, base: u64, storage: Storage) -> Region {
        Region { start: range.start, end: range.end, base, storage }
    }
}
