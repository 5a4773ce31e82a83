//! Finds the driver's library and its functions. docs/architecture.md lists the steps for a new one.
//!
//! The types are cudarc's, and compiling the unit tests with `standalone` compares the signatures with
//! cudarc's. The calls go through this crate's own table, because cudarc's functions panic where the
//! library or a symbol is missing, and return an enum that lacks the error codes of newer drivers.

use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_void};
use std::ptr::with_exposed_provenance_mut;
use std::sync::OnceLock;

use cudarc::driver::sys::*;
use libloading::Library;

use crate::backend::{Failure, Outcome};
use crate::error::{Error, FaultKind, Result};

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

macro_rules! functions {
    ($($(#[$unchecked:meta])? fn $name:ident($($arg:ident: $type:ty),*);)*) => {
        /// Each function is `None` where the driver lacks it, and calling it is then an error.
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $($name: Option<unsafe extern "system" fn($($type),*) -> u32>,)*
            _library: Library,
        }

        #[allow(non_snake_case, clippy::too_many_arguments, dead_code)]
        impl Api {
            fn resolve(library: Library) -> Self {
                Self {
                    // SAFETY: each signature is the driver's, and the table keeps the library open.
                    $($name: unsafe { library.get(stringify!($name)) }.ok().map(|symbol| *symbol),)*
                    _library: library,
                }
            }

            $(
                #[inline(always)]
                pub(super) unsafe fn $name(&self, $($arg: $type),*) -> Outcome {
                    let name = stringify!($name);
                    let Some(function) = self.$name else { return Err(missing(name)) };
                    // SAFETY: the caller keeps the driver function's contract.
                    let code = unsafe { function($($arg),*) };
                    if log::log_enabled!(target: "cuda_runtime::driver", log::Level::Trace) {
                        trace(name, &[$((stringify!($arg), &$arg)),*], code);
                    }
                    if code == 0 { Ok(()) } else { Err(self.failure(name, code)) }
                }
            )*
        }

        #[cfg(all(test, feature = "standalone"))]
        const _: () = {$(
            $(#[$unchecked])?
            let _: unsafe fn($($type),*) -> CUresult = cudarc::driver::sys::$name;
        )*};
    };
}

// `cfg(false)` skips the comparison with cudarc's signature, for the functions that take a plain
// number here in place of an enum.
functions! {
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);
    #[cfg(false)] fn cuGetErrorName(code: u32, text: *mut *const c_char);
    #[cfg(false)] fn cuGetErrorString(code: u32, text: *mut *const c_char);
    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut CUdevice, index: c_int);
    fn cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    #[cfg(false)] fn cuDeviceGetAttribute(value: *mut c_int, attribute: u32, device: CUdevice);
    fn cuDeviceCanAccessPeer(can: *mut c_int, device: CUdevice, peer: CUdevice);
    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    fn cuCtxGetCurrent(context: *mut CUcontext);
    fn cuCtxSetCurrent(context: CUcontext);
    fn cuCtxGetLimit(value: *mut usize, limit: CUlimit);
    fn cuCtxSetLimit(limit: CUlimit, value: usize);
    fn cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint);

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    fn cuMemFree_v2(address: CUdeviceptr);
    fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps);
    fn cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *mut c_void);
    fn cuMemPoolGetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *mut c_void);
    fn cuMemPoolTrimTo(pool: CUmemoryPool, keep: usize);
    fn cuMemAllocFromPoolAsync(address: *mut CUdeviceptr, bytes: usize, pool: CUmemoryPool, stream: CUstream);
    fn cuMemFreeAsync(address: CUdeviceptr, stream: CUstream);
    fn cuMemHostAlloc(start: *mut *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemHostGetDevicePointer_v2(address: *mut CUdeviceptr, start: *mut c_void, flags: c_uint);
    fn cuMemFreeHost(start: *mut c_void);
    fn cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    fn cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    fn cuMemcpyPeerAsync(to: CUdeviceptr, to_context: CUcontext, from: CUdeviceptr, from_context: CUcontext,
        bytes: usize, stream: CUstream);
    fn cuMemsetD8Async(to: CUdeviceptr, value: c_uchar, bytes: usize, stream: CUstream);
    fn cuMemsetD16Async(to: CUdeviceptr, value: u16, len: usize, stream: CUstream);
    fn cuMemsetD32Async(to: CUdeviceptr, value: c_uint, len: usize, stream: CUstream);
    fn cuMemsetD2D8Async(to: CUdeviceptr, pitch: usize, value: c_uchar, width: usize, height: usize,
        stream: CUstream);
    fn cuTexObjectCreate(texture: *mut CUtexObject, resource: *const CUDA_RESOURCE_DESC,
        sampling: *const CUDA_TEXTURE_DESC, view: *const CUDA_RESOURCE_VIEW_DESC);
    fn cuTexObjectDestroy(texture: CUtexObject);
    fn cuSurfObjectCreate(surface: *mut CUsurfObject, resource: *const CUDA_RESOURCE_DESC);
    fn cuSurfObjectDestroy(surface: CUsurfObject);
    fn cuArray3DCreate_v2(array: *mut CUarray, descriptor: *const CUDA_ARRAY3D_DESCRIPTOR);
    fn cuArrayDestroy(array: CUarray);
    fn cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D, stream: CUstream);

    fn cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    fn cuStreamDestroy_v2(stream: CUstream);
    fn cuStreamSynchronize(stream: CUstream);
    fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    fn cuStreamBeginCapture_v2(stream: CUstream, mode: CUstreamCaptureMode);
    #[cfg(false)] fn cuStreamIsCapturing(stream: CUstream, status: *mut u32);
    #[cfg(false)] fn cuThreadExchangeStreamCaptureMode(mode: *mut u32);
    fn cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph);
    fn cuEventCreate(event: *mut CUevent, flags: c_uint);
    fn cuEventDestroy_v2(event: CUevent);
    fn cuEventRecord(event: CUevent, stream: CUstream);
    fn cuEventQuery(event: CUevent);
    fn cuEventSynchronize(event: CUevent);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
    fn cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: u64);
    fn cuGraphDestroy(graph: CUgraph);
    fn cuGraphLaunch(executable: CUgraphExec, stream: CUstream);
    fn cuGraphExecDestroy(executable: CUgraphExec);

    fn cuModuleLoadDataEx(module: *mut CUmodule, image: *const c_void, count: c_uint,
        options: *mut CUjit_option, values: *mut *mut c_void);
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    fn cuModuleGetGlobal_v2(address: *mut CUdeviceptr, bytes: *mut usize, module: CUmodule, name: *const c_char);
    fn cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction);
    fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: CUfunction, threads: c_int,
        shared_bytes: usize);
    fn cuLaunchKernel(function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint,
        block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: CUstream, params: *mut *mut c_void,
        extra: *mut *mut c_void);
    fn cuLaunchKernelEx(config: *const CUlaunchConfig, function: CUfunction, params: *mut *mut c_void,
        extra: *mut *mut c_void);
}

/// The driver, once it has started.
pub(super) struct Driver {
    pub api: Api,
    pub cuda_version: (u32, u32),
    pub gpu_count: usize,
}

pub(super) fn driver() -> Result<&'static Driver> {
    static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();
    DRIVER.get_or_init(start).as_ref().map_err(|reason| Error::NoDriver { reason: reason.clone() })
}

fn start() -> Result<Driver, String> {
    // SAFETY: the driver's initialisers are made to run in any process.
    let library = unsafe { Library::new(LIBRARY) }.map_err(|error| {
        // The system's message is the error's source, and on Unix it starts with the library's
        // name.
        let cause = std::error::Error::source(&error).unwrap_or(&error).to_string();
        format!("{LIBRARY}: {}", cause.trim_start_matches(LIBRARY).trim_start_matches(": "))
    })?;
    let api = Api::resolve(library);
    let (mut version, mut count) = (0, 0);
    // SAFETY: the pointers are to live integers.
    let started = unsafe {
        api.cuInit(0)
            .and_then(|()| api.cuDriverGetVersion(&mut version))
            .and_then(|()| api.cuDeviceGetCount(&mut count))
    };
    let cuda_version @ (major, minor) = (version as u32 / 1000, version as u32 % 1000 / 10);
    match started {
        Ok(()) if major < 12 => Err(format!("this one supports only CUDA {major}.{minor}")),
        Err(failure) if !is(&failure, CUresult::CUDA_ERROR_NO_DEVICE) => {
            Err(format!("{LIBRARY} does not start: {failure}"))
        }
        _ => Ok(Driver { api, cuda_version, gpu_count: count as usize }),
    }
}

/// The driver's handle for a backend id.
pub(super) fn raw<T>(id: usize) -> *mut T {
    with_exposed_provenance_mut(id)
}

/// Calls a driver function that returns its result through a pointer.
#[inline]
pub(super) fn output<T: Default>(call: impl FnOnce(*mut T) -> Outcome) -> Outcome<T> {
    let mut value = T::default();
    call(&mut value)?;
    Ok(value)
}

/// Whether the driver failed with this code.
pub(super) fn is(failure: &Failure, expected: CUresult) -> bool {
    matches!(failure, Failure::Driver { code, .. } if *code == expected as u32)
}

#[cold]
fn missing(name: &str) -> Failure {
    Failure::Unsupported(format!("the NVIDIA driver has no {name}\nhelp: update the driver"))
}

#[cold]
fn trace(name: &str, args: &[(&str, &dyn std::fmt::Debug)], code: u32) {
    let args: Vec<_> = args.iter().map(|(name, value)| format!("{name}: {value:?}")).collect();
    let line = format!("{name}({}) = {code}", args.join(", "));
    // A logger may panic, for example at a closed pipe. That must not skip the driver calls that
    // follow, because the ledger already counts on them.
    let _ = std::panic::catch_unwind(|| log::trace!(target: "cuda_runtime::driver", "{line}"));
}

impl Api {
    #[cold]
    fn failure(&self, call: &'static str, code: u32) -> Failure {
        // Numbers, because the bindings of an older CUDA have no name for some of these.
        let kind = match code {
            2 => return Failure::OutOfMemory,
            700 | 717 => FaultKind::IllegalAddress,
            716 => FaultKind::MisalignedAddress,
            710 => FaultKind::Assert,
            714 | 715 | 718 | 719 => FaultKind::Trap,
            702 => FaultKind::Timeout,
            214 | 220 | 226 | 721 | 810 | 911 => FaultKind::Other,
            _ => {
                return Failure::Driver { call, code, description: self.describe(code) };
            }
        };
        Failure::Fault { kind, report: self.describe(code), launch: None }
    }

    fn describe(&self, code: u32) -> String {
        // This calls the raw functions, because a failure in the methods would lead back here.
        let [name, meaning] = [self.cuGetErrorName, self.cuGetErrorString].map(|function| {
            let mut text = std::ptr::null();
            // SAFETY: the driver leaves null or a static C string in `text`.
            unsafe {
                function?(code, &mut text);
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
            }
        });
        match (name, meaning) {
            (Some(name), Some(meaning)) => format!("{name} ({meaning})"),
            _ => format!("error {code}"),
        }
    }
}
