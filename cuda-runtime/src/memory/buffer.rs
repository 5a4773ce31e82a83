//! Owned device memory.

use std::marker::PhantomData;
use std::sync::Arc;

use super::region::Region;
use crate::element::{DevicePtr, Element};
use crate::error::{Error, Result};
use crate::stream::{Allocation, Backing, Stream};

/// An array in device memory.
///
/// Operations on it take effect in program order, on whichever streams they run, and dropping it
/// frees it after the last of them. Its own blocking methods run on the stream that made it.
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
    /// A buffer with a copy of `data`. It returns when the copy is done.
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.refuse_in_capture("`upload`")?;
        let mut buffer = self.allocate(data.len())?;
        buffer.copy_from_slice(data)?;
        Ok(buffer)
    }

    /// A buffer of `len` zeros. Inside a capture, each replay makes it zeros again.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(len)?;
        self.outside_capture().zero_region(buffer.region())?;
        if self.is_capturing() {
            self.zero(&mut buffer)?;
        }
        Ok(buffer)
    }

    /// A buffer of `len` elements with whatever the memory held before.
    ///
    /// # Safety
    ///
    /// Each element must be written before anything reads it.
    pub unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate(len)?.ready()
    }

    /// Uses another library's device memory as a buffer. The memory stays that library's, and
    /// dropping the buffer blocks until this crate's work on it is done.
    ///
    /// # Safety
    ///
    /// `pointer` is to `len` elements on this device, which are ready for the work that this stream
    /// gets from now on. Nothing else uses or frees them while the buffer, or a graph that uses it,
    /// lives.
    pub unsafe fn buffer_from_raw<T: Element>(
        &self,
        pointer: DevicePtr<T>,
        len: usize,
    ) -> Result<Buffer<T>> {
        let address = pointer.address();
        let end =
            len.checked_mul(size_of::<T>()).and_then(|bytes| address.checked_add(bytes as u64));
        if end.is_none()
            || !address.is_multiple_of(align_of::<T>() as u64)
            || (address == 0 && len > 0)
        {
            let reason = format!(
                "{pointer:?} cannot hold {len} elements of `{}`\nhelp: it must not be null, and must be a multiple of {}",
                std::any::type_name::<T>(),
                align_of::<T>()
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

impl<T> Buffer<T> {
    /// Makes other streams wait for the point on the home stream from which the memory exists.
    fn ready(self) -> Result<Self> {
        let region = self.region();
        region.memory_use(true).map_or(Ok(()), |used| region.home().enqueue_waits(used))?;
        Ok(self)
    }
}
