//! cudarc's contexts, streams and slices as ours, and ours as its.

mod loan;
mod slice;

use std::sync::{Arc, Mutex};

use cudarc::driver::sys::CUstreamCaptureStatus;
use cudarc::driver::{CudaContext, CudaStream, DriverError};

use crate::backend::{Backend, Object, StreamId};
use crate::device::{Context, Device};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::lock;
use crate::stream::Stream;
pub use loan::{Lent, LentMut};
pub(crate) use slice::{Foreign, with_foreign};

/// Streams of ours that are gone but for cudarc's handle, which has no way to own them.
static ORPHANS: Mutex<Vec<Orphan>> = Mutex::new(Vec::new());
type Orphan = (Arc<CudaStream>, Arc<dyn Backend>);

impl Device {
    /// The GPU of a cudarc context, which must be a primary one, as `CudaContext::new` makes.
    pub fn from_cudarc(context: &CudaContext) -> Result<Device> {
        let device = Device::gpu(context.ordinal())?;
        require_context(device.context(), context, || "cudarc's context".into())?;
        Ok(device)
    }
}

impl Stream {
    /// Uses a cudarc stream as one of ours, and keeps it alive.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Stream> {
        let device = Device::from_cudarc(stream.context())?;
        if stream.capture_status().map_err(refused("cuStreamIsCapturing"))?
            != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
        {
            return Err(Error::uncapturable("`Stream::from_cudarc`"));
        }
        // SAFETY: the stream is of the primary context, and the result holds it from here on.
        let ours = unsafe { device.stream_from_raw(stream.cu_stream().cast()) }?;
        ours.cudarc().get_or_init(|| stream.clone());
        Ok(ours)
    }

    /// This stream as cudarc's, for cuBLAS, NCCL and the like. It stays valid on its own.
    ///
    /// [`Stream::lend`] and [`Stream::lend_mut`] pass our buffers to those libraries.
    pub fn to_cudarc(&self) -> Result<Arc<CudaStream>> {
        if let Some(stream) = self.cudarc().get() {
            return Ok(stream.clone());
        }
        let Some((gpu, raw)) = self.context().gpu().zip(self.as_raw()) else {
            let reason = "cudarc cannot use the simulator\nhelp: use `Device::gpu`".into();
            return Err(Error::Unsupported { reason });
        };
        self.context().check()?;
        let context = tracking_context(gpu.index)?;
        // SAFETY: the stream is of that context, and `retire` keeps it until cudarc's handle is gone.
        Ok(self
            .cudarc()
            .get_or_init(|| unsafe { context.wrap_borrowed_stream(raw.cast()) })
            .clone())
    }
}

/// cudarc's context for all our streams on one GPU. It orders its own slices across streams only
/// while it has made a stream itself, so one is kept; `fork` makes it without a synchronisation.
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

/// Takes over destroying a stream of ours that cudarc has a handle to.
pub(crate) fn retire(stream: Arc<CudaStream>, backend: Arc<dyn Backend>) {
    let mut orphans = lock(&ORPHANS);
    orphans.push((stream, backend));
    orphans.retain_mut(|(stream, backend)| {
        let Some(unshared) = Arc::get_mut(stream) else {
            return true;
        };
        // SAFETY: this was the last handle on either side.
        unsafe { backend.destroy(Object::Stream(id(unshared))) };
        false
    });
}

fn id(stream: &CudaStream) -> StreamId {
    StreamId(stream.cu_stream().expose_provenance())
}

fn require_context(
    ours: &Context,
    theirs: &CudaContext,
    what: impl FnOnce() -> String,
) -> Result<()> {
    if ours.gpu().is_some_and(|gpu| gpu.context == theirs.cu_ctx().addr()) {
        return Ok(());
    }
    let kind = if theirs.is_primary() { "" } else { "a context of its own on " };
    Err(Error::WrongDevice {
        what: what(),
        owner: format!("{kind}GPU {}", theirs.ordinal()),
        used_on: ours.to_string(),
    })
}

fn refused(call: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| Error::Driver { call, code: error.0 as u32, description: format!("{:?}", error.0) }
}

/// cudarc's copies would make a Rust `bool` of whatever byte a kernel wrote.
const fn refuse_bool<T: Element>() {
    const { assert!(!T::HAS_BOOL, "memory that is shared with cudarc cannot hold a `bool`: use `u8`") }
}
