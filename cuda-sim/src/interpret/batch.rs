use crate::bounds::{Region, Request};
use crate::lanes::{Lanes, Row};
use crate::program::{Access, Action};

/// Some lanes of one access, whose addresses are all in one window.
pub(super) struct Batch<'b> {
    pub access: &'b Access,
    pub addresses: &'b Row,
    /// The bytes that each lane touches.
    pub len: usize,
    pub lanes: Lanes,
    pub region: Region,
}

impl Batch<'_> {
    #[inline]
    pub fn offset(&self, lane: usize) -> usize {
        self.region.offset(self.addresses[lane])
    }

    pub fn request(&self, lane: usize) -> Request {
        let (writes, origin) = (!matches!(self.access.action, Action::Load), self.access.origin);
        Request { address: self.addresses[lane], len: self.len, writes, origin }
    }

    /// The lanes, but of each run of neighbours with one address only the first `kept`.
    #[inline]
    pub fn without_repeats(&self, kept: u32) -> Lanes {
        let is_repeat =
            |lane: usize| u32::from(self.addresses[lane] == self.addresses[lane - 1]) << lane;
        let repeats = (1..32).map(is_repeat).sum::<Lanes>() & self.lanes & (self.lanes << 1);
        self.lanes & !(0..kept).fold(repeats, |dropped, back| dropped & (repeats << back))
    }

    /// The bits of a mask of changed bytes that belong to one element.
    pub fn bytes_of(&self, element: usize) -> u32 {
        let bytes = self.access.scalar.bytes;
        !(!0 << bytes) << (element * bytes)
    }
}
