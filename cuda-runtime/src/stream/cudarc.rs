//! What streams and launches need to know about cudarc: its stream ids, its contexts, and when a
//! stream that it shares can be destroyed.

use std::sync::{Arc, Mutex};

use cudarc::driver::{CudaContext, CudaStream};

use crate::backend::{Backend, Object, StreamId};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::lock::lock;

/// This crate's streams that only cudarc still has a handle to. Such a handle cannot own a stream.
static ORPHANS: Mutex<Vec<Orphan>> = Mutex::new(Vec::new());

type Orphan = (Arc<CudaStream>, Arc<dyn Backend>);

/// Destroys a stream of this crate once cudarc's handles to it are gone: now, or in a later call of
/// this function.
pub(super) fn destroy_when_unshared(stream: Arc<CudaStream>, backend: Arc<dyn Backend>) {
    let mut orphans = lock(&ORPHANS);
    orphans.push((stream, backend));
    orphans.retain_mut(|(stream, backend)| {
        let Some(unshared) = Arc::get_mut(stream) else {
            return true;
        };
        // SAFETY: this was the last handle on either side.
        unsafe { backend.destroy(Object::Stream(stream_id(unshared))) };
        false
    });
}

pub(crate) fn stream_id(stream: &CudaStream) -> StreamId {
    StreamId(stream.cu_stream().expose_provenance())
}

/// Fails unless cudarc's context is this device's.
pub(crate) fn require_context(
    context: &Context,
    cudarc_context: &CudaContext,
    what: impl FnOnce() -> String,
) -> Result<()> {
    if context.gpu().is_some_and(|gpu| gpu.context == cudarc_context.cu_ctx().addr()) {
        return Ok(());
    }
    let kind = if cudarc_context.is_primary() { "" } else { "a context of its own on " };
    Err(Error::WrongDevice {
        what: what(),
        owner: format!("{kind}GPU {}", cudarc_context.ordinal()),
        used_on: context.to_string(),
    })
}
