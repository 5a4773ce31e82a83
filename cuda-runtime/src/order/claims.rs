//! `Claim`: the name of some work whose failed checks a call is to return, and lists of such claims.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::timeline::Timeline;

/// From this many claims on, a full list is merged before it grows.
const MERGE_FROM: usize = 128;

/// Identifies a host thread. Unlike a `ThreadId`, it is a number and takes one load to get.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ThreadToken(pub u64);

impl ThreadToken {
    #[inline(always)]
    pub fn current() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        thread_local!(static TOKEN: Cell<u64> = const { Cell::new(0) });
        if TOKEN.get() == 0 {
            TOKEN.set(NEXT.fetch_add(1, Relaxed));
        }
        Self(TOKEN.get())
    }
}

/// The work on one stream, up to a ticket, whose failed checks a call is to return.
#[derive(Clone)]
pub(crate) struct Claim {
    pub timeline: Arc<Timeline>,
    /// The thread that enqueued the work, or `None` for all threads.
    pub thread: Option<ThreadToken>,
    pub ticket: u64,
}

impl Claim {
    /// Whether the work may have a failure left to collect.
    pub fn is_open(&self) -> bool {
        !self.timeline.is_settled(self.ticket)
    }

    pub(super) fn is_by(&self, timeline: &Arc<Timeline>, thread: Option<ThreadToken>) -> bool {
        Arc::ptr_eq(&self.timeline, timeline) && self.thread == thread
    }
}

struct Entry {
    keys: Range<usize>,
    claim: Claim,
    /// Entries are numbered in the order in which they are added.
    number: u64,
}

impl Entry {
    fn source(&self) -> (u64, Option<ThreadToken>) {
        (self.claim.timeline.id, self.claim.thread)
    }

    fn is_open_for(&self, keys: &Range<usize>) -> bool {
        self.keys.start < keys.end && keys.start < self.keys.end && self.claim.is_open()
    }
}

/// Claims that each hold for a range of keys. The keys are the bytes of an allocation, the indices
/// of a module's variables, or the threads that use a stream.
#[derive(Default)]
pub(super) struct Claims {
    /// Sorted by `source`, because an operation may add the claims of many streams.
    entries: Vec<Entry>,
    added: u64,
}

impl Claims {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), added: 0 }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// Takes the parts of a `Claim`, so that the common case touches no reference count.
    #[inline]
    pub fn add(
        &mut self,
        keys: Range<usize>,
        timeline: &Arc<Timeline>,
        thread: Option<ThreadToken>,
        ticket: u64,
    ) {
        let alike = self.indices_of((timeline.id, thread));
        self.added += 1;
        match self.entries[alike].iter_mut().find(|entry| entry.keys == keys) {
            Some(entry) if entry.claim.ticket >= ticket => {}
            Some(entry) => (entry.claim.ticket, entry.number) = (ticket, self.added),
            None => self.insert(keys, Claim { timeline: timeline.clone(), thread, ticket }),
        }
    }

    /// The open claims that hold for any of `keys`, in no particular order.
    #[inline]
    pub fn open(&self, keys: Range<usize>) -> impl Iterator<Item = &Claim> {
        self.entries.iter().filter(move |entry| entry.is_open_for(&keys)).map(|entry| &entry.claim)
    }

    /// As `open`, with the oldest first, whose failure may have caused those of the others.
    pub fn oldest_first(&self, keys: Range<usize>) -> Vec<Claim> {
        let mut open = Vec::from_iter(self.entries.iter().filter(|entry| entry.is_open_for(&keys)));
        open.sort_unstable_by_key(|entry| entry.number);
        open.into_iter().map(|entry| entry.claim.clone()).collect()
    }

    #[inline]
    fn indices_of(&self, source: (u64, Option<ThreadToken>)) -> Range<usize> {
        self.entries.partition_point(|entry| entry.source() < source)
            ..self.entries.partition_point(|entry| entry.source() <= source)
    }

    #[inline(never)]
    fn insert(&mut self, keys: Range<usize>, claim: Claim) {
        let new = Entry { keys, claim, number: self.added };
        let is_covered = |old: &mut Entry| {
            let is_within = new.keys.start <= old.keys.start && old.keys.end <= new.keys.end;
            is_within && old.claim.ticket <= new.claim.ticket
        };
        self.entries.extract_if(self.indices_of(new.source()), is_covered).for_each(drop);
        if self.entries.len() == self.entries.capacity() {
            self.make_room();
        }
        self.entries.insert(self.indices_of(new.source()).end, new);
    }

    fn make_room(&mut self) {
        self.entries.retain(|entry| entry.claim.is_open());
        if self.entries.len() >= MERGE_FROM {
            self.merge();
        }
        if self.entries.len() >= MERGE_FROM {
            self.entries.iter_mut().for_each(|entry| entry.claim.thread = None);
            self.merge();
        }
    }

    /// Merges the claims to each thread's work on each stream. A call may then return a failure that
    /// it need not, but misses none.
    #[cold]
    fn merge(&mut self) {
        self.entries.dedup_by(|next, kept| {
            let merges = next.source() == kept.source();
            if merges {
                kept.keys = kept.keys.start.min(next.keys.start)..kept.keys.end.max(next.keys.end);
                kept.claim.ticket = kept.claim.ticket.max(next.claim.ticket);
            }
            merges
        });
    }
}
