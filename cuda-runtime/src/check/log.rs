//! The memory through which checked kernels report: a status block and a ring of records.
//!
//! The status block is two words of device memory. The first holds the id of the latest launch that
//! failed, so that only one thread of a launch writes a record, and the others can see that they
//! should stop waiting. The second is the counter of a grid-wide sync.
//!
//! The ring is in memory that the host can read at any time. Kernels advance `written`, the host
//! advances `read`, and a kernel that finds the ring full counts itself in `lost` and leaves its
//! ticket in `last_lost`. Each record has the count so far, which places the lost among the recorded.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::parameter::{Header, Tags};
use super::record::{RECORD_WORDS, Record};
use crate::backend::{Backend, Command, MappedBlock, Object, Outcome};
use crate::lock::lock;
use crate::order::{ThreadToken, Timeline};

const STATUS_BYTES: usize = 16;

/// The indices of the ring's counters, and of its first record.
const WRITTEN: usize = 0;
const READ: usize = 1;
const LOST: usize = 2;
const LAST_LOST: usize = 3;
const FIRST_RECORD: usize = 4;
const RECORDS: u64 = 64;

pub(crate) struct Log {
    status: u64,
    ring: MappedBlock,
    /// Ids count up for the life of the memory, so the status block needs no reset between users.
    last_id: AtomicU64,
    /// Whether the status block must be zeroed in front of the next launch.
    needs_reset: AtomicBool,
    /// The `ThreadToken` of the latest launch, or 0.
    last_launcher: AtomicU64,
    /// The threads with launches that may be unsettled, each with a ticket that none of those is
    /// after. A lost failure is from one of them.
    launchers: Mutex<Vec<(ThreadToken, u64)>>,
}

/// What a log tells, in the order of the launches.
pub(super) enum Finding {
    Record(Record),
    /// This many launches found no room for their records. None has a ticket after `last`.
    Lost {
        count: u64,
        last: u64,
    },
}

/// How far the host has read a log.
#[derive(Default)]
pub(super) struct Cursor {
    read: u64,
    lost: u64,
}

impl Log {
    pub const RING_WORDS: usize = FIRST_RECORD + RECORDS as usize * RECORD_WORDS;

    /// Waits for no stream. The status block is zeroed later, on the stream of its first launch.
    ///
    /// # Safety
    ///
    /// `ring` is a new block of `RING_WORDS` from `backend`. On success, the log owns it.
    pub unsafe fn create(backend: &dyn Backend, ring: MappedBlock) -> Outcome<Self> {
        Ok(Self {
            status: backend.allocate_unordered(STATUS_BYTES)?,
            ring,
            last_id: AtomicU64::new(0),
            needs_reset: AtomicBool::new(true),
            last_launcher: AtomicU64::new(0),
            launchers: Mutex::default(),
        })
    }

    /// # Safety
    ///
    /// No launch uses the log any more.
    pub(super) unsafe fn destroy(self, backend: &dyn Backend) {
        let free = Command::Free { address: self.status, bytes: STATUS_BYTES };
        // SAFETY: the caller vouches that the memory is unused, and nothing else has the stream.
        unsafe {
            if let Ok(stream) = backend.create_stream() {
                let _ = backend.submit(stream, free).and_then(|()| backend.synchronize(stream));
                backend.destroy(Object::Stream(stream));
            }
            backend.free_mapped(self.ring);
        }
    }

    /// Prepares the log for a new user.
    pub(super) fn hand_over(&self, needs_reset: bool) {
        self.needs_reset.fetch_or(needs_reset, Relaxed);
        self.last_launcher.store(0, Relaxed);
        lock(&self.launchers).clear();
    }

    /// Notes who makes the next launch on `timeline`, whose stream the caller has locked.
    #[inline(always)]
    pub fn note_launcher(&self, thread: ThreadToken, timeline: &Timeline) {
        if self.last_launcher.load(Relaxed) != thread.0 {
            self.change_launcher(thread, timeline);
        }
    }

    #[cold]
    fn change_launcher(&self, thread: ThreadToken, timeline: &Timeline) {
        self.last_launcher.store(thread.0, Relaxed);
        let mut launchers = lock(&self.launchers);
        if let Some((_, last)) = launchers.last_mut() {
            *last = timeline.last_checked();
        }
        launchers.retain(|&(other, last)| other != thread && !timeline.is_settled(last));
        launchers.push((thread, u64::MAX));
    }

    pub(super) fn launchers(&self) -> Vec<(ThreadToken, u64)> {
        lock(&self.launchers).clone()
    }

    /// The header for the next launch. The caller holds the lock of the stream that uses the log.
    #[inline(always)]
    pub fn next_header(&self, tags: Tags, is_cooperative: bool) -> Header {
        let id = self.last_id.load(Relaxed) + 1;
        self.last_id.store(id, Relaxed);
        let [a, b, c, d] = tags.pack();
        // The id's highest bit tells the kernel whether it may sync its grid.
        [self.status, self.ring.address, id | u64::from(is_cooperative) << 63, a, b, c, d]
    }

    #[inline(always)]
    pub fn needs_reset(&self) -> bool {
        self.needs_reset.load(Relaxed)
    }

    /// Zeroes the status block with a command that `submit` puts in front of the next launch.
    pub fn reset<E>(&self, submit: impl FnOnce(Command<'_>) -> Result<(), E>) -> Result<(), E> {
        submit(Command::Zero { to: self.status, bytes: STATUS_BYTES })?;
        self.needs_reset.store(false, Relaxed);
        Ok(())
    }

    /// Passes on all that is new in the log.
    pub(super) fn read(
        &self,
        backend: &dyn Backend,
        cursor: &mut Cursor,
        mut found: impl FnMut(Finding),
    ) {
        // SAFETY: the ring lives as long as the log, and each index below is within it.
        let load = |word| unsafe { backend.load_mapped(self.ring, word) };
        // In this order, no record that is left for the next read comes before one of the `lost`.
        let (lost, written) = (load(LOST), load(WRITTEN));
        let mut lost_up_to = |total: u64, limit: u64| {
            let count = total.saturating_sub(cursor.lost);
            cursor.lost += count;
            (count > 0).then(|| Finding::Lost { count, last: load(LAST_LOST).min(limit) })
        };
        for number in (cursor.read..written).take(RECORDS as usize) {
            let start = FIRST_RECORD + (number % RECORDS) as usize * RECORD_WORDS;
            // SAFETY: a kernel completes its record before it advances `written`, and none
            // overwrites it until `read` has passed it.
            let record = unsafe { Record::read(std::array::from_fn(|word| load(start + word))) };
            let before = lost_up_to(record.lost_before, record.tags.ticket.saturating_sub(1));
            before.into_iter().chain([Finding::Record(record)]).for_each(&mut found);
        }
        lost_up_to(lost, u64::MAX).into_iter().for_each(found);
        if written != cursor.read {
            cursor.read = written;
            // SAFETY: as for `load`.
            unsafe { backend.store_mapped(self.ring, READ, written) };
        }
    }
}
