//! The access being made, and how it stands to an earlier one.

use super::{Packing, Record, Viewpoint};
use crate::program::{Site, Strength};
use std::cell::Cell;

pub(crate) struct Observer<'a> {
    pub order: Viewpoint<'a>,
    pub packing: Packing,
    pub sites: &'a [Site],
    pub site: Site,
    pub record: Record,
    /// Set when a read passes for a reason that may not hold for the next lane.
    pub depends_on_lane: Cell<bool>,
}

impl Observer<'_> {
    #[inline(always)]
    pub(super) fn is_after(&self, earlier: Record) -> bool {
        let packing = self.packing;
        self.order.is_after(
            packing.thread(self.record),
            packing.thread(earlier),
            packing.time(earlier),
        )
    }

    /// Fails with the earlier access if it races with this one, given that one of them writes.
    #[inline(always)]
    pub(super) fn check(&self, earlier: Option<Record>) -> Result<(), Record> {
        match earlier {
            Some(earlier) if !self.is_after(earlier) => self.check_unordered(earlier),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn check_unordered(&self, earlier: Record) -> Result<(), Record> {
        let strengths = [self.site.strength, self.sites[self.packing.site(earlier)].strength];
        // Older code has a warp's lanes talk through `volatile`, and not always on both sides.
        let is_in_step =
            self.distance(earlier, self.record) == 1 && strengths.contains(&Strength::Volatile);
        if is_in_step || !strengths.contains(&Strength::Plain) { Ok(()) } else { Err(earlier) }
    }

    /// 1 within a warp, and more for threads that are further apart.
    #[inline(always)]
    pub(super) fn distance(&self, a: Record, b: Record) -> u32 {
        ((self.packing.thread(a ^ b) >> 4) | 1).ilog2() + 1
    }
}
