//! An access to be checked, and the messages for one that is out of bounds.

use crate::error::FaultKind;
use std::ops::Range;

/// An access of one lane, at a generic address.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub address: u64,
    pub len: usize,
    pub writes: bool,
    /// The kernel parameter that the address provably derives from.
    pub origin: Option<usize>,
}

impl Request {
    pub fn verb(&self) -> &'static str {
        if self.writes { "write" } else { "read" }
    }

    pub fn is_within(&self, range: &Range<u64>) -> bool {
        range.start <= self.address && self.address.saturating_add(self.len as u64) <= range.end
    }

    /// How far the access's first byte is outside `range`, or 0 if it is inside.
    pub fn distance(&self, range: &Range<u64>) -> u64 {
        range
            .start
            .saturating_sub(self.address)
            .max(self.address.saturating_add(1).saturating_sub(range.end))
    }
}

/// Why an access is not allowed: the kind of fault, and its message.
pub(crate) type Violation = (FaultKind, String);

/// An access outside `range`, which `what` names, counted in bytes.
pub(crate) fn byte_overrun(request: Request, range: &Range<u64>, what: &str) -> Violation {
    let (offset, size) =
        (request.address.wrapping_sub(range.start) as i64, range.end - range.start);
    let (verb, len) = (request.verb(), request.len);
    (
        FaultKind::OutOfBounds,
        format!("out-of-bounds {verb} of {len} bytes at byte {offset} of {what}, of {size} bytes"),
    )
}

/// An access that is near nothing valid. `memory` ends the sentence.
pub(crate) fn wild_access(request: Request, memory: &str) -> Violation {
    (
        FaultKind::OutOfBounds,
        format!("out-of-bounds {} at {:#x}, {memory}", request.verb(), request.address),
    )
}
