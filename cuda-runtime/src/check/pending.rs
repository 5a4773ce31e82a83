//! The failures that have been read from a log, and that no call has returned yet.

use std::sync::Arc;

use super::record::Record;
use super::watch::{Collector, Watches};
use crate::order::{Claim, Timeline};

/// From this many failures on, further ones are only counted.
const LIMIT: usize = 1024;

/// A launch that failed, and how many later ones are reported along with it.
#[derive(Clone, Copy)]
pub(crate) struct FailedLaunch {
    pub record: Record,
    /// How many launches failed. Of several stand-ins for the same lost failures, only one counts them.
    pub count: u64,
    /// Makes this a stand-in for failures that found their log full. `record` is then a copy of the
    /// last before them, with the thread and the first ticket that they may have. This is the last.
    pub lost_until: Option<u64>,
}

impl FailedLaunch {
    /// Counts `later` as further failures.
    pub fn followed_by(self, later: Self) -> Self {
        Self { count: self.count.saturating_add(later.count), ..self }
    }
}

struct Entry {
    failure: FailedLaunch,
    timeline: Arc<Timeline>,
}

impl Entry {
    fn is_in(&self, claim: &Claim) -> bool {
        let tags = &self.failure.record.tags;
        Arc::ptr_eq(&self.timeline, &claim.timeline)
            && tags.ticket <= claim.ticket
            && claim.thread.is_none_or(|thread| thread == tags.thread)
    }

    /// All the work of this failure's thread on its stream.
    fn origin(&self) -> Claim {
        let thread = Some(self.failure.record.tags.thread);
        Claim { timeline: self.timeline.clone(), thread, ticket: u64::MAX }
    }
}

#[derive(Default)]
pub(super) struct Pending {
    /// In the order in which they were read.
    entries: Vec<Entry>,
    /// The failures for which there was no room, as one. Only `take_all` returns them.
    overflow: Option<FailedLaunch>,
    /// The streams that those came from, which may now have nothing left to collect.
    pub relieved: Vec<Arc<Timeline>>,
    pub watches: Watches,
}

impl Pending {
    pub fn add(&mut self, failure: FailedLaunch, timeline: &Arc<Timeline>) {
        let new = Entry { failure, timeline: timeline.clone() };
        if self.entries.len() >= LIMIT {
            let origin = new.origin();
            if let Some(known) = self.entries.iter_mut().rfind(|entry| entry.is_in(&origin)) {
                known.failure = known.failure.followed_by(failure);
                return;
            }
            // The oldest is the least likely still to be collected.
            let Entry { failure, timeline } = self.entries.remove(0);
            self.overflow = Some(self.overflow.map_or(failure, |it| it.followed_by(failure)));
            self.relieved.push(timeline);
        }
        self.entries.push(new);
    }

    /// Removes the failures within the claim, and returns them as one: the earliest. A stand-in stays
    /// for the tickets after the claim, since any of those may be the one that failed.
    pub fn take(&mut self, claim: &Claim, collector: Collector) -> Option<FailedLaunch> {
        let mut taken = Vec::new();
        self.entries.retain_mut(|entry| {
            if !entry.is_in(claim) {
                return true;
            }
            self.watches.share(entry.failure, collector, |claim| entry.is_in(claim));
            let failure = &mut entry.failure;
            taken.push(*failure);
            (failure.record.tags.ticket, failure.count) = (claim.ticket.saturating_add(1), 0);
            failure.lost_until.is_some_and(|last| claim.ticket < last)
        });
        taken.into_iter().reduce(|a, b| {
            let is_in_order = a.record.tags.ticket <= b.record.tags.ticket;
            if is_in_order { a.followed_by(b) } else { b.followed_by(a) }
        })
    }

    /// Removes everything, and returns one failure for each thread on each stream. Those beyond
    /// `most` are counted in the last.
    pub fn take_all(&mut self, most: usize) -> Vec<FailedLaunch> {
        let mut all = Vec::from_iter(self.overflow.take());
        while let Some(origin) = self.entries.first().map(Entry::origin) {
            all.extend(self.take(&origin, Collector::Blocking));
        }
        let rest = all.split_off(all.len().min(most - 1));
        all.extend(rest.into_iter().reduce(FailedLaunch::followed_by));
        all
    }

    /// Removes the failures that were read last, up to `most` of them.
    pub fn take_latest(&mut self, most: usize) -> Vec<FailedLaunch> {
        let start = self.entries.len().saturating_sub(most);
        self.entries.drain(start..).map(|entry| entry.failure).collect()
    }

    /// The ticket of the earliest failure on this timeline.
    pub fn first_ticket(&self, timeline: &Arc<Timeline>) -> Option<u64> {
        let on_timeline = self.entries.iter().filter(|it| Arc::ptr_eq(&it.timeline, timeline));
        on_timeline.map(|entry| entry.failure.record.tags.ticket).min()
    }
}
