//! Lends buffers and views to cudarc, as types that implement its traits for device slices.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};

use super::element::refuse_bool;
use crate::backend::Command;
use crate::element::{Element, Rows, padding_rows};
use crate::error::{Error, Result};
use crate::memory::{CopySource, CopyTarget, Region};
use crate::order::Access;
use crate::stream::{Allocation, MemoryUse, Stream, WorkKind};

/// A loan of a buffer or a view that cudarc may read, from [`Stream::lend`]. Pass it wherever
/// cudarc takes a device slice.
///
/// # Examples
///
/// ```no_run
/// let device = cuda_runtime::Device::gpu(0)?;
/// let buffer = device.upload(&[1, 2, 3])?;
/// let copied = device.to_cudarc()?.clone_dtoh(&device.lend(&buffer)?)?;
/// assert_eq!(copied, [1, 2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Lent<'a, T>(Loan, PhantomData<&'a [T]>);

/// A loan of a buffer or a view that cudarc may read and write, from [`Stream::lend_mut`]. Pass it
/// wherever cudarc takes a mutable device slice.
///
/// # Examples
///
/// ```no_run
/// let device = cuda_runtime::Device::gpu(0)?;
/// let mut buffer = device.zeros::<i32>(3)?;
/// device.to_cudarc()?.memcpy_htod(&[1, 2, 3], &mut device.lend_mut(&mut buffer)?)?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct LentMut<'a, T>(Loan, PhantomData<&'a mut [T]>);

/// While a loan lasts, the ledger has an open-ended entry for it. If the loan is forgotten, that
/// entry, the memory and the stream all stay, so later work is still ordered.
struct Loan {
    stream: Stream,
    cudarc_stream: Arc<CudaStream>,
    allocation: Arc<Allocation>,
    access: Access,
    address: u64,
    len: usize,
    /// The padding that cudarc's copies from the host may fill, and that the loan's end zeroes.
    padding: Vec<Rows>,
}

impl Stream {
    /// Lends a buffer or a view to cudarc, cuBLAS or NCCL, to be read on this stream. Needs the
    /// feature `cudarc-0_19`. [`Lent`] has an example.
    ///
    /// Work that those libraries enqueue on [`to_cudarc`](Self::to_cudarc) during the loan is
    /// ordered like a launch. A cudarc call that uses the loan on any other stream of this GPU
    /// blocks until its work is done. A cudarc copy to another context is not ordered at all, so
    /// make such a copy with [`copy`](Self::copy).
    ///
    /// Elements that contain a `bool` are a compile error.
    ///
    /// # Errors
    ///
    /// - [`Error::WrongDevice`] if `buffer` belongs to another device.
    /// - [`Error::InvalidValue`] if `buffer` is [`Pinned`](crate::Pinned) or an [`Image`](crate::Image).
    /// - [`Error::Unsupported`] on the simulator.
    /// - [`Error::Capture`] if the loan is not [captured](Self::capture), and conflicts with work
    ///   that is.
    /// - The [common errors](crate::Error#common-errors).
    pub fn lend<'a, T: Element>(&self, buffer: impl CopySource<T> + 'a) -> Result<Lent<'a, T>> {
        refuse_bool::<T>();
        Ok(Lent(Loan::new::<T>(self, buffer.elements(), false)?, PhantomData))
    }

    /// Like [`lend`](Self::lend), but cudarc may also write the elements. [`LentMut`] has an
    /// example.
    ///
    /// # Errors
    ///
    /// The same as for [`lend`](Self::lend).
    pub fn lend_mut<'a, T: Element>(
        &self,
        buffer: impl CopyTarget<T> + 'a,
    ) -> Result<LentMut<'a, T>> {
        refuse_bool::<T>();
        Ok(LentMut(Loan::new::<T>(self, buffer.elements(), true)?, PhantomData))
    }
}

impl Loan {
    fn new<T: Element>(
        stream: &Stream,
        (region, len): (Region<'_>, usize),
        writes: bool,
    ) -> Result<Self> {
        stream.context().require_same_device(region.context(), || "the buffer to lend".into())?;
        if region.is_pinned() {
            let reason = "pinned memory is on the host, and cannot be lent as a device slice\nhelp: pass its slice".into();
            return Err(Error::InvalidValue { reason });
        }
        if region.is_image() {
            let reason = "an image has no device address, and cannot be lent as a device slice\n\
                          help: `copy` it to a `Buffer`, and lend that";
            return Err(Error::InvalidValue { reason: reason.into() });
        }
        if !stream.is_capturing() {
            region.check_against_captures("a loan to cudarc", WorkKind::Transfer, writes)?;
        }
        let (cudarc_stream, allocation, access) =
            (stream.to_cudarc()?, region.allocation().clone(), region.access(writes));
        // Counted first, so that `Stream::run` either sees the loan or is ordered before it.
        allocation.loans.fetch_add(1, Ordering::SeqCst);
        if let Err(error) = stream.begin_open_ended(MemoryUse { access, owner: Some(&allocation) })
        {
            allocation.loans.fetch_sub(1, Ordering::SeqCst);
            return Err(error);
        }
        Ok(Self {
            stream: stream.clone(),
            cudarc_stream,
            allocation,
            access,
            address: region.address(),
            len,
            padding: if writes { padding_rows::<T>(len) } else { Vec::new() },
        })
    }

    /// The address for cudarc to use on `stream`. Only the loan's own stream is ordered by the
    /// ledger, so any other one waits on the host, before and after the use.
    fn pointer_for<'a>(&self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        if *stream == *self.cudarc_stream {
            return (self.address, SyncOnDrop::Record(None));
        }
        if self.stream.is_capturing() {
            // The waits on the loan's stream have only been captured, so the host waits instead.
            let _ = self.stream.context().wait_for(self.access);
        } else {
            // cudarc's own `synchronize` would skip the wait if it has an old error to report.
            let _ = self.stream.wait_until_idle();
        }
        (self.address, SyncOnDrop::sync_stream(stream))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let used = MemoryUse { access: self.access, owner: Some(&self.allocation) };
        for &rows in &self.padding {
            // SAFETY: the rows lie within the memory, which is lent exclusively.
            let _ = unsafe {
                self.stream.enqueue([used], &[], &[Command::ZeroRows { to: self.address, rows }])
            };
        }
        self.stream.end_open_ended(used);
        self.allocation.loans.fetch_sub(1, Ordering::SeqCst);
    }
}

impl std::fmt::Debug for Loan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} elements on {:?}", self.len, self.stream)
    }
}

macro_rules! readable {
    ($($name:ident),*) => {$(
        impl<T> DeviceSlice<T> for $name<'_, T> {
            fn len(&self) -> usize {
                self.0.len
            }

            fn stream(&self) -> &Arc<CudaStream> {
                &self.0.cudarc_stream
            }
        }

        impl<T> DevicePtr<T> for $name<'_, T> {
            fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
                self.0.pointer_for(stream)
            }
        }
    )*};
}
readable!(Lent, LentMut);

impl<T> DevicePtrMut<T> for LentMut<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.pointer_for(stream)
    }
}
