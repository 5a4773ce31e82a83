//! `to_vec_async`: a download that blocks neither the caller nor, for long, the poller.
//!
//! The elements are copied in stream order, so later writes do not change the result. A small
//! download goes to a slot of pinned memory. Pinning room for a large one would block, so that goes
//! to a snapshot on the device, which a thread then downloads as `to_vec` does.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use super::completion::Completion;
use super::threads::Background;
use crate::backend::Command;
use crate::context::{DeviceBlock, DownloadSlot};
use crate::element::{Element, normalize_bytes};
use crate::error::Result;
use crate::lock::lock;
use crate::memory::{Buffer, Region, View, ViewMut};
use crate::order::Claim;
use crate::staging::{self, DeviceRange};
use crate::stream::{Event, Stream, WorkKind};

macro_rules! to_vec_async {
    ($($name:ident $(<$life:lifetime>)?),*) => {$(
        impl<$($life,)? T: Element> $name<$($life,)? T> {
            /// Starts a download of the elements, and returns a future of what
            /// [`to_vec`](Self::to_vec) would return now.
            ///
            /// The download is enqueued by this call, on the stream that made the buffer. The
            /// future borrows nothing, so you may overwrite or drop the buffer at once.
            ///
            /// # Errors
            ///
            /// - Those of [`to_vec`](Self::to_vec). Every future that waits for a failed launch
            ///   returns its [`Error::CheckFailed`](crate::Error::CheckFailed).
            /// - [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the device has no room for a
            ///   temporary copy, which a download of over 1 MiB needs.
            ///
            /// # Examples
            ///
            /// ```
            /// # #[tokio::main(flavor = "current_thread")]
            /// # async fn main() -> cuda_runtime::Result<()> {
            /// # let device = cuda_runtime::Device::auto()?;
            /// let mut buffer = device.upload(&[1, 2, 3])?;
            /// let before = buffer.to_vec_async();
            /// device.zero(&mut buffer)?;
            /// assert_eq!(buffer.slice(1..).to_vec_async().await?, [0, 0]);
            /// assert_eq!(before.await?, [1, 2, 3]);
            /// # Ok(())
            /// # }
            /// ```
            pub fn to_vec_async(&self) -> Completion<Vec<T>> {
                start(self.region(), self.len()).unwrap_or_else(|error| Completion::ready(Err(error)))
            }
        }
    )*};
}
to_vec_async!(Buffer, View<'a>, ViewMut<'a>);

fn start<T: Element>(from: Region<'_>, len: usize) -> Result<Completion<Vec<T>>> {
    from.check_against_captures("`to_vec_async`", WorkKind::Host, false)?;
    from.context().check_fault()?;
    if from.bytes == 0 {
        // SAFETY: there are no bytes to write.
        return Ok(Completion::ready(unsafe { staging::fill_new_vec(len, |_| Ok(())) }));
    }
    let claims = from.context().claims_of_writers(from.access(false));
    // Pinned memory is to be read in stream order, which only a copy by the device can do.
    let copy = from.is_pinned().then(|| from.to_buffer::<T>(len)).transpose()?;
    let from = copy.as_ref().map_or(from, Buffer::region);
    match from.context().downloads.lease(from.bytes) {
        Some(slot) => through_slot(from, len, claims, slot),
        None => through_snapshot(from, len, claims),
    }
}

/// Enqueues `copy`, and returns the event after it, which has the `claims`.
///
/// # Safety
///
/// `copy` reads `from`, and writes memory that is left alone until the event or a fault.
unsafe fn enqueue(from: Region<'_>, copy: Command<'_>, claims: Vec<Claim>) -> Result<Event> {
    // SAFETY: the caller vouches for the target.
    unsafe { from.home().record_after(from.memory_use(false), Some(copy), false, claims) }
}

fn through_slot<T: Element>(
    from: Region<'_>,
    len: usize,
    claims: Vec<Claim>,
    slot: DownloadSlot,
) -> Result<Completion<Vec<T>>> {
    let bytes = from.bytes;
    let download = Command::Download { to: slot.start(), from: from.address(), bytes };
    // SAFETY: the slot has room, and the callback holds it until the event or a fault.
    let event = unsafe { enqueue(from, download, claims) }?;
    Ok(Completion::after(event, move |reached, promise| {
        // SAFETY: the download has filled the slot with `len` elements, which are valid once their
        // `bool`s are normalised.
        let read = || unsafe {
            staging::fill_new_vec(len, |values: *mut T| {
                values.cast::<u8>().copy_from_nonoverlapping(slot.start(), bytes);
                normalize_bytes::<T>(values.cast(), bytes);
                Ok(())
            })
        };
        promise.fulfil(|| reached.and_then(|()| read()));
    }))
}

fn through_snapshot<T: Element>(
    from: Region<'_>,
    len: usize,
    claims: Vec<Claim>,
) -> Result<Completion<Vec<T>>> {
    THREAD.wake()?;
    let (home, bytes) = (from.home(), from.bytes);
    let context = home.context().clone();
    let block = context.allocate(home.id(), bytes as u128, 1)?;
    let copy = Command::Copy { to: block.address, from: from.address(), bytes };
    // SAFETY: the block has room, and the callback holds it until the event or a fault.
    let event = match unsafe { enqueue(from, copy, claims) } {
        Ok(event) => event,
        Err(error) => {
            // SAFETY: only this stream may have work for the block.
            unsafe { block.free(&*context.backend, home.id()) };
            return Err(error);
        }
    };
    Ok(Completion::after(event, move |reached, promise| {
        // Even with nothing to download this goes to the thread, because a free may block.
        let job = move || {
            context.backend.ignore_other_captures();
            let stream = reached.and_then(|()| Stream::create(&context, None));
            let snapshot = stream.map(|stream| Snapshot { stream, block });
            // SAFETY: the copy has written `len` elements.
            promise.fulfil(|| unsafe { snapshot?.download(len) });
        };
        lock(&JOBS).push_back(Box::new(job));
        // The thread has started, so this cannot fail.
        let _ = THREAD.wake();
    }))
}

/// A finished copy on the device, and a new stream to download it and free it on. The stream that made
/// the copy may have later work by now, and if it is another library's, it may be gone.
struct Snapshot {
    stream: Stream,
    block: DeviceBlock,
}

impl Snapshot {
    /// # Safety
    ///
    /// The block holds `len` elements.
    unsafe fn download<T: Element>(self, len: usize) -> Result<Vec<T>> {
        let (address, bytes) = (self.block.address, len * size_of::<T>());
        let range = DeviceRange { address, bytes, used: None, in_one_copy: false };
        // SAFETY: the block has no other user, and a download leaves valid elements.
        unsafe { staging::fill_new_vec(len, |to| staging::download(&self.stream, to, range)) }
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        // SAFETY: only this stream has used the block since the copy.
        let freed = unsafe { self.stream.enqueue_untracked(&[self.block.free_command()]) };
        // Other streams can take the memory once the free is known to be done.
        let _ = freed.and_then(|()| self.stream.wait_until_idle());
    }
}

static JOBS: Mutex<VecDeque<Box<dyn FnOnce() + Send>>> = Mutex::new(VecDeque::new());
static THREAD: Background = Background::new("cuda-downloads", || {
    let job = lock(&JOBS).pop_front()?;
    job();
    Some(Duration::ZERO)
});
