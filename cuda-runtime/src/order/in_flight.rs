//! The launches that may still be running.
//!
//! A GPU reports a fault late, and does not say which kernel caused it. The error lists these
//! launches as the candidates.

use std::sync::Arc;

use super::timeline::Timeline;
use crate::error::LaunchSite;

/// The most launch sites that are kept. With more, a fault's message omits some.
const SITES: usize = 64;

/// The latest launch from each call site on each stream, in the order of their first launches.
pub(crate) struct InFlight(Vec<(LaunchSite, Arc<Timeline>, u64)>);

impl Default for InFlight {
    fn default() -> Self {
        Self(Vec::with_capacity(SITES))
    }
}

impl InFlight {
    #[inline]
    pub fn add(&mut self, site: LaunchSite, timeline: &Arc<Timeline>, ticket: u64) {
        let known = self.0.iter_mut().rev().find(|(known, on, _)| {
            std::ptr::eq(known.location, site.location)
                && std::ptr::eq(known.kernel, site.kernel)
                && Arc::ptr_eq(on, timeline)
        });
        match known {
            Some((.., latest)) => *latest = ticket,
            None => self.push(site, timeline, ticket),
        }
    }

    #[inline(never)]
    fn push(&mut self, site: LaunchSite, timeline: &Arc<Timeline>, ticket: u64) {
        if self.0.len() == SITES {
            self.0.retain(|(_, on, ticket)| !on.is_complete(*ticket));
        }
        if self.0.len() == SITES {
            // Both ends are kept: a fault comes from the oldest work if the queues are long, and
            // from the newest if the host has merely not looked for a while.
            self.0.remove(SITES / 2);
        }
        self.0.push((site, timeline.clone(), ticket));
    }

    pub fn unfinished(&self) -> Vec<LaunchSite> {
        let mut sites = Vec::new();
        for (site, on, ticket) in &self.0 {
            if !on.is_complete(*ticket) && !sites.contains(site) {
                sites.push(*site);
            }
        }
        sites
    }
}
