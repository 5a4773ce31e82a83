//! The [`Device`] handle, and what it tells about its device.

use std::ffi::c_void;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::attributes::DeviceAttributes;
use crate::backend::{Backend, StreamId};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::stream::Stream;

/// A GPU, or the simulator. It derefs to its default [`Stream`].
///
/// All handles to one GPU share one state, on the driver's primary context, for the life of the
/// process. The default stream is the runtime's own, not CUDA's legacy one.
#[derive(Clone)]
pub struct Device {
    stream: Stream,
}

/// A device's memory in bytes, from [`Device::memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// What this process can still allocate, including what it has cached.
    pub free: usize,
    /// What the device has.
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

    /// Whether kernels run on the CPU.
    pub fn is_simulator(&self) -> bool {
        self.index().is_none()
    }

    /// Reads all the device's attributes. That can take milliseconds, so keep the result.
    pub fn attributes(&self) -> DeviceAttributes {
        DeviceAttributes::read(&*self.context().backend)
    }

    /// Reads one attribute by its `CUdevice_attribute` number, for those newer than this crate.
    pub fn raw_attribute(&self, number: u32) -> Option<i32> {
        self.context().backend.attribute(number)
    }

    /// The free and the total memory.
    pub fn memory(&self) -> Result<MemoryInfo> {
        let free = self.context().call(|backend| backend.free_memory())?;
        Ok(MemoryInfo { free, total: self.context().backend.description().total_memory })
    }

    /// A stream whose work may overlap that of the others.
    pub fn new_stream(&self) -> Result<Stream> {
        Stream::create(self.context(), None)
    }

    /// The `CUcontext`, which is the GPU's primary one, or `None` on the simulator.
    pub fn raw_context(&self) -> Option<*mut c_void> {
        self.context().gpu().map(|gpu| std::ptr::with_exposed_provenance_mut(gpu.context))
    }

    /// Uses another library's `CUstream`, which stays its own. Null is CUDA's legacy stream.
    ///
    /// # Safety
    ///
    /// The stream belongs to this GPU's primary context. It stays alive, and is not captured,
    /// while the result, a clone of it, or a buffer or pinned memory made on it lives.
    pub unsafe fn stream_from_raw(&self, stream: *mut c_void) -> Result<Stream> {
        const PER_THREAD: usize = 2;
        let reason = if self.is_simulator() {
            "the simulator cannot use a driver's stream\nhelp: use `Device::gpu`"
        } else if stream.addr() == PER_THREAD {
            "CUDA's per-thread stream is another stream on each thread, and a `Stream` is one\nhelp: create a stream"
        } else {
            return Ok(Stream::wrap(
                self.context(),
                StreamId(stream.expose_provenance()),
                None,
                false,
            ));
        };
        Err(Error::Unsupported { reason: reason.into() })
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
