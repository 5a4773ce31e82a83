//! Host memory that the device reaches directly, with its copies and its kernels.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::ptr::NonNull;
use std::sync::Arc;

use super::region::Region;
use super::view::{View, ViewMut, in_range};
use crate::backend::ALIGNMENT;
use crate::device::Device;
use crate::element::Element;
use crate::error::Result;
use crate::stream::{Allocation, Backing, PinnedBlock, Stream, WorkKind, is_in_capture};

/// An array in page-locked (pinned) host memory, from [`Stream::pinned`]. It derefs to a slice.
///
/// - [`Stream::copy`] moves the elements to and from the device without blocking.
/// - `&pinned` and `&mut pinned` are arguments of a launch, as a [`Buffer`](crate::Buffer) is. The
///   kernel works on the host's memory itself (zero-copy), and the launch is only enqueued.
/// - [`slice`](Self::slice) and [`slice_mut`](Self::slice_mut) give a part of it, for either use.
///
/// Dereferencing waits for the copies and kernels that write the elements, and a mutable deref also
/// for those that read them. A deref cannot return an error, so to learn of a failed check or a fault,
/// call [`Stream::synchronize`] first.
///
/// A pinned slice in an [`In`](crate::In) or an [`Out`](crate::Out) is copied to or from the device,
/// but not through a staging buffer on the host, unless its elements have padding.
///
/// # Examples
///
/// ```
/// cuda_runtime::cuda_kernel! {
///     #![checked]
///     __global__ void double_all(int *x) { x[threadIdx.x] *= 2; }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut host = device.pinned(3)?;
/// host.copy_from_slice(&[1, 2, 3]);
/// double_all(device.launch(1, 3), &mut host)?;
/// // Reading `host` waits for the kernel.
/// assert_eq!(*host, [2, 4, 6]);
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
            // SAFETY: the block is new, and has room for the elements at their alignment.
            Backing::Pinned(unsafe { PinnedBlock::new::<T>(context, block, len) })
        };
        Ok(Pinned { allocation: Allocation::new(self, backing), len, element: PhantomData })
    }
}

impl<T: Element> Pinned<T> {
    /// The number of elements. Unlike dereferencing, this does not wait for the device.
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

    /// Borrows the elements in `range` for a launch or a copy that reads them. Unlike indexing, this
    /// does not wait for the device.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds. [`Self::try_slice`] returns an error instead.
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let (mut host, mut buffer) = (device.pinned::<u32>(4)?, device.zeros(2)?);
    /// host.copy_from_slice(&[1, 2, 3, 4]);
    /// device.copy(host.slice(..2), &mut buffer)?;
    /// device.copy(&buffer, host.slice_mut(2..))?;
    /// assert_eq!(*host, [1, 2, 1, 2]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        in_range(self.try_slice(range))
    }

    /// Borrows the elements in `range`, like [`Self::slice`] but without a panic.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidValue`](crate::Error::InvalidValue) if the range is out of bounds, or starts
    /// after its end.
    pub fn try_slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        View::of(self.region(), self.len).try_slice(range)
    }

    /// Borrows the elements in `range` for a launch or a copy that writes them. [`Self::slice`] has an
    /// example.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds. [`Self::try_slice_mut`] returns an error instead.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        in_range(self.try_slice_mut(range))
    }

    /// Borrows the elements in `range` for writing, like [`Self::slice_mut`] but without a panic.
    ///
    /// # Errors
    ///
    /// The same as for [`Self::try_slice`].
    pub fn try_slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        if let Some(block) = self.allocation.pinned() {
            // SAFETY: each reference to the elements borrows `self`.
            unsafe { block.note_exclusive_borrow() };
        }
        self.try_slice(range).map(View::exclusive)
    }

    pub(crate) fn region(&self) -> Region<'_> {
        Region { allocation: &self.allocation, offset: 0, bytes: self.len * size_of::<T>() }
    }

    /// Waits until the host may read the elements, or also write them, and gives their address.
    ///
    /// # Safety
    ///
    /// A caller that `writes` has borrowed `self` exclusively.
    #[inline]
    unsafe fn access(&self, writes: bool) -> *mut T {
        let (Some(block), region) = (self.allocation.pinned(), self.region()) else {
            return NonNull::dangling().as_ptr();
        };
        if is_in_capture() {
            let call = if writes { "a write to a `Pinned`" } else { "a read of a `Pinned`" };
            // A deref cannot fail, so the capture reports it.
            let _ = region.check_against_captures(call, WorkKind::Host, writes);
        }
        // SAFETY: the block is this allocation, and the caller vouches for the borrow.
        unsafe { block.begin_host_access::<T>(region.context(), self.allocation.resource, writes) };
        block.start().cast()
    }
}

impl<T: Element> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are valid once `access` has waited for the device, and new work that
        // writes them takes `&mut self`.
        unsafe { std::slice::from_raw_parts(self.access(false), self.len) }
    }
}

impl<T: Element> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and new work that reads them takes `&self`.
        unsafe { std::slice::from_raw_parts_mut(self.access(true), self.len) }
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}
