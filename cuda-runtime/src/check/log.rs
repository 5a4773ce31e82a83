//! The memory through which checked kernels report: a status block and a ring of records.
//!
//! The status block is two words of device memory. The first holds the id of the latest launch that
//! failed, so that only one thread of a launch writes a record, and the others can see that they
//! should stop waiting. The second is the counter of a grid-wide sync.
//!
//! The ring is in memory that the host can read at any time. Kernels advance `written`, the host
//! advances `read`, and a kernel that finds the ring full counts itself in `lost`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::parameter::{Header, Tags};
use super::record::{RECORD_WORDS, Record};
use crate::backend::{Backend, Command, MappedBlock, Object, Outcome, StreamId};

const STATUS_BYTES: usize = 16;

/// The indices of the ring's counters, and of its first record.
const WRITTEN: usize = 0;
const READ: usize = 1;
const LOST: usize = 2;
const FIRST_RECORD: usize = 4;
const RECORDS: u64 = 64;

pub(crate) struct Log {
    status: u64,
    ring: MappedBlock,
    /// Ids count up for the life of the memory, so the status block needs no reset between users.
    last_id: AtomicU64,
}

/// How far the host has read a log.
#[derive(Default)]
pub(super) struct Cursor {
    read: u64,
    lost: u64,
}

impl Log {
    pub const RING_WORDS: usize = FIRST_RECORD + RECORDS as usize * RECORD_WORDS;

    /// The memory is ready for any stream on return. No stream of the caller's is used, because
    /// that may be capturing, or have a long queue.
    ///
    /// # Safety
    ///
    /// `ring` is a new block of `RING_WORDS` from `backend`. On success, the log owns it.
    pub unsafe fn create(backend: &dyn Backend, ring: MappedBlock) -> Outcome<Self> {
        let status = with_private_stream(backend, |stream| {
            let address = backend.allocate(stream, STATUS_BYTES)?;
            // SAFETY: the memory is new, and nothing else knows its address.
            unsafe {
                let zeroed = backend
                    .submit(stream, Command::Zero { to: address, bytes: STATUS_BYTES })
                    .and_then(|()| backend.synchronize(stream));
                if zeroed.is_err() {
                    let _ = backend.submit(stream, Command::Free { address, bytes: STATUS_BYTES });
                }
                zeroed.map(|()| address)
            }
        })?;
        Ok(Self { status, ring, last_id: AtomicU64::new(0) })
    }

    /// # Safety
    ///
    /// No launch uses the log any more.
    pub(super) unsafe fn destroy(self, backend: &dyn Backend) {
        let free = Command::Free { address: self.status, bytes: STATUS_BYTES };
        // SAFETY: the caller vouches that the memory is unused.
        unsafe {
            let _ = with_private_stream(backend, |stream| {
                backend.submit(stream, free).and_then(|()| backend.synchronize(stream))
            });
            backend.free_mapped(self.ring);
        }
    }

    /// The header for the next launch. The caller holds the lock of the stream that uses the log.
    #[inline(always)]
    pub fn next_header(&self, tags: Tags) -> Header {
        let id = self.last_id.load(Relaxed) + 1;
        self.last_id.store(id, Relaxed);
        let [a, b, c, d] = tags.pack();
        [self.status, self.ring.address, id, a, b, c, d]
    }

    /// Forgets which launch failed last. A graph starts with this, as each replay has the same ids.
    pub fn reset_status(&self) -> Command<'static> {
        Command::Zero { to: self.status, bytes: 8 }
    }

    /// Zeroes the counter of a grid-wide sync, which a failed launch may have left halfway.
    pub fn reset_grid_sync(&self) -> Command<'static> {
        Command::Zero { to: self.status + 8, bytes: 8 }
    }

    /// Passes on each new record, and returns how many more launches found no room for theirs.
    pub(super) fn read(
        &self,
        backend: &dyn Backend,
        cursor: &mut Cursor,
        mut found: impl FnMut(Record),
    ) -> u64 {
        // SAFETY: the ring lives as long as the log, and each index below is within it.
        let load = |word| unsafe { backend.load_mapped(self.ring, word) };
        let written = load(WRITTEN);
        if written != cursor.read {
            for number in (cursor.read..written).take(RECORDS as usize) {
                let start = FIRST_RECORD + (number % RECORDS) as usize * RECORD_WORDS;
                // SAFETY: a kernel completes its record before it advances `written`, and none
                // overwrites it until `read` has passed it.
                found(unsafe { Record::read(std::array::from_fn(|word| load(start + word))) });
            }
            cursor.read = written;
            // SAFETY: as for `load`.
            unsafe { backend.store_mapped(self.ring, READ, written) };
        }
        let lost = load(LOST);
        lost.saturating_sub(std::mem::replace(&mut cursor.lost, lost))
    }
}

fn with_private_stream<T>(
    backend: &dyn Backend,
    work: impl FnOnce(StreamId) -> Outcome<T>,
) -> Outcome<T> {
    let stream = backend.create_stream()?;
    let outcome = work(stream);
    // SAFETY: the stream was made above, and nothing else has it.
    unsafe { backend.destroy(Object::Stream(stream)) };
    outcome
}
