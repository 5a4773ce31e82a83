//! Copies of any size, in pieces that pass through the slots of one staging buffer, as in a ring.
//!
//! While the device moves one piece, the host fills or empties the next. Slices of pinned memory
//! need no staging buffer. Variables get none, nor does anything when no buffer is free: the driver
//! stages those, more slowly. Elements with padding are never uploaded from where they are, since
//! the padding can only be zeroed in a copy.

use std::ops::Range;

use super::copier::{run_copy, run_copy_in_steps};
use super::cores::Cores;
use super::device_range::DeviceRange;
use super::host_copy::HostCopy;
use super::host_slice::HostSlice;
use super::ring::Ring;
use super::stores::Stores;
use super::sync_guard::SyncGuard;
use crate::backend::{Command, EventId, HostBlock};
use crate::context::{EVENTS, Lease};
use crate::error::{Error, Result};
use crate::stream::Stream;

/// The most bytes that go through the heap at once, unless an element is larger.
const HEAP_PIECE: usize = 4 << 20;

pub(crate) struct Transfer<'a> {
    // Declared before the lease, so that the stream is idle before the buffer returns to the pool.
    sync_guard: SyncGuard<'a>,
    lease: Option<Lease<'a>>,
    /// The bytes of all its uploads, and of all its downloads.
    uploads: usize,
    downloads: usize,
    /// The bytes that uploads have staged so far, and the turns of their ring that those took.
    staged: usize,
    turns: usize,
    pub(super) cores: Cores,
}

impl<'a> Transfer<'a> {
    /// `uploads` and `downloads` are the bytes that will go each way.
    pub fn begin(stream: &'a Stream, uploads: usize, downloads: usize) -> Result<Self> {
        stream.context().check_fault()?;
        let sync_guard = SyncGuard { stream, busy: false };
        let cores = Cores::get();
        Ok(Self { sync_guard, lease: None, uploads, downloads, staged: 0, turns: 0, cores })
    }

    /// Says that the stream is getting other work, which `finish` must wait for.
    pub fn expect_work(&mut self) {
        self.sync_guard.busy = true;
    }

    pub fn finish(mut self) -> Result<()> {
        self.sync_guard.wait()
    }

    /// Leases a staging buffer if the slice needs one. Returns the buffer that the slice goes through.
    fn stage(&mut self, slice: HostSlice, range: DeviceRange<'_>) -> Result<Option<HostBlock>> {
        let stream = self.sync_guard.stream;
        self.sync_guard.busy = true;
        if slice.padding.is_none() && stream.context().pinned.contains(slice.start, range.bytes) {
            return Ok(None);
        }
        if self.lease.is_none() && !range.in_one_copy {
            let wanted = Ring::wanted(self.cores, self.uploads.saturating_add(self.downloads));
            self.lease = stream.context().staging.lease(wanted);
        }
        if self.lease.is_none() {
            // The driver's own staging blocks until the stream gets to the copy. Wait here instead,
            // where the stream's lock is not held.
            stream.wait_until_idle()?;
        }
        Ok(self.lease.as_ref().map(|lease| lease.block))
    }

    fn event(&mut self, index: usize) -> Result<EventId> {
        let lease = self.lease.as_mut().expect("only a staged slice needs events");
        lease.event(index % EVENTS).map_err(|it| self.sync_guard.stream.context().error_from(it))
    }

    fn wait_for(&self, event: EventId) -> Result<()> {
        self.sync_guard.stream.context().call(|backend| backend.synchronize_event(event))
    }

    /// # Safety
    ///
    /// `from` is readable and as long as the range, and both stay so until the transfer has ended.
    /// All uploads together have no more bytes than `begin` was told.
    pub unsafe fn upload(&mut self, to: DeviceRange<'_>, from: HostSlice) -> Result<()> {
        if to.bytes == 0 {
            return Ok(());
        }
        let (stream, total) = (self.sync_guard.stream, self.uploads);
        let staged = self
            .stage(from, to)?
            .map(|buffer| (buffer, Ring::for_uploads(self.cores, buffer.bytes, total)));
        let Some((buffer, ring)) = staged.filter(|(_, ring)| ring.slot_bytes >= from.unit()) else {
            // SAFETY: the caller vouches for both sides.
            return unsafe {
                match from.padding {
                    None => upload_directly(stream, to, from.start),
                    Some(_) => upload_through_heap(stream, to, from),
                }
            };
        };
        // The last piece of a slot is sent once the helpers have the next slot to work on.
        let (mut last_piece, size) = (None, ring.slot_bytes / from.unit() * from.unit());
        // SAFETY: a piece lies within the range, and its slot stays as it is until the event that
        // follows the slot's last piece, or else until the transfer has ended.
        let send = |piece: Piece<'_>| unsafe { piece.send(stream) };
        for offset in (0..to.bytes).step_by(size) {
            let bytes = size.min(to.bytes - offset);
            let slot = buffer.start.wrapping_add(ring.offset(self.turns));
            let event = self.event(self.turns % ring.slots)?;
            if self.turns >= ring.slots {
                self.wait_for(event)?;
            }
            let stores = Stores::for_upload(self.cores, self.staged, total);
            (self.staged, self.turns) = (self.staged + bytes, self.turns + 1);
            let copy = HostCopy::into_staging(slot, from.part(offset, bytes), stores);
            let piece = |part: Range<usize>, event| Piece {
                to: to.part(offset + part.start, part.len()),
                from: slot.wrapping_add(part.start),
                event,
            };
            let send_last = || last_piece.map_or(Ok(()), send);
            // SAFETY: the part lies within the caller's bytes, and the device is done with the slot.
            let rest = unsafe {
                run_copy_in_steps(copy, ring.piece, send_last, |part| send(piece(part, None)))
            }?;
            // After the transfer's last upload, nothing waits for an event.
            last_piece = Some(piece(rest, (self.staged < total).then_some(event)));
        }
        last_piece.map_or(Ok(()), send)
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
        let Some(buffer) = staged else {
            // A second guard, so that the stream is idle before `_normalize` is dropped.
            let mut sync_guard = SyncGuard { stream, busy: true };
            let command = Command::Download { to: to.start, from: from.address, bytes: from.bytes };
            // SAFETY: the caller vouches for both sides.
            unsafe { stream.enqueue(from.used, &[], &[command]) }?;
            return sync_guard.wait().inspect(|()| self.sync_guard.busy = false);
        };
        let ring = Ring::for_download(self.cores, buffer.bytes, from.bytes);
        let stores = Stores::for_download(self.cores, from.bytes);
        let (size, count) = (ring.piece, from.bytes.div_ceil(ring.piece));
        let piece = |index: usize| from.part(index * size, size.min(from.bytes - index * size));
        let slot = |index: usize| buffer.start.wrapping_add(ring.offset(index));
        let request = |this: &mut Self, index: usize| {
            if index >= count {
                return Ok(());
            }
            let DeviceRange { address, bytes, used, .. } = piece(index);
            let commands = [
                Command::Download { to: slot(index), from: address, bytes },
                Command::Record(this.event(index)?),
            ];
            // SAFETY: the host has emptied the slot, and uploads from it come earlier on the stream.
            unsafe {
                stream.enqueue(used, &[], &commands[..if index + 1 == count { 1 } else { 2 }])
            }
        };
        (0..ring.ahead).try_for_each(|index| request(self, index))?;
        for index in 0..count {
            if index + 1 == count {
                self.sync_guard.wait()?;
            } else {
                self.event(index).and_then(|event| self.wait_for(event))?;
            }
            let target = to.start.wrapping_add(index * size);
            let copy = HostCopy::out_of_staging(target, slot(index), piece(index).bytes, stores);
            // SAFETY: the piece has arrived in its slot, and lies within the slice.
            unsafe { run_copy(copy, || request(self, index + ring.ahead)) }?;
        }
        Ok(())
    }
}

/// Staged bytes to upload, and the event to record after them.
#[derive(Clone, Copy)]
struct Piece<'a> {
    to: DeviceRange<'a>,
    from: *const u8,
    event: Option<EventId>,
}

impl Piece<'_> {
    /// # Safety
    ///
    /// Both sides stay valid and as they are until the stream has run the upload.
    unsafe fn send(self, stream: &Stream) -> Result<()> {
        let Self { to, from, event } = self;
        let upload = Command::Upload { to: to.address, from, bytes: to.bytes };
        // SAFETY: the caller vouches for both sides.
        unsafe {
            match event {
                Some(event) => stream.enqueue(to.used, &[], &[upload, Command::Record(event)]),
                None => stream.enqueue(to.used, &[], &[upload]),
            }
        }
    }
}

/// # Safety
///
/// `from` is readable for the range's bytes, and both stay so until the stream is idle.
unsafe fn upload_directly(stream: &Stream, to: DeviceRange<'_>, from: *const u8) -> Result<()> {
    // SAFETY: the caller vouches for both sides.
    unsafe { Piece { to, from, event: None }.send(stream) }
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
        HEAP_PIECE.next_multiple_of(from.unit()).min(to.bytes)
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
            HostCopy::into_staging(copy.as_mut_ptr(), from.part(offset, bytes), Stores::Plain)
                .run();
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
