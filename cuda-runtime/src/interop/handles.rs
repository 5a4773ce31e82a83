//! Converts between cudarc's contexts and streams and this crate's devices and streams.

use std::sync::{Arc, Mutex};

use cudarc::driver::sys::CUstreamCaptureStatus;
use cudarc::driver::{CudaContext, CudaStream, DriverError};

use crate::device::Device;
use crate::error::{Error, Result};
use crate::lock::lock;
use crate::stream::{Stream, require_context};

impl Device {
    /// Opens the GPU of a cudarc context. Needs the feature `cudarc-0_19`.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`] unless `context` is the GPU's primary context, which is what
    /// `CudaContext::new` gives. Also the errors of [`Device::gpu`].
    ///
    /// # Examples
    ///
    /// ```no_run
    /// let context = cudarc::driver::CudaContext::new(0)?;
    /// assert_eq!(cuda_runtime::Device::from_cudarc(&context)?.index(), Some(0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_cudarc(context: &CudaContext) -> Result<Device> {
        let device = Device::gpu(context.ordinal())?;
        require_context(device.context(), context, || "cudarc's context".into())?;
        Ok(device)
    }
}

impl Stream {
    /// Wraps a cudarc stream as a `Stream`, which keeps the cudarc stream alive. Needs the feature
    /// `cudarc-0_19`.
    ///
    /// # Errors
    ///
    /// - The errors of [`Device::from_cudarc`], for the stream's context.
    /// - [`Error::Capture`] if the stream is capturing a graph.
    /// - [`Error::Unsupported`] for CUDA's per-thread default stream.
    /// - [`Error::Driver`] if the driver cannot tell whether the stream is capturing.
    ///
    /// # Examples
    ///
    /// ```no_run
    /// let cudarc_stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
    /// let stream = cuda_runtime::Stream::from_cudarc(&cudarc_stream)?;
    /// assert_eq!(stream.as_raw(), Some(cudarc_stream.cu_stream().cast()));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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

    /// A cudarc handle to this same CUDA stream, on which to create a `CudaBlas` or an NCCL `Comm`.
    /// The handle stays valid after this `Stream` is dropped. Needs the feature `cudarc-0_19`.
    ///
    /// [`Stream::lend`] and [`Stream::lend_mut`] pass buffers to those libraries, and
    /// [`Lent`](crate::Lent) has an example.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] on the simulator, and the
    /// [common errors](crate::Error#common-errors).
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
