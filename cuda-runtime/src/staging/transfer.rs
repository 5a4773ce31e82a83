//! Copies of any size, in pieces that pass through the slots of one staging buffer, as in a ring.
//!
//! While the device moves one piece, the host fills or empties the next. Slices of pinned memory
//! need no staging buffer. Variables get none, nor does anything when no buffer is free: the driver
//! stages those, more slowly. Elements with padding are never uploaded from where they are, since
//! the padding can only be zeroed in a copy.

use super::copier::run_copies;
use super::cores::thread_count;
use super::device_range::DeviceRange;
use super::host_copy::HostCopy;
use super::host_slice::HostSlice;
use super::sync_guard::SyncGuard;
use crate::backend::{Command, EventId};
use crate::context::{Lease, SLOTS};
use crate::error::{Error, Result};
use crate::stream::Stream;

/// More pieces shorten the first and the last, with which nothing overlaps, but each costs a few
/// driver calls. So a transfer aims for this many, within the sizes below.
const PIECES: usize = 16;
const MIN_PIECE: usize = 512 << 10;
const MAX_PIECE: usize = 4 << 20;
/// With few threads the host falls behind the device, and pieces that wait drop out of the cache.
/// So each thread allows this many bytes in a piece, and one piece in flight.
const PIECE_BYTES_PER_THREAD: usize = 1 << 20;

pub(crate) struct Transfer<'a> {
    // Declared before the ring, so that the stream is idle before the buffer returns to the pool.
    sync_guard: SyncGuard<'a>,
    ring: Option<Ring<'a>>,
    /// The bytes of the whole transfer.
    bytes: usize,
}

struct Ring<'a> {
    stream: &'a Stream,
    lease: Lease<'a>,
    piece: usize,
    /// At least two: one for the host and one for the device.
    slots: usize,
    /// The pieces uploaded so far. Each waits for the one that had its slot before.
    uploaded: usize,
}

impl<'a> Transfer<'a> {
    /// `bytes` is the sum of all that will be uploaded, or more.
    pub fn begin(stream: &'a Stream, bytes: usize) -> Result<Self> {
        stream.context().check_fault()?;
        Ok(Self { sync_guard: SyncGuard { stream, busy: false }, ring: None, bytes })
    }

    /// Says that the stream is getting other work, which `finish` must wait for.
    pub fn expect_work(&mut self) {
        self.sync_guard.busy = true;
    }

    pub fn finish(mut self) -> Result<()> {
        self.sync_guard.wait()
    }

    /// Leases a staging buffer if the slice needs one. Returns whether the slice goes through it.
    fn stage(&mut self, slice: HostSlice, range: DeviceRange<'_>) -> Result<bool> {
        let stream = self.sync_guard.stream;
        self.sync_guard.busy = true;
        if slice.padding.is_none() && stream.context().pinned.contains(slice.start, range.bytes) {
            return Ok(false);
        }
        if self.ring.is_none() && !range.in_one_copy {
            self.ring = stream
                .context()
                .staging
                .lease(self.bytes)
                .map(|lease| Ring::new(stream, lease, self.bytes));
        }
        if self.ring.is_none() {
            // The driver's own staging blocks until the stream gets to the copy. Wait here instead,
            // where the stream's lock is not held.
            stream.wait_until_idle()?;
        }
        Ok(self.ring.is_some())
    }

    /// # Safety
    ///
    /// `from` is readable and as long as the range, and both stay so until the transfer has ended.
    pub unsafe fn upload(&mut self, to: DeviceRange<'_>, from: HostSlice) -> Result<()> {
        if to.bytes == 0 {
            return Ok(());
        }
        let (stream, staged) = (self.sync_guard.stream, self.stage(from, to)?);
        let Some(ring) = self.ring.as_mut().filter(|ring| staged && ring.piece >= from.unit())
        else {
            // SAFETY: the caller vouches for both sides.
            return unsafe {
                match from.padding {
                    None => upload_directly(stream, to, from.start),
                    Some(_) => upload_through_heap(stream, to, from),
                }
            };
        };
        let send = |filled: Option<(DeviceRange<'_>, *mut u8, EventId)>| {
            let Some((DeviceRange { address, bytes, used, .. }, slot, event)) = filled else {
                return Ok(());
            };
            let commands =
                [Command::Upload { to: address, from: slot, bytes }, Command::Record(event)];
            let is_only_piece = bytes == self.bytes;
            // SAFETY: the piece lies within the range, and its slot stays as it is until the event.
            unsafe { stream.enqueue(used, &[], &commands[..if is_only_piece { 1 } else { 2 }]) }
        };
        let (mut filled, size) = (None, ring.piece / from.unit() * from.unit());
        for offset in (0..to.bytes).step_by(size) {
            let piece = to.part(offset, size.min(to.bytes - offset));
            let (slot, event) = ring.slot(ring.uploaded)?;

            if ring.uploaded >= ring.slots {
                ring.wait(event)?;
            }
            ring.uploaded += 1;
            let copy = HostCopy::into_staging(slot, from.part(offset, piece.bytes), self.bytes);
            // SAFETY: the piece lies within the caller's bytes, and the device is done with the slot.
            unsafe { run_copies(&[copy], || send(filled)) }?;
            filled = Some((piece, slot, event));
        }
        send(filled)
    }

    /// Returns when the slice is filled. No upload may follow it.
    ///
    /// # Safety
    ///
    /// `to` is writable and as long as the range, and both stay so until the transfer has ended. If
    /// its elements have a `bool`, they are initialised.
    pub unsafe fn download(&mut self, to: HostSlice, from: DeviceRange<'_>) -> Result<()> {
        if from.bytes == 0 {
            return Ok(());
        }
        let _normalize = NormalizeGuard(to);
        let (stream, staged) =
            (self.sync_guard.stream, self.stage(HostSlice { padding: None, ..to }, from)?);
        let Some(ring) = self.ring.as_mut().filter(|_| staged) else {
            // A second guard, so that the stream is idle before `_normalize` is dropped.
            let mut sync_guard = SyncGuard { stream, busy: true };
            let command = Command::Download { to: to.start, from: from.address, bytes: from.bytes };
            // SAFETY: the caller vouches for both sides.
            unsafe { stream.enqueue(from.used, &[], &[command]) }?;
            return sync_guard.wait().inspect(|()| self.sync_guard.busy = false);
        };
        let (size, count) = (ring.piece, from.bytes.div_ceil(ring.piece));
        let piece = |index: usize| from.part(index * size, size.min(from.bytes - index * size));
        let request = |ring: &mut Ring<'_>, index: usize| {
            if index >= count {
                return Ok(());
            }
            let (DeviceRange { address, bytes, used, .. }, (slot, event)) =
                (piece(index), ring.slot(index)?);
            let commands =
                [Command::Download { to: slot, from: address, bytes }, Command::Record(event)];
            // SAFETY: the host has emptied the slot, and uploads from it come earlier on the stream.
            unsafe {
                stream.enqueue(used, &[], &commands[..if index + 1 == count { 1 } else { 2 }])
            }
        };
        // One slot is left for the piece that the host is emptying.
        let ahead = ring.slots - 1;
        (0..ahead).try_for_each(|index| request(ring, index))?;
        for index in 0..count {
            let (slot, event) = ring.slot(index)?;
            if index + 1 == count { self.sync_guard.wait() } else { ring.wait(event) }?;
            let copy = HostCopy::out_of_staging(
                to.start.wrapping_add(index * size),
                slot,
                piece(index).bytes,
                from.bytes,
            );
            // SAFETY: the piece has arrived in its slot, and lies within the slice.
            unsafe { run_copies(&[copy], || request(ring, index + ahead)) }?;
        }
        Ok(())
    }
}

/// # Safety
///
/// `from` is readable for the range's bytes, and both stay so until the stream is idle.
unsafe fn upload_directly(stream: &Stream, to: DeviceRange<'_>, from: *const u8) -> Result<()> {
    let command = Command::Upload { to: to.address, from, bytes: to.bytes };
    // SAFETY: the caller vouches for both sides.
    unsafe { stream.enqueue(to.used, &[], &[command]) }
}

/// Uploads elements with padding that have no staging buffer, or fit in none of its slots.
///
/// # Safety
///
/// `from` is readable and as long as the range, which is live memory of the stream's device.
unsafe fn upload_through_heap(stream: &Stream, to: DeviceRange<'_>, from: HostSlice) -> Result<()> {
    let size = if to.in_one_copy {
        to.bytes
    } else {
        MAX_PIECE.next_multiple_of(from.unit()).min(to.bytes)
    };
    let mut copy = Vec::<u8>::new();
    copy.try_reserve_exact(size).map_err(|_| Error::OutOfHostMemory { requested: size as u128 })?;
    // The driver's own staging blocks until the stream gets to the copy. Wait here instead, where
    // the stream's lock is not held.
    stream.wait_until_idle()?;
    (0..to.bytes).step_by(size).try_for_each(|offset| {
        let bytes = size.min(to.bytes - offset);
        let mut sync_guard = SyncGuard { stream, busy: true };
        // SAFETY: the piece is whole elements within both sides. It fits in `copy`, which is left
        // alone until the stream is idle.
        unsafe {
            HostCopy::into_staging(copy.as_mut_ptr(), from.part(offset, bytes), to.bytes).run();
            upload_directly(stream, to.part(offset, bytes), copy.as_ptr())?;
        }
        sync_guard.wait()
    })
}

/// Normalises the target of a download, however far that got.
struct NormalizeGuard(HostSlice);

impl Drop for NormalizeGuard {
    fn drop(&mut self) {
        // SAFETY: each `bool` in it is initialised, as `download` demands, and the device is done.
        unsafe { (self.0.normalize)(self.0.start, self.0.bytes) };
    }
}

impl<'a> Ring<'a> {
    fn new(stream: &'a Stream, lease: Lease<'a>, bytes: usize) -> Self {
        let capacity = lease.block.bytes;
        let largest = MAX_PIECE.min(if bytes <= capacity { capacity / 2 } else { capacity / 4 });
        let threads = thread_count();
        let piece =
            (bytes / PIECES).clamp(MIN_PIECE, threads * PIECE_BYTES_PER_THREAD).min(largest) / 4096
                * 4096;
        Self {
            stream,
            lease,
            piece,
            slots: (capacity / piece).min(threads + 1).min(SLOTS),
            uploaded: 0,
        }
    }

    fn slot(&mut self, piece: usize) -> Result<(*mut u8, EventId)> {
        let slot = piece % self.slots;
        let event =
            self.lease.event(slot).map_err(|failure| self.stream.context().error_from(failure))?;
        Ok((self.lease.block.start.wrapping_add(slot * self.piece), event))
    }

    fn wait(&self, event: EventId) -> Result<()> {
        self.stream.context().call(|backend| backend.synchronize_event(event))
    }
}
