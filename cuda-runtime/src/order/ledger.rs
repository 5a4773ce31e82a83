//! Which operations last used which bytes, so that a new operation knows what it must wait for.
//!
//! A device has one ledger, behind one lock. An operation takes the lock once, to learn its
//! dependencies and to add its own accesses in the same step. That puts conflicting operations in
//! one order, whichever threads and streams they come from.

use std::sync::Arc;

use super::lineage::Lineage;
use super::timeline::{OPEN_ENDED, Timeline};

/// From this many entries on, a resource's full list is compacted before it grows.
const COMPACT_FROM: usize = 32;

/// Identifies a resource in the ledger: an allocation, or all the variables of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ResourceId(pub(super) usize);

/// A read or a write of the bytes `start..end` of a resource.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub resource: ResourceId,
    pub start: usize,
    pub end: usize,
    pub writes: bool,
}

impl Access {
    pub fn whole(resource: ResourceId, writes: bool) -> Self {
        Self { resource, start: 0, end: usize::MAX, writes }
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && self.start < other.end && other.start < self.end
    }

    /// Whether everything that conflicts with `other` also conflicts with this.
    fn covers(&self, other: &Self) -> bool {
        (self.writes || !other.writes) && self.start <= other.start && other.end <= self.end
    }
}

struct Entry {
    access: Access,
    timeline: Arc<Timeline>,
    ticket: u64,
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// For each `ResourceId`, the accesses that may be unfinished.
    resources: Vec<Vec<Entry>>,
    pub lineage: Lineage,
    free_ids: Vec<ResourceId>,
}

impl Ledger {
    pub fn add_resource(&mut self) -> ResourceId {
        self.free_ids.pop().unwrap_or_else(|| {
            self.resources.push(Vec::with_capacity(4));
            self.lineage.add_resource();
            ResourceId(self.resources.len() - 1)
        })
    }

    pub fn remove_resource(&mut self, resource: ResourceId) {
        self.resources[resource.0].clear();
        self.lineage.clear_resource(resource);
        self.free_ids.push(resource);
    }

    /// Adds an access under `ticket`, and calls `depend` for the work on other streams that must
    /// come first. The caller has to make its stream wait for that work, because the ledger forgets
    /// the entries that the new one covers.
    #[inline(always)]
    pub fn add_access(
        &mut self,
        access: Access,
        timeline: &Arc<Timeline>,
        ticket: u64,
        depend: &mut dyn FnMut(&Arc<Timeline>, u64),
    ) {
        let entries = &mut self.resources[access.resource.0];
        match entries.last_mut() {
            // The same access again on the same stream. The last entry is the newest, so that
            // stream has already waited for everything that conflicts with it.
            Some(last)
                if last.access == access
                    && Arc::ptr_eq(&last.timeline, timeline)
                    && last.ticket != OPEN_ENDED =>
            {
                last.ticket = ticket
            }
            _ => append(entries, Entry { access, timeline: timeline.clone(), ticket }, depend),
        }
    }

    /// The unfinished work that must end before the host may make this access.
    pub fn unfinished_conflicts(&self, access: Access) -> Vec<(Arc<Timeline>, u64)> {
        self.resources[access.resource.0]
            .iter()
            .filter(|entry| {
                access.conflicts_with(&entry.access) && !entry.timeline.is_complete(entry.ticket)
            })
            .map(|entry| (entry.timeline.clone(), entry.ticket))
            .collect()
    }
}

#[cfg(feature = "cudarc-0_19")]
impl Ledger {
    /// Adds an access that no later entry replaces, and that never counts as finished.
    pub fn begin_open_ended(&mut self, access: Access, timeline: &Arc<Timeline>) {
        self.resources[access.resource.0].push(Entry {
            access,
            timeline: timeline.clone(),
            ticket: OPEN_ENDED,
        });
    }

    pub fn end_open_ended(&mut self, access: Access, timeline: &Arc<Timeline>) {
        let entries = &mut self.resources[access.resource.0];
        let is_match = |entry: &Entry| {
            entry.ticket == OPEN_ENDED
                && entry.access == access
                && Arc::ptr_eq(&entry.timeline, timeline)
        };
        if let Some(index) = entries.iter().position(is_match) {
            entries.remove(index);
        }
    }
}

#[inline(never)]
fn append(entries: &mut Vec<Entry>, new: Entry, depend: &mut dyn FnMut(&Arc<Timeline>, u64)) {
    entries.retain(|old| {
        if old.timeline.is_complete(old.ticket) {
            return false;
        }
        if !Arc::ptr_eq(&old.timeline, &new.timeline) {
            if !new.access.conflicts_with(&old.access) {
                return true;
            }
            depend(&old.timeline, old.ticket);
        }
        // The new entry comes after the old one, so it replaces an old one that it covers.
        old.ticket == OPEN_ENDED || !new.access.covers(&old.access)
    });
    if entries.len() >= COMPACT_FROM && entries.len() == entries.capacity() {
        compact(entries);
    }
    entries.push(new);
}

/// Drops finished entries, and merges each stream's reads into one and its writes into another.
/// Merging can only add waits.
#[cold]
fn compact(entries: &mut Vec<Entry>) {
    let key = |entry: &Entry| (entry.timeline.id, entry.access.writes);
    entries.sort_unstable_by_key(key);
    entries.dedup_by(|next, kept| {
        let merges = key(next) == key(kept) && next.ticket.max(kept.ticket) != OPEN_ENDED;
        if merges {
            kept.access.start = kept.access.start.min(next.access.start);
            kept.access.end = kept.access.end.max(next.access.end);
            kept.ticket = kept.ticket.max(next.ticket);
        }
        merges
    });
    entries.retain(|entry| {
        entry.timeline.poll();
        !entry.timeline.is_complete(entry.ticket)
    });
    entries.reserve(entries.len());
}
