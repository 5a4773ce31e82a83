//! An access that asks to be allowed, and the answers that it can get.

use std::ops::Range;

/// Addresses that an access may touch, and the bytes behind them.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    start: u64,
    end: u64,
    /// The address of the place's first byte.
    base: u64,
    pub storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Global(usize),
    /// With no rank, in the thread's own block.
    Shared {
        rank: Option<u8>,
        slot: usize,
    },
    /// On the lane's stack.
    Local,
}

impl Region {
    pub const NONE: Region = Region { start: 0, end: 0, base: 0, storage: Storage::Local };

    #[inline]
    pub fn holds(&self, address: u64, len: usize) -> bool {
        self.start <= address && address.saturating_add(len as u64) <= self.end
    }

    #[inline]
    pub fn offset(&self, address: u64) -> usize {
        address.wrapping_sub(self.base) as usize
    }

    pub fn new(range: Range<u64>, base: u64, storage: Storage) -> Region {
        Region { start: range.start, end: range.end, base, storage }
    }
}
