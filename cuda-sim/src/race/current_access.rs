//! The access being made, and how it stands to an earlier one.

use super::block_clocks::HappensBefore;
use super::epoch::{Epoch, EpochLayout};
use crate::program::{Site, Strength};
use std::cell::Cell;

pub(crate) struct CurrentAccess<'a> {
    pub happens_before: HappensBefore<'a>,
    pub layout: EpochLayout,
    pub sites: &'a [Site],
    pub site: Site,
    pub epoch: Epoch,
    /// Set when a read passes for a reason that may not hold for the next lane.
    pub depends_on_lane: Cell<bool>,
}

impl CurrentAccess<'_> {
    #[inline(always)]
    pub(super) fn is_after(&self, earlier: Epoch) -> bool {
        let layout = self.layout;
        self.happens_before.is_after(
            layout.thread(self.epoch),
            layout.thread(earlier),
            layout.time(earlier),
        )
    }

    /// Fails with the earlier access if it races with this one, given that one of them writes.
    #[inline(always)]
    pub(super) fn check(&self, earlier: Option<Epoch>) -> Result<(), Epoch> {
        match earlier {
            Some(earlier) if !self.is_after(earlier) => self.check_unordered(earlier),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn check_unordered(&self, earlier: Epoch) -> Result<(), Epoch> {
        let strengths = [self.site.strength, self.sites[self.layout.site(earlier)].strength];
        // Older code has a warp's lanes talk through `volatile`, and not always on both sides.
        let is_warp_synchronous =
            self.distance(earlier, self.epoch) == 1 && strengths.contains(&Strength::Volatile);
        if is_warp_synchronous || !strengths.contains(&Strength::Plain) {
            Ok(())
        } else {
            Err(earlier)
        }
    }

    /// 1 within a warp, and more for threads that are further apart.
    #[inline(always)]
    pub(super) fn distance(&self, a: Epoch, b: Epoch) -> u32 {
        ((self.layout.thread(a ^ b) >> 4) | 1).ilog2() + 1
    }
}
