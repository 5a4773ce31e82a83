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
use crate::backend::{Command, Place};
use crate::context::DownloadSlot;
use crate::element::{Element, normalize_bytes};
use crate::error::Result;
use crate::lock::lock;
use crate::memory::{Buffer, Image, Region, Texel, View, ViewMut};
use crate::staging::{self, DeviceRange};
use crate::stream::{Event, MemoryUse, Stream, WorkKind};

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

impl<T: Texel> Image<T> {
    /// Starts a download of the texels, and returns a future of what [`to_vec`](Self::to_vec) would
    /// return now. You may overwrite the image at once.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::to_vec_async`].
    ///
    /// # Examples
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> cuda_runtime::Result<()> {
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut image = device.image::<u8>((2, 2))?;
    /// device.fill(&mut image, 7)?;
    /// assert_eq!(image.to_vec_async().await?, [7; 4]);
    /// # Ok(())
    /// # }
    /// ```
    pub fn to_vec_async(&self) -> Completion<Vec<T>> {
        start(self.region(), self.len()).unwrap_or_else(|error| Completion::ready(Err(error)))
    }
}

fn start<T: Element>(from: Region<'_>, len: usize) -> Result<Completion<Vec<T>>> {
    from.check_against_captures("`to_vec_async`", WorkKind::Host, false)?;
    from.context().check_fault()?;
    if from.bytes == 0 {
        // SAFETY: there are no bytes to write.
        return Ok(Completion::ready(unsafe { staging::fill_new_vec(len, |_| Ok(())) }));
    }
    if from.is_pinned() {
        // The elements are to be read in stream order, which only a copy by the device can do.
        return start(from.to_buffer::<T>(len)?.region(), len);
    }
    match from.context().downloads.lease(from.bytes) {
        Some(slot) => through_slot(from, len, slot),
        None => through_snapshot(from, len),
    }
}

/// Enqueues `copy`, and returns the event after it, with the claims of a download of `from`.
///
/// # Safety
///
/// `copy` reads `from`. It writes `to`, or memory that is left alone until the event or a fault.
unsafe fn enqueue(from: Region<'_>, to: Option<MemoryUse<'_>>, copy: Command<'_>) -> Result<Event> {
    let claims = from.context().claims_of_writers(from.access(false));
    // SAFETY: the caller vouches for the target, and both are on the device of `from`.
    unsafe { from.home().record_after([from.memory_use(false), to], Some(copy), false, claims) }
}

fn through_slot<T: Element>(
    from: Region<'_>,
    len: usize,
    slot: DownloadSlot,
) -> Result<Completion<Vec<T>>> {
    let bytes = from.bytes;
    let download = Command::Download { to: slot.start(), from: from.address(), bytes };
    let download = from.texels_to(Place::Host(slot.start())).unwrap_or(download);
    // SAFETY: the slot has room, and the callback holds it until the event or a fault.
    let event = unsafe { enqueue(from, None, download) }?;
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

fn through_snapshot<T: Element>(from: Region<'_>, len: usize) -> Result<Completion<Vec<T>>> {
    THREAD.wake()?;
    // SAFETY: the snapshot is read only after the copy, which writes all of it.
    let (snapshot, event) = unsafe {
        let snapshot = from.home().uninit::<T>(len)?;
        let to = snapshot.region();
        let copy = Command::Copy { to: to.address(), from: from.address(), bytes: from.bytes };
        let copy = from.texels_to(Place::Device(to.address())).unwrap_or(copy);
        let event = enqueue(from, to.memory_use(true), copy)?;
        (snapshot, event)
    };
    Ok(Completion::after(event, move |reached, promise| {
        // Even with nothing to download this goes to the thread, because a free may block.
        let job = move || promise.fulfil(|| reached.and_then(|()| download_snapshot(snapshot)));
        lock(&JOBS).push_back(Box::new(job));
        // The thread has started, so this cannot fail.
        let _ = THREAD.wake();
    }))
}

/// Downloads a finished snapshot on a new stream, since its own may have later work by now.
fn download_snapshot<T: Element>(snapshot: Buffer<T>) -> Result<Vec<T>> {
    let from = snapshot.region();
    let stream = Stream::create(from.home().context(), None)?;
    let range =
        DeviceRange { address: from.address(), bytes: from.bytes, used: None, in_one_copy: false };
    // SAFETY: the snapshot is written and has no other user, and a download leaves valid elements.
    unsafe { staging::fill_new_vec(snapshot.len(), |to| staging::download(&stream, to, range)) }
}

static JOBS: Mutex<VecDeque<Box<dyn FnOnce() + Send>>> = Mutex::new(VecDeque::new());
static THREAD: Background = Background::new("cuda-downloads", || {
    let job = lock(&JOBS).pop_front()?;
    job();
    Some(Duration::ZERO)
});
