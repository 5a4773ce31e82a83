//! The backend for a real GPU, on the driver's primary context.

mod api;
mod array;
mod launch;
mod limit;
mod module;
mod pool;
mod printf;
mod texture;

use std::any::Any;
use std::cell::Cell;
use std::ffi::CStr;
use std::time::Duration;

use cudarc::driver::sys::{self, CUcontext, CUdevice, CUresult};

use super::{
    ArrayId, Attribute, Backend, Command, Description, EventId, Failure, FunctionId, FunctionInfo,
    Gpu, GraphId, HostBlock, Limit, ModuleId, Object, OptIn, Outcome, StreamId, Word,
};
use crate::code::Code;
use crate::descriptor::{ArrayLayout, Sampling, Shape, TextureLayout};
use crate::element::Rows;
use crate::error::{Error, Result};
use api::{Api, output, raw};
use pool::Pool;
use printf::Printf;

pub(crate) fn gpu_count() -> Result<usize> {
    Ok(api::driver()?.gpu_count)
}

pub(crate) struct DriverBackend {
    api: &'static Api,
    device: CUdevice,
    context: usize,
    description: Description,
    pool: Pool,
    printf: Printf,
}

thread_local! {
    /// The context that was current after this thread's latest call here. Another library may have
    /// changed it since.
    static LEFT_CURRENT: Cell<usize> = const { Cell::new(0) };
}

const RELAXED: sys::CUstreamCaptureMode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;

/// Stream handles up to this one stand for a stream of whichever context is current.
const LAST_SPECIAL_STREAM: usize = 2;

/// On drop, makes the thread's previous context current again, if it had one.
struct RestoreContext<'a> {
    api: &'a Api,
    previous: CUcontext,
}

impl Drop for RestoreContext<'_> {
    fn drop(&mut self) {
        if !self.previous.is_null() {
            // SAFETY: that context was current on this thread a moment ago.
            let _ = unsafe { self.api.cuCtxSetCurrent(self.previous) };
        }
    }
}

/// Sets which calls this thread may make during a capture, and returns the earlier mode.
fn exchange_capture_mode(api: &Api, mut mode: u32) -> Outcome<u32> {
    // SAFETY: the pointer is to a live value.
    unsafe { api.cuThreadExchangeStreamCaptureMode(&mut mode) }.map(|()| mode)
}

impl DriverBackend {
    pub(crate) fn open(index: usize) -> Result<Self> {
        let driver = api::driver()?;
        if index >= driver.gpu_count {
            return Err(Error::NoDevice { index, count: driver.gpu_count });
        }
        Self::start(driver, index).map_err(|failure| match failure {
            Failure::Driver { call, code, description } => Error::Driver { call, code, description },
            other => Error::Unsupported {
                reason: format!("cannot open GPU {index}: {other}\nhelp: `nvidia-smi` shows its state and who uses it"),
            },
        })
    }

    fn start(driver: &'static api::Driver, index: usize) -> Outcome<Self> {
        let api = &driver.api;
        let mut name = [0u8; 256];
        // SAFETY: each pointer is to a live value, and `name` keeps its last NUL.
        let (device, total_memory, context) = unsafe {
            let device = output(|device| api.cuDeviceGet(device, index as i32))?;
            api.cuDeviceGetName(name.as_mut_ptr().cast(), 255, device)?;
            let total = output(|total| api.cuDeviceTotalMem_v2(total, device))?;
            let context = output(|context| api.cuDevicePrimaryCtxRetain(context, device))?;
            (device, total, context.expose_provenance())
        };
        let name =
            CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let gpu = Some(Gpu { index, context, cuda_version: driver.cuda_version });
        // compute-sanitizer passes such variables to the process that it starts.
        let checks_bounds = std::env::vars_os()
            .any(|(key, _)| key.as_encoded_bytes().starts_with(b"NV_SANITIZER_"));
        let description = Description { name, total_memory, gpu, checks_bounds };
        let mut backend = Self {
            api,
            device,
            context,
            description,
            pool: Pool::none(),
            printf: Printf::default(),
        };
        if backend.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED as u32)
            == Some(1)
        {
            backend.pool = backend.with_context(|api| Ok(Pool::new(api, device, total_memory)))?;
        }
        Ok(backend)
    }

    /// Calls the driver with this GPU's context current.
    #[inline]
    fn with_context<T>(&self, call: impl FnOnce(&Api) -> Outcome<T>) -> Outcome<T> {
        let (api, own) = (self.api, raw(self.context));
        // SAFETY: the pointer is to a live value.
        let previous = output(|current| unsafe { api.cuCtxGetCurrent(current) })?;
        LEFT_CURRENT.set(if previous.is_null() { self.context } else { previous.addr() });
        let _restore = if previous == own {
            None
        } else {
            // SAFETY: the primary context is retained for the life of the process.
            unsafe { api.cuCtxSetCurrent(own) }?;
            Some(RestoreContext { api, previous })
        };
        call(api)
    }

    /// As `with_context`, for a wait or a query. Another library's capture in global mode would make
    /// that fail on every thread, and the caller would take the error for the end of the work.
    fn despite_captures(&self, call: impl FnOnce(&Api) -> Outcome) -> Outcome {
        self.with_context(|api| {
            let previous = exchange_capture_mode(api, RELAXED as u32);
            let outcome = call(api);
            let _ = previous.and_then(|mode| exchange_capture_mode(api, mode));
            outcome
        })
    }

    /// Lets this GPU copy to and from the memory of `owner`.
    ///
    /// A pool has an access list of its own, which only kernels need. It is left alone, because
    /// `cuMemcpyPeerAsync` is reported to write nothing after `cuMemPoolSetAccess`:
    /// <https://github.com/JuliaGPU/CUDA.jl/pull/3112>.
    fn enable_access_to(&self, owner: &Self) -> Outcome<bool> {
        // SAFETY: both devices and contexts are live.
        self.with_context(|api| unsafe {
            if output(|can| api.cuDeviceCanAccessPeer(can, self.device, owner.device))? == 0 {
                return Ok(false);
            }
            match api.cuCtxEnablePeerAccess(raw(owner.context), 0) {
                Err(failure)
                    if !api::is(&failure, CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) =>
                {
                    Err(failure)
                }
                _ => Ok(true),
            }
        })
    }
}

// Where a safety comment below says only "live", the call's handles are live by the rule at the
// head of `backend`, and its pointers are to locals.
impl Backend for DriverBackend {
    fn description(&self) -> &Description {
        &self.description
    }

    fn attribute(&self, number: u32) -> Option<i32> {
        // SAFETY: live; the driver refuses a number that it does not know.
        output(|value| unsafe { self.api.cuDeviceGetAttribute(value, number, self.device) }).ok()
    }

    fn limit(&self, limit: Limit) -> Outcome<usize> {
        self.with_context(|api| limit::get(api, limit))
    }

    fn set_limit(&self, limit: Limit, bytes: usize) -> Outcome<bool> {
        self.with_context(|api| limit::set(api, limit, bytes))
    }

    fn free_memory(&self) -> Outcome<usize> {
        self.with_context(|api| {
            // SAFETY: live.
            let free = output(|free| unsafe { api.cuMemGetInfo_v2(free, &mut 0) })?;
            Ok(free + self.pool.cached(api)?)
        })
    }

    fn allocate(&self, stream: StreamId, bytes: usize) -> Outcome<u64> {
        self.with_context(|api| self.pool.allocate(api, raw(stream.0), bytes))
    }

    fn allocate_unordered(&self, bytes: usize) -> Outcome<u64> {
        self.with_context(|api| self.pool.allocate_unpooled(api, bytes))
    }

    fn release_cache(&self) {
        let _ = self.with_context(|api| self.pool.trim(api));
    }

    fn allocate_host(&self, bytes: usize) -> Outcome<HostBlock> {
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: live.
        self.with_context(|api| unsafe {
            let start = output(|start| api.cuMemHostAlloc(start, bytes, flags))?;
            let mapped = output(|address| api.cuMemHostGetDevicePointer_v2(address, start, 0)).ok();
            Ok(HostBlock { start: start.cast(), bytes, mapped })
        })
    }

    fn enable_peer_access(&self, peer: &dyn Backend) -> bool {
        (peer as &dyn Any).downcast_ref::<Self>().is_some_and(|peer| {
            peer.device == self.device
                || matches!(
                    (self.enable_access_to(peer), peer.enable_access_to(self)),
                    (Ok(true), Ok(true))
                )
        })
    }

    fn create_stream(&self) -> Outcome<StreamId> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: live.
        let stream =
            self.with_context(|api| output(|stream| unsafe { api.cuStreamCreate(stream, flags) }))?;
        Ok(StreamId(stream.expose_provenance()))
    }

    fn create_event(&self, timed: bool) -> Outcome<EventId> {
        let flags = if timed { 0 } else { sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32 };
        // SAFETY: live.
        let event =
            self.with_context(|api| output(|event| unsafe { api.cuEventCreate(event, flags) }))?;
        Ok(EventId(event.expose_provenance()))
    }

    fn create_texture(&self, layout: &TextureLayout) -> Outcome<u64> {
        let resource = &texture::buffer_resource(layout);
        self.with_context(|api| texture::create(api, resource, 2, layout.channel, layout.sampling))
    }

    fn create_array(&self, layout: &ArrayLayout) -> Outcome<ArrayId> {
        self.with_context(|api| array::create(api, layout))
    }

    fn create_array_texture(
        &self,
        array: ArrayId,
        layout: &ArrayLayout,
        sampling: Sampling,
    ) -> Outcome<u64> {
        self.with_context(|api| {
            texture::create(
                api,
                &texture::array_resource(array),
                layout.rank,
                layout.channel,
                sampling,
            )
        })
    }

    fn create_surface(&self, array: ArrayId) -> Outcome<u64> {
        self.with_context(|api| texture::create_surface(api, array))
    }

    unsafe fn destroy(&self, object: Object) {
        // SAFETY: the caller gives the object up.
        let _ = self.with_context(|api| unsafe {
            match object {
                Object::Stream(stream) => api.cuStreamDestroy_v2(raw(stream.0)),
                Object::Event(event) => api.cuEventDestroy_v2(raw(event.0)),
                Object::Graph(graph) => api.cuGraphExecDestroy(raw(graph.0)),
                Object::Texture(texture) => api.cuTexObjectDestroy(texture),
                Object::Surface(surface) => api.cuSurfObjectDestroy(surface),
                Object::Array(array) => api.cuArrayDestroy(raw(array.0)),
                Object::Host(block) => api.cuMemFreeHost(block.start.cast()),
            }
        });
    }

    unsafe fn submit(&self, stream: StreamId, command: Command<'_>) -> Outcome {
        let stream = raw(stream.0);
        // SAFETY: the caller vouches for the command's memory and for a launch.
        self.with_context(|api| unsafe {
            match command {
                Command::Upload { to, from, bytes } => {
                    api.cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream)
                }
                Command::Download { to, from, bytes } => {
                    api.cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream)
                }
                Command::Copy { to, from, bytes } => {
                    api.cuMemcpyDtoDAsync_v2(to, from, bytes, stream)
                }
                Command::CopyFromPeer { to, from, bytes, peer } => api.cuMemcpyPeerAsync(
                    to,
                    raw(self.context),
                    from,
                    raw(peer.context),
                    bytes,
                    stream,
                ),
                Command::CopyRows { to, from, rows } => array::copy(api, stream, to, from, rows),
                Command::Zero { to, bytes } => api.cuMemsetD8Async(to, 0, bytes, stream),
                Command::Fill { to, word, bytes } => match word {
                    Word::U8(value) => api.cuMemsetD8Async(to, value, bytes, stream),
                    Word::U16(value) => api.cuMemsetD16Async(to, value, bytes / 2, stream),
                    Word::U32(value) => api.cuMemsetD32Async(to, value, bytes / 4, stream),
                },
                Command::ZeroRows { to, rows: Rows { offset, width, pitch, height } } => {
                    api.cuMemsetD2D8Async(to + offset as u64, pitch, 0, width, height, stream)
                }
                Command::Free { address, bytes } => self.pool.free(api, stream, address, bytes),
                Command::Launch { function, shape, args, .. } => {
                    launch::launch(api, stream, raw(function.0), shape, args.params)
                }
                Command::Replay(graph) => api.cuGraphLaunch(raw(graph.0), stream),
                Command::Record(event) => api.cuEventRecord(raw(event.0), stream),
                Command::Wait(event) => api.cuStreamWaitEvent(stream, raw(event.0), 0),
            }
        })
    }

    unsafe fn try_launch(
        &self,
        stream: StreamId,
        function: FunctionId,
        shape: &Shape,
        params: &[*const u8],
    ) -> Option<Outcome> {
        // Asking for the current context would slow each launch. If another library has changed it,
        // the driver either uses the stream's context or refuses the launch, which `submit` then
        // repeats.
        let is_direct = LEFT_CURRENT.get() == self.context && stream.0 > LAST_SPECIAL_STREAM;
        let (stream, function) = (raw(stream.0), raw(function.0));
        if !is_direct || shape.needs_attributes() {
            return None;
        }
        // SAFETY: the caller vouches for the launch.
        match unsafe {
            launch::launch_without_attributes(self.api, stream, function, shape, params)
        } {
            Ok(()) => Some(Ok(())),
            Err(Failure::Driver { .. }) => None,
            failed => Some(failed),
        }
    }

    fn synchronize(&self, stream: StreamId) -> Outcome {
        // SAFETY: live.
        let outcome =
            self.despite_captures(|api| unsafe { api.cuStreamSynchronize(raw(stream.0)) });
        self.printf.flush();
        outcome
    }

    fn synchronize_event(&self, event: EventId) -> Outcome {
        // SAFETY: live.
        let outcome = self.despite_captures(|api| unsafe { api.cuEventSynchronize(raw(event.0)) });
        self.printf.flush();
        outcome
    }

    fn is_event_complete(&self, event: EventId) -> Outcome<bool> {
        // SAFETY: live.
        match self.despite_captures(|api| unsafe { api.cuEventQuery(raw(event.0)) }) {
            Err(failure) if api::is(&failure, CUresult::CUDA_ERROR_NOT_READY) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    fn elapsed(&self, start: EventId, end: EventId) -> Outcome<Duration> {
        let milliseconds = self.with_context(|api| {
            // SAFETY: live.
            output(|time| unsafe { api.cuEventElapsedTime(time, raw(start.0), raw(end.0)) })
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    fn begin_capture(&self, stream: StreamId) -> Outcome {
        // The other modes would make allocations fail, on this thread or on others, until the
        // capture ends.
        // SAFETY: live.
        self.with_context(|api| unsafe { api.cuStreamBeginCapture_v2(raw(stream.0), RELAXED) })
    }

    fn ignore_other_captures(&self) {
        let _ = self.with_context(|api| exchange_capture_mode(api, RELAXED as u32));
    }

    #[cfg(feature = "cudarc-0_19")]
    fn is_capturing(&self, stream: StreamId) -> Option<bool> {
        // SAFETY: live.
        let ask = |api: &Api| output(|it| unsafe { api.cuStreamIsCapturing(raw(stream.0), it) });
        self.with_context(ask).ok().map(|status| status != 0)
    }

    fn end_capture(&self, stream: StreamId) -> Outcome<GraphId> {
        // SAFETY: live; an executable graph does not need the graph that it was made from.
        self.with_context(|api| unsafe {
            let graph = output(|graph| api.cuStreamEndCapture(raw(stream.0), graph))?;
            let executable =
                output(|executable| api.cuGraphInstantiateWithFlags(executable, graph, 0));
            let _ = api.cuGraphDestroy(graph);
            Ok(GraphId(executable?.expose_provenance()))
        })
    }

    fn load(&self, code: Code, prints: bool) -> Outcome<ModuleId> {
        self.with_context(|api| {
            if prints {
                self.printf.prepare(api);
            }
            Ok(ModuleId(module::load(api, code)?.expose_provenance()))
        })
    }

    fn function(
        &self,
        module: ModuleId,
        symbol: &str,
    ) -> Outcome<Option<(FunctionId, FunctionInfo)>> {
        self.with_context(|api| module::function(api, raw(module.0), symbol))
    }

    fn variable(&self, module: ModuleId, symbol: &str) -> Outcome<Option<(u64, usize)>> {
        self.with_context(|api| module::variable(api, raw(module.0), symbol))
    }

    fn opt_in(&self, function: FunctionId, opt_in: OptIn) -> Outcome {
        use sys::CUfunction_attribute::*;
        let (attribute, value) = match opt_in {
            OptIn::DynamicSharedBytes(bytes) => {
                (CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes as i32)
            }
            OptIn::LargeClusters => (CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
        };
        // SAFETY: live.
        self.with_context(|api| unsafe {
            api.cuFuncSetAttribute(raw(function.0), attribute, value)
        })
    }

    fn occupancy(&self, function: FunctionId, threads: u32, shared_bytes: usize) -> Outcome<u32> {
        let blocks = self.with_context(|api| {
            // SAFETY: live.
            output(|blocks| unsafe {
                api.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    blocks,
                    raw(function.0),
                    threads as i32,
                    shared_bytes,
                )
            })
        })?;
        Ok(blocks as u32)
    }
}
