//! Who has written a resource, so that a download knows whose failed checks it must return.
//!
//! The ledger's own entries cannot tell: it forgets a write as soon as a later one covers it. Only
//! writes on a stream that has had a checked launch are kept here. They need not be checked launches
//! themselves, since they may pass on what a failed one left behind.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::timeline::Timeline;

/// From this many writes on, a full list is merged before it grows.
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
    fn is_open(&self) -> bool {
        !self.timeline.is_settled(self.ticket)
    }

    fn is_by(&self, timeline: &Arc<Timeline>, thread: ThreadToken) -> bool {
        Arc::ptr_eq(&self.timeline, timeline) && self.thread == Some(thread)
    }
}

/// The bytes of each write to one resource and who made it, oldest first.
pub(super) struct Writers(Vec<(Range<usize>, Claim)>);

impl Writers {
    pub fn new() -> Self {
        Self(Vec::with_capacity(4))
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds a write by the current thread.
    #[inline]
    pub fn add(&mut self, bytes: Range<usize>, timeline: &Arc<Timeline>, ticket: u64) {
        let thread = ThreadToken::current();
        match self.0.last_mut() {
            Some((last, claim)) if *last == bytes && claim.is_by(timeline, thread) => {
                claim.ticket = ticket
            }
            _ => self.append(bytes, timeline, thread, ticket),
        }
    }

    /// A claim for each write that overlaps `bytes` and may have failures left.
    pub fn claims(&self, bytes: Range<usize>) -> Vec<Claim> {
        let overlaps =
            |written: &Range<usize>| written.start < bytes.end && bytes.start < written.end;
        let open = self.0.iter().filter(|(written, claim)| overlaps(written) && claim.is_open());
        open.map(|(_, claim)| claim.clone()).collect()
    }

    #[inline(never)]
    fn append(
        &mut self,
        bytes: Range<usize>,
        timeline: &Arc<Timeline>,
        thread: ThreadToken,
        ticket: u64,
    ) {
        self.0.retain(|(old, claim)| {
            let is_covered = bytes.start <= old.start && old.end <= bytes.end;
            !(is_covered && claim.is_by(timeline, thread)) && claim.is_open()
        });
        if self.0.len() >= MERGE_FROM && self.0.len() == self.0.capacity() {
            self.merge();
            if self.0.len() >= MERGE_FROM {
                self.0.iter_mut().for_each(|(_, claim)| claim.thread = None);
                self.merge();
            }
        }
        self.0.push((bytes, Claim { timeline: timeline.clone(), thread: Some(thread), ticket }));
    }

    /// Merges the writes of each thread on each stream. A download may then return a failure that it
    /// need not, but misses none.
    #[cold]
    fn merge(&mut self) {
        let key = |claim: &Claim| (claim.timeline.id, claim.thread);
        self.0.sort_unstable_by_key(|(_, claim)| key(claim));
        self.0.dedup_by(|(bytes, claim), (kept_bytes, kept)| {
            let merges = key(claim) == key(kept);
            if merges {
                *kept_bytes = kept_bytes.start.min(bytes.start)..kept_bytes.end.max(bytes.end);
                kept.ticket = kept.ticket.max(claim.ticket);
            }
            merges
        });
    }
}
