//! Converts between cudarc's contexts and streams and this crate's devices and streams.

use std::sync::{Arc, Mutex};

use cudarc::driver::sys::CUstreamCaptureStatus;
use cudarc::driver::{CudaContext, CudaStream, DriverError};

use crate::device::Device;
use crate::error::{Error, Result};
use crate::lock::lock;
use crate::stream::{Stream, require_context};

impl Device {
    /// The GPU of a cudarc context, which must be a primary one, as `CudaContext::new` makes.
    pub fn from_cudarc(context: &CudaContext) -> Result<Device> {
        let device = Device::gpu(context.ordinal())?;
        require_context(device.context(), context, || "cudarc's context".into())?;
        Ok(device)
    }
}

impl Stream {
    /// Uses a cudarc stream as a `Stream`, and keeps it alive.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Stream> {
        let device = Device::from_cudarc(stream.context())?;
        if stream.capture_status().map_err(refused("cuStreamIsCapturing"))?
            != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
        {
            return Err(Error::uncapturable("`Stream::from_cudarc`"));
        }
        // SAFETY: the stream is of the primary context, and the result holds it from here on.
        let wrapped = unsafe { device.stream_from_raw(stream.cu_stream().cast()) }?;
        wrapped.cudarc().get_or_init(|| stream.clone());
        Ok(wrapped)
    }

    /// This stream as cudarc's, for cuBLAS, NCCL and the like. It stays valid on its own.
    ///
    /// [`Stream::lend`] and [`Stream::lend_mut`] pass buffers to those libraries.
    pub fn to_cudarc(&self) -> Result<Arc<CudaStream>> {
        if let Some(stream) = self.cudarc().get() {
            return Ok(stream.clone());
        }
        let Some((gpu, raw)) = self.context().gpu().zip(self.as_raw()) else {
            let reason = "cudarc cannot use the simulator\nhelp: use `Device::gpu`".into();
            return Err(Error::Unsupported { reason });
        };
        self.context().check_fault()?;
        let context = tracking_context(gpu.index)?;
        // SAFETY: the stream is of that context, and `destroy_when_unshared` keeps it until
        // cudarc's handle is gone.
        Ok(self
            .cudarc()
            .get_or_init(|| unsafe { context.wrap_borrowed_stream(raw.cast()) })
            .clone())
    }
}

/// cudarc's context for all this crate's streams on one GPU. cudarc orders its slices across
/// streams only while its context has a stream of its own, so one is kept. `fork` makes that stream
/// without a synchronisation.
fn tracking_context(index: usize) -> Result<Arc<CudaContext>> {
    static KEPT: Mutex<Vec<Arc<CudaStream>>> = Mutex::new(Vec::new());
    let mut kept = lock(&KEPT);
    if let Some(stream) = kept.iter().find(|stream| stream.context().ordinal() == index) {
        return Ok(stream.context().clone());
    }
    let context = CudaContext::new(index).map_err(refused("cuDevicePrimaryCtxRetain"))?;
    kept.push(context.per_thread_stream().fork().map_err(refused("cuStreamCreate"))?);
    Ok(context)
}

fn refused(call: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| Error::Driver { call, code: error.0 as u32, description: format!("{:?}", error.0) }
}
