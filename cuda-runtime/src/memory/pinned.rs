//! Host memory that the device copies to and from directly.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::region::Region;
use crate::backend::ALIGNMENT;
use crate::device::Device;
use crate::element::{Element, normalize_bytes, padding_rows};
use crate::error::Result;
use crate::lock::lock;
use crate::stream::{Allocation, Backing, PinnedBlock, Stream, WorkKind, is_in_capture};

/// An array in page-locked (pinned) host memory, from [`Stream::pinned`]. It derefs to a slice.
///
/// [`Stream::copy`] moves the elements to and from the device without blocking, and dereferencing
/// waits for those copies. A pinned slice in an [`In`](crate::In) or an [`Out`](crate::Out) is not
/// copied through a staging buffer on the host, unless its elements have padding.
///
/// # Examples
///
/// ```
/// # let device = cuda_runtime::Device::auto()?;
/// let (mut host, mut buffer) = (device.pinned::<u32>(3)?, device.zeros(3)?);
/// host.copy_from_slice(&[1, 2, 3]);
/// device.copy(&host, &mut buffer)?;
/// device.zero(buffer.slice_mut(..1))?;
/// device.copy(&buffer, &mut host)?;
/// // Reading `host` waits for the copy into it.
/// assert_eq!(*host, [0, 2, 3]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
pub struct Pinned<T> {
    allocation: Arc<Allocation>,
    pub(super) len: usize,
    element: PhantomData<T>,
}

impl Stream {
    /// Allocates `len` zeros in page-locked host memory, like `cudaHostAlloc`.
    ///
    /// [`Pinned`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfHostMemory`](crate::Error::OutOfHostMemory) if the host cannot allocate or pin
    /// that much, and the [common errors](crate::Error#common-errors).
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>> {
        let context = self.context();
        context.check_fault()?;
        let requested = len as u128 * size_of::<T>() as u128;
        let backing = if requested == 0 {
            Backing::Empty
        } else {
            let padded = requested + align_of::<T>().saturating_sub(ALIGNMENT) as u128;
            let block = context.allocate_host(padded, requested)?;
            // SAFETY: the block is new, and has that many bytes.
            unsafe { block.start.write_bytes(0, block.bytes) };
            context.pinned.insert(block);
            Backing::Pinned(PinnedBlock {
                block,
                offset: block.start.addr().wrapping_neg() % align_of::<T>(),
                padding: padding_rows::<T>(len),
                being_read: AtomicBool::new(false),
                being_written: AtomicBool::new(false),
                waiting: Mutex::new(()),
            })
        };
        Ok(Pinned { allocation: Allocation::new(self, backing), len, element: PhantomData })
    }
}

impl<T: Element> Pinned<T> {
    /// The number of elements. Unlike dereferencing, this does not wait for copies.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that the memory was pinned for.
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// assert_eq!(device.pinned::<u8>(4)?.device(), device);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn device(&self) -> Device {
        self.allocation.home.device()
    }

    pub(super) fn region(&self) -> Region<'_> {
        Region { allocation: &self.allocation, offset: 0, bytes: self.len * size_of::<T>() }
    }

    /// The region for a copy to the device. Any `bool`s are normalised first, because a later deref
    /// would write them while the copy reads them.
    pub(super) fn source_region(&self) -> Region<'_> {
        if T::HAS_BOOL {
            self.wait_for_copies(false);
        }
        self.region()
    }

    /// As `wait_for_copies`, but first checks the access against this thread's captures.
    #[inline]
    fn access(&self, writes: bool) -> *mut T {
        if is_in_capture() {
            let call = if writes { "a write to a `Pinned`" } else { "a read of a `Pinned`" };
            // A deref cannot fail, so the capture reports it.
            let _ = self.region().check_against_captures(call, WorkKind::Host, writes);
        }
        self.wait_for_copies(writes)
    }

    /// Waits until the host may read the elements, or also write them, and gives their address.
    #[inline]
    fn wait_for_copies(&self, writes: bool) -> *mut T {
        let Some(block) = self.allocation.pinned() else {
            return NonNull::dangling().as_ptr();
        };
        if block.being_written.load(Ordering::Acquire)
            || (writes && block.being_read.load(Ordering::Acquire))
        {
            self.wait(block, writes);
        }
        block.start().cast()
    }

    #[cold]
    fn wait(&self, block: &PinnedBlock, writes: bool) {
        let _waiting = lock(&block.waiting);
        let region = self.region();
        let was_written = block.being_written.load(Ordering::Acquire);
        // After a fault nothing is in flight, and the next call reports it.
        let _ = region.context().wait_for(region.access(writes));
        if was_written {
            // SAFETY: the copy has ended. It took `&mut self`, and every deref since then has been
            // held up above, so there is no reference to the elements.
            unsafe { normalize_bytes::<T>(block.start(), region.bytes) };
            block.being_written.store(false, Ordering::Release);
        }
        if writes {
            block.being_read.store(false, Ordering::Release);
        }
    }
}

impl<T: Element> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are valid once `access` has waited for the copies, and a new copy to
        // them takes `&mut self`.
        unsafe { std::slice::from_raw_parts(self.access(false), self.len) }
    }
}

impl<T: Element> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and a new copy from them takes `&self`.
        unsafe { std::slice::from_raw_parts_mut(self.access(true), self.len) }
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}
