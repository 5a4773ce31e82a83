//! The access being checked, and whether it conflicts with an earlier one.

use super::block_clocks::HappensBefore;
use super::epoch::{Epoch, EpochLayout};
use crate::program::{Site, Strength};
use std::cell::Cell;

/// One lane's access. The lanes of a warp reuse one value, and change only `epoch`.
pub(crate) struct CurrentAccess<'a> {
    pub happens_before: HappensBefore<'a>,
    pub layout: EpochLayout,
    /// The program's sites, to look up the strength of an earlier access.
    pub sites: &'a [Site],
    pub site: Site,
    pub epoch: Epoch,
    /// Set when the verdict on a read depended on which lane made it. The caller may then not skip
    /// the other lanes that read the same address.
    pub depends_on_lane: Cell<bool>,
}

impl CurrentAccess<'_> {
    /// Whether `earlier` happens before this access.
    #[inline(always)]
    pub(super) fn is_after(&self, earlier: Epoch) -> bool {
        let layout = self.layout;
        self.happens_before.is_after(
            layout.thread(self.epoch),
            layout.thread(earlier),
            layout.time(earlier),
        )
    }

    /// Fails with `earlier` if it races with this access. The caller knows that one of them writes.
    #[inline(always)]
    pub(super) fn check(&self, earlier: Option<Epoch>) -> Result<(), Epoch> {
        match earlier {
            Some(earlier) if !self.is_after(earlier) => self.check_unordered(earlier),
            _ => Ok(()),
        }
    }

    /// Two unordered accesses do not race if both are strong, or if they are warp-synchronous.
    #[inline(never)]
    fn check_unordered(&self, earlier: Epoch) -> Result<(), Epoch> {
        let strengths = [self.site.strength, self.sites[self.layout.site(earlier)].strength];
        // Older warp-synchronous code communicates through `volatile`, often on only one side.
        let is_warp_synchronous =
            self.distance(earlier, self.epoch) == 1 && strengths.contains(&Strength::Volatile);
        if is_warp_synchronous || !strengths.contains(&Strength::Plain) {
            Ok(())
        } else {
            Err(earlier)
        }
    }

    /// How far apart two threads are in the hierarchy: 1 within a warp, and one more for each
    /// further bit of the thread number up to the highest that differs.
    #[inline(always)]
    pub(super) fn distance(&self, a: Epoch, b: Epoch) -> u32 {
        ((self.layout.thread(a ^ b) >> 4) | 1).ilog2() + 1
    }
}
