//! An access that asks to be allowed, and the answers that it can get.

use crate::FaultKind;
use std::ops::Range;

/// An access of one lane, at a generic address.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub address: u64,
    pub len: usize,
    pub writes: bool,
    pub origin: Option<usize>,
}

impl Request {
    pub fn verb(&self) -> &'static str {
        if self.writes { "write" } else { "read" }
    }

    pub fn is_within(&self, range: &Range<u64>) -> bool {
        range.start <= self.address && self.address.saturating_add(self.len as u64) <= range.end
    }

    pub fn distance(&self, range: &Range<u64>) -> u64 {
        range
            .start
            .saturating_sub(self.address)
            .max(self.address.saturating_add(1).saturating_sub(range.end))
    }
}

/// Addresses that an access may touch, and the bytes behind them.
#[derive(Clone, Copy)]
pub(super) struct Window {
    start: u64,
    end: u64,
    /// The address of the place's first byte.
    base: u64,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Global(usize),
    /// With no rank, in the thread's own block.
    Shared {
        rank: Option<u8>,
        slot: usize,
    },
    /// On the lane's stack.
    Local,
}

impl Window {
    pub const NONE: Window = Window { start: 0, end: 0, base: 0, place: Place::Local };

    #[inline]
    pub fn holds(&self, address: u64, len: usize) -> bool {
        self.start <= address && address.saturating_add(len as u64) <= self.end
    }

    #[inline]
    pub fn offset(&self, address: u64) -> usize {
        address.wrapping_sub(self.base) as usize
    }

    pub fn new(range: Range<u64>, base: u64, place: Place) -> Window {
        Window { start: range.start, end: range.end, base, place }
    }
}

pub(super) type Refusal = (FaultKind, String);

pub(super) fn byte_overrun(request: Request, range: &Range<u64>, what: &str) -> Refusal {
    let (offset, size) =
        (request.address.wrapping_sub(range.start) as i64, range.end - range.start);
    let (verb, len) = (request.verb(), request.len);
    (
        FaultKind::OutOfBounds,
        format!("out-of-bounds {verb} of {len} bytes at byte {offset} of {what}, of {size} bytes"),
    )
}

pub(super) fn stray(request: Request, memory: &str) -> Refusal {
    (
        FaultKind::OutOfBounds,
        format!("out-of-bounds {} at {:#x}, {memory}", request.verb(), request.address),
    )
}
