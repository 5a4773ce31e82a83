//! The [`Device`] handle, and what it tells about its device.

use std::ffi::c_void;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use super::attributes::DeviceAttributes;
use crate::backend::{Backend, StreamId};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::stream::Stream;

/// A GPU, or the CPU simulator.
///
/// A device derefs to its default [`Stream`], so every method of a stream works on a device too.
/// That stream is one that this crate creates, and not CUDA's legacy default stream.
///
/// All handles to one GPU are the same device. It uses the driver's primary context, and stays open
/// until the process ends.
///
/// # Examples
///
/// ```
/// use cuda_runtime::Device;
///
/// let device = Device::auto()?;
/// let numbers = device.upload(&[1, 2, 3])?;
/// assert_eq!(numbers.to_vec()?, [1, 2, 3]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    stream: Stream,
}

/// A device's free and total memory, from [`Device::memory`], which has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// The bytes that this process can still allocate, including freed memory that this crate keeps
    /// for reuse.
    pub free: usize,
    /// The device's total memory in bytes.
    pub total: usize,
}

impl Device {
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Result<Self> {
        Ok(Self { stream: Stream::create(&Context::new(backend), None)? })
    }

    /// The product's name, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        &self.context().backend.description().name
    }

    /// The GPU's index, or `None` for the simulator.
    pub fn index(&self) -> Option<usize> {
        self.context().gpu().map(|gpu| gpu.index)
    }

    /// Whether this is the simulator, which runs kernels on the CPU.
    pub fn is_simulator(&self) -> bool {
        self.index().is_none()
    }

    /// Reads all the device's attributes. That can take milliseconds, so keep the result.
    ///
    /// [`DeviceAttributes`] has an example.
    pub fn attributes(&self) -> DeviceAttributes {
        DeviceAttributes::read(&*self.context().backend)
    }

    /// Reads one attribute by its `CUdevice_attribute` number, or gives `None` if the device does
    /// not know that number. Use it for an attribute that [`DeviceAttributes`] lacks.
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// const CU_DEVICE_ATTRIBUTE_WARP_SIZE: u32 = 10;
    /// assert_eq!(device.raw_attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE), Some(32));
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn raw_attribute(&self, number: u32) -> Option<i32> {
        self.context().backend.attribute(number)
    }

    /// The device's free and total memory, like `cudaMemGetInfo`.
    ///
    /// # Errors
    ///
    /// Only the [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let memory = device.memory()?;
    /// assert!(memory.free <= memory.total);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn memory(&self) -> Result<MemoryInfo> {
        let free = self.context().call(|backend| backend.free_memory())?;
        Ok(MemoryInfo { free, total: self.context().backend.description().total_memory })
    }

    /// Creates a stream, whose work may overlap that of the device's other streams.
    ///
    /// [`Stream`] has an example.
    ///
    /// # Errors
    ///
    /// Only the [common errors](crate::Error#common-errors).
    pub fn new_stream(&self) -> Result<Stream> {
        Ok(self.wrap(self.context().call(|backend| backend.create_stream())?, true))
    }

    /// Blocks until the work enqueued so far on all the device's streams is done, also on those that
    /// have been dropped. [`Stream::synchronize`] waits for one stream.
    ///
    /// Unlike `cudaDeviceSynchronize`, it does not wait for the streams of other libraries, and does
    /// not disturb a [capture](Stream::capture).
    ///
    /// # Errors
    ///
    /// - [`Error::CheckFailed`] if a checked launch on the device has failed, by any thread, and no
    ///   other call has returned that error.
    /// - [`Error::Unsupported`] if cudarc is capturing a graph on one of the streams.
    /// - The [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut buffer = device.zeros::<f32>(1 << 20)?;
    /// device.new_stream()?.fill(&mut buffer, 1.0)?;
    /// device.synchronize_all()?;
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn synchronize_all(&self) -> Result<()> {
        self.context().synchronize_all()
    }

    /// The `CUcontext`, which is the GPU's primary one, or `None` on the simulator.
    pub fn raw_context(&self) -> Option<*mut c_void> {
        self.context().gpu().map(|gpu| std::ptr::with_exposed_provenance_mut(gpu.context))
    }

    /// Wraps another library's `CUstream`, without taking ownership. A null pointer means CUDA's
    /// legacy default stream.
    ///
    /// # Safety
    ///
    /// `stream` must belong to this GPU's primary context. It must stay alive, and must not be
    /// captured into a graph, as long as the result, a clone of the result, or a buffer, an image or
    /// pinned memory made on it lives, or a [`time`](Stream::time) or [`tune`](Stream::tune) whose closure
    /// has used it is under way.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] on the simulator, and for `CU_STREAM_PER_THREAD`.
    ///
    /// # Examples
    ///
    /// ```no_run
    /// let device = cuda_runtime::Device::gpu(0)?;
    /// // SAFETY: the legacy stream lives as long as the context, and cannot be captured.
    /// let legacy = unsafe { device.stream_from_raw(std::ptr::null_mut()) }?;
    /// assert_eq!(legacy.upload(&[1, 2])?.to_vec()?, [1, 2]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub unsafe fn stream_from_raw(&self, stream: *mut c_void) -> Result<Stream> {
        const PER_THREAD: usize = 2;
        let reason = if self.is_simulator() {
            "the simulator cannot use a driver's stream\nhelp: use `Device::gpu`"
        } else if stream.addr() == PER_THREAD {
            "CUDA's per-thread stream is another stream on each thread, and a `Stream` is one\nhelp: create a stream"
        } else {
            return Ok(self.wrap(StreamId(stream.expose_provenance()), false));
        };
        Err(Error::Unsupported { reason: reason.into() })
    }
}

impl Stream {
    /// The device that this stream belongs to.
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// assert_eq!(device.new_stream()?.device(), device);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn device(&self) -> Device {
        Device { stream: self.default_stream().clone() }
    }
}

impl Deref for Device {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.context(), other.context())
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(self.context()).hash(state);
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.context())
    }
}

/// Whether copies between the two devices bypass the host. It turns that on where it can.
pub fn has_peer_access(device: &Device, other: &Device) -> bool {
    device == other || device.context().has_peer_access(other.context())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::driver::DriverBackend;

    /// Two contexts on one GPU have two ledgers, as two GPUs do, and can reach each other's memory.
    #[test]
    #[ignore = "needs a GPU"]
    fn direct_copies_keep_their_order() -> Result<()> {
        let first = Device::gpu(0)?;
        let second = Device::new(Arc::new(DriverBackend::open(0)?))?;
        assert!(has_peer_access(&second, &first));
        let values: Vec<u32> = (1..=1 << 24).collect();
        let (original, side) = (first.upload(&values)?, first.new_stream()?);
        let (mut source, mut target) = (first.zeros(values.len())?, second.zeros(values.len())?);
        for copier in [&first, &second] {
            second.zero(&mut target)?;
            side.copy(&original, &mut source)?;
            copier.copy(&source, &mut target)?;
            side.zero(&mut source)?;
            assert!(target.to_vec()? == values);
        }
        Ok(())
    }
}
