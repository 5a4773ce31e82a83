//! Follows the results of checked launches through memory and from stream to stream, so that each
//! wait knows whose failures it must return.
//!
//! The ledger's own entries cannot tell: it forgets a write as soon as that has finished, or a later
//! one covers it. So two things keep `Claim`s, for as long as those are open:
//!
//! - A stream inherits the claims on the memory that its work uses, for the thread that enqueued it.
//! - Written memory gets all the claims that the writing thread has on its stream: the inherited
//!   ones, and one to its own checked launches there.

use std::ops::Range;
use std::sync::Arc;

use super::claims::{Claim, Claims, ThreadToken};
use super::ledger::{Access, ResourceId};
use super::timeline::Timeline;

/// How an operation takes part in the lineage.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    /// It leaves nothing behind that depends on the memory it uses. Such are zeroing, a free and a
    /// blocking transfer, which a buffer's home stream runs for every thread.
    Independent,
    /// Its results may depend on any memory that it uses.
    Derived,
    /// The same, and it may fail a check that a later call has to collect.
    Checked,
}

/// What a launch does to its module's variables.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Variables {
    /// Launches are ordered as if each used all the variables.
    pub access: Access,
    /// The module's `TableKey`.
    pub module: usize,
    /// The indices of those that it can in fact reach.
    pub may_use: &'static [usize],
    pub may_write: &'static [usize],
}

impl Variables {
    /// One variable, as the lineage knows it.
    pub fn one(resource: ResourceId, index: usize) -> Access {
        Access { resource, start: index, end: index + 1, writes: false }
    }
}

/// The claims that one stream has inherited.
#[derive(Default)]
pub(crate) struct Inherited(Claims);

/// The keys of one thread, or of all.
fn heirs(thread: Option<ThreadToken>) -> Range<usize> {
    thread.map_or(0..usize::MAX, |ThreadToken(it)| it as usize..it as usize + 1)
}

impl Inherited {
    pub fn add(&mut self, heir: ThreadToken, claim: &Claim) {
        self.0.add(heirs(Some(heir)), &claim.timeline, claim.thread, claim.ticket);
    }

    /// The open claims of one thread, or of all.
    pub fn of(&self, heir: Option<ThreadToken>) -> Vec<Claim> {
        self.0.oldest_first(heirs(heir))
    }
}

#[derive(Default)]
pub(crate) struct Lineage {
    /// For each `ResourceId`, the work whose results it may hold.
    writers: Vec<Claims>,
    /// Each stream that `has_checks`, and perhaps some that no longer do.
    unsettled: Vec<Arc<Timeline>>,
}

impl Lineage {
    pub(super) fn add_resource(&mut self) {
        self.writers.push(Claims::with_capacity(4));
    }

    pub(super) fn clear_resource(&mut self, resource: ResourceId) {
        self.writers[resource.0].clear();
    }

    /// Notes a checked launch, before its ticket is submitted.
    #[inline]
    pub fn add_checked(&mut self, timeline: &Arc<Timeline>, ticket: u64) {
        if !timeline.has_checks() {
            self.forget_settled();
            self.unsettled.retain(|other| !Arc::ptr_eq(other, timeline));
            self.unsettled.push(timeline.clone());
        }
        timeline.mark_checked(ticket);
    }

    /// Returns whether any claim on the device may still be open.
    pub fn forget_settled(&mut self) -> bool {
        self.unsettled.retain(|timeline| timeline.has_checks());
        !self.unsettled.is_empty()
    }

    /// The work whose failed checks a download of these bytes must return.
    pub fn writers(&self, access: Access) -> Vec<Claim> {
        self.writers[access.resource.0].oldest_first(access.start..access.end)
    }

    /// Passes claims on through an operation of the current thread.
    #[inline(never)]
    pub fn add_operation(
        &mut self,
        flow: Flow,
        accesses: impl Iterator<Item = Access> + Clone,
        variables: &[Variables],
        timeline: &Arc<Timeline>,
        inherited: &mut Inherited,
    ) {
        let thread = ThreadToken::current();
        if flow != Flow::Independent {
            let mut inherit = |Access { resource, start, end, .. }| {
                let writers = self.writers[resource.0].open(start..end);
                let foreign = writers.filter(|it| !it.is_by(timeline, Some(thread)));
                foreign.for_each(|claim| inherited.add(thread, claim));
            };
            accesses.clone().for_each(&mut inherit);
            for Variables { access, may_use, .. } in variables {
                may_use.iter().for_each(|&index| inherit(Variables::one(access.resource, index)));
            }
        }
        let own = timeline.has_checks().then(|| timeline.last_checked());
        let mut write = |Access { resource, start, end, .. }| {
            let writers = &mut self.writers[resource.0];
            for claim in inherited.0.open(heirs(Some(thread))) {
                writers.add(start..end, &claim.timeline, claim.thread, claim.ticket);
            }
            if let Some(ticket) = own {
                writers.add(start..end, timeline, Some(thread), ticket);
            }
        };
        accesses.filter(|access| access.writes).for_each(&mut write);
        for Variables { access, may_write, .. } in variables {
            may_write.iter().for_each(|&index| write(Variables::one(access.resource, index)));
        }
    }
}
