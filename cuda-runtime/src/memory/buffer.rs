//! Owned device memory.

use std::marker::PhantomData;
use std::sync::Arc;

use super::region::Region;
use super::view::View;
use crate::element::{DevicePtr, Element};
use crate::error::{Error, Result};
use crate::stream::{Allocation, Backing, Stream};

/// An owned array in device memory. [`Stream::upload`] and [`Stream::zeros`] make one.
///
/// Pass `&buffer` for a pointer that a kernel reads, and `&mut buffer` for one that it writes.
/// Operations on a buffer take effect in program order, on whichever streams they run, and a
/// dropped buffer is freed only after the last of them. Blocking methods such as
/// [`to_vec`](Self::to_vec) run on the stream that made the buffer.
///
/// # Examples
///
/// ```
/// # let device = cuda_runtime::Device::auto()?;
/// let mut buffer = device.zeros::<u32>(4)?;
/// buffer.slice_mut(1..3).copy_from_slice(&[7, 8])?;
/// assert_eq!(buffer.to_vec()?, [0, 7, 8, 0]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
pub struct Buffer<T> {
    allocation: Arc<Allocation>,
    pub(super) len: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    #[inline]
    pub(crate) fn region(&self) -> Region<'_> {
        Region { allocation: &self.allocation, offset: 0, bytes: self.len * size_of::<T>() }
    }
}

impl Stream {
    /// Allocates a buffer and copies `data` into it. Blocks until the copy is done.
    ///
    /// # Errors
    ///
    /// - [`Error::OutOfMemory`] if the device has too little free memory.
    /// - [`Error::OutOfHostMemory`] if the elements have padding, and the host has no room for a
    ///   temporary copy in which to zero it.
    /// - [`Error::Capture`] on the stream of a [capture](Self::capture).
    /// - The [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let buffer = device.upload(&[1.5f32, 2.5])?;
    /// assert_eq!(buffer.to_vec()?, [1.5, 2.5]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.refuse_in_capture("`upload`")?;
        let mut buffer = self.allocate(data.len())?;
        buffer.copy_from_slice(data)?;
        Ok(buffer)
    }

    /// Allocates a buffer of `len` zeros, without blocking.
    ///
    /// On the stream of a [capture](Self::capture), the buffer is allocated once, and each replay
    /// of the graph zeroes it again.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if the device has too little free memory, and the
    /// [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// assert_eq!(device.zeros::<i32>(3)?.to_vec()?, [0, 0, 0]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(len)?;
        self.outside_capture().zero_region(buffer.region())?;
        if self.is_capturing() {
            self.zero(&mut buffer)?;
        }
        Ok(buffer)
    }

    /// Allocates a buffer of `len` uninitialised elements, like `cudaMallocAsync`.
    ///
    /// # Safety
    ///
    /// Each element must be written before anything reads it.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if the device has too little free memory, and the
    /// [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// // SAFETY: the next line writes every element.
    /// let mut buffer = unsafe { device.uninit::<u8>(3) }?;
    /// buffer.copy_from_slice(b"gpu")?;
    /// assert_eq!(buffer.to_vec()?, b"gpu");
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate(len)?.ready()
    }

    /// Wraps another library's device memory as a buffer, without taking ownership.
    ///
    /// Dropping the buffer does not free the memory. It blocks until this crate's work on the
    /// buffer is done.
    ///
    /// # Safety
    ///
    /// `pointer` must point to `len` elements on this device, which are ready for any work that is
    /// enqueued on this stream from now on. Nothing else may use or free them while the buffer, or
    /// a graph that uses the buffer, lives, or while another thread's [`time`](Self::time) or
    /// [`tune`](Self::tune) that has written it is under way.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidValue`] if `pointer` is misaligned for `T`, if it is null and `len` is not
    /// 0, or if the end address overflows. Also the [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::DevicePtr;
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// # let owner = device.upload(&[1, 2, 3])?;
    /// # let address = owner.as_ptr().address();
    /// // `address` is the `CUdeviceptr` of three `int`s that another library has uploaded.
    /// // SAFETY: the upload is done, and its owner leaves the memory alone while `buffer` lives.
    /// let buffer = unsafe { device.buffer_from_raw(DevicePtr::<i32>::from_address(address), 3) }?;
    /// assert_eq!(buffer.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub unsafe fn buffer_from_raw<T: Element>(
        &self,
        pointer: DevicePtr<T>,
        len: usize,
    ) -> Result<Buffer<T>> {
        let address = pointer.address();
        let end =
            len.checked_mul(size_of::<T>()).and_then(|bytes| address.checked_add(bytes as u64));
        if end.is_none()
            || !address.is_multiple_of(T::__DEVICE_ALIGN as u64)
            || (address == 0 && len > 0)
        {
            let reason = format!(
                "{pointer:?} cannot hold {len} elements of `{}`\nhelp: it must not be null, and must be a multiple of {}",
                std::any::type_name::<T>(),
                T::__DEVICE_ALIGN
            );
            return Err(Error::InvalidValue { reason });
        }
        Buffer {
            allocation: Allocation::new(self, Backing::Borrowed(address)),
            len,
            element: PhantomData,
        }
        .ready()
    }

    /// The caller must enqueue a write of the whole buffer on its home stream before it gives it out.
    fn allocate<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.context().check_fault()?;
        let backing = match len as u128 * size_of::<T>() as u128 {
            0 => Backing::Empty,
            bytes => Backing::Device(self.context().allocate(
                self.outside_capture().id(),
                bytes,
                align_of::<T>(),
            )?),
        };
        Ok(Buffer { allocation: Allocation::new(self, backing), len, element: PhantomData })
    }
}

impl Region<'_> {
    /// Enqueues a copy of the region's `len` elements into a new buffer, on their home stream.
    pub(crate) fn to_buffer<T: Element>(self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.home().allocate(len)?;
        assert_eq!(buffer.region().bytes, self.bytes);
        self.home().copy(View::of(self, len), &mut buffer)?;
        Ok(buffer)
    }
}

impl<T> Buffer<T> {
    /// Makes other streams wait for the point on the home stream from which the memory exists.
    fn ready(self) -> Result<Self> {
        let region = self.region();
        region.memory_use(true).map_or(Ok(()), |used| region.home().enqueue_waits(used))?;
        Ok(self)
    }
}
