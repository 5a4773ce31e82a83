//! A stand-in for `libcuda.so.1` with only the functions that the runtime cannot do without. It has
//! no pools and no pinned memory, keeps device memory on the host, and runs no kernels.
//!
//! `FAKE_<name>` variables set its version and the results of some calls.

#![allow(non_snake_case)]

use std::alloc::{Layout, alloc};
use std::ffi::c_char;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(format!("FAKE_{name}")).map_or(default, |value| value.parse().unwrap())
}

fn memory(bytes: usize) -> *mut u8 {
    unsafe { alloc(Layout::from_size_align(bytes, 256).unwrap()) }
}

fn handle() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(16);
    NEXT.fetch_add(1, Relaxed)
}

static CURRENT: AtomicUsize = AtomicUsize::new(0);

/// Functions that succeed. The caller cleans up the arguments that they leave out.
macro_rules! succeed {
    ($($name:ident($($arg:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: $type),*) -> u32 {
            #[allow(unused_unsafe)]
            unsafe { $body };
            0
        }
    )*};
}

succeed! {
    cuDriverGetVersion(version: *mut u32) { *version = setting("VERSION", 12000) }
    cuDeviceGetCount(count: *mut u32) { *count = 2 }
    cuDeviceGet(device: *mut u32, index: u32) { *device = index }
    cuDeviceGetName(name: *mut c_char) { name.copy_from(c"Fake".as_ptr(), 5) }
    cuDeviceTotalMem_v2(bytes: *mut usize) { *bytes = 1 << 30 }
    cuDevicePrimaryCtxRetain(context: *mut usize, device: u32) { *context = 1 + device as usize }
    cuCtxGetCurrent(context: *mut usize) { *context = CURRENT.load(Relaxed) }
    cuCtxSetCurrent(context: usize) { CURRENT.store(context, Relaxed) }
    cuDeviceCanAccessPeer(can: *mut u32) { *can = setting("PEER", 0) }
    cuCtxEnablePeerAccess() {}
    cuMemAlloc_v2(address: *mut *mut u8, bytes: usize) { *address = memory(bytes) }
    cuMemFree_v2() {}
    cuMemcpyHtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { to.copy_from(from, bytes) }
    cuMemcpyDtoHAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { to.copy_from(from, bytes) }
    cuMemcpyPeerAsync(to: *mut u8, _: usize, from: *const u8, _: usize, bytes: usize) { to.copy_from(from, bytes) }
    cuMemsetD8Async(to: *mut u8, value: u8, bytes: usize) { to.write_bytes(value, bytes) }
    cuStreamCreate(stream: *mut usize) { *stream = handle() }
    cuStreamWaitEvent() {}
    cuEventCreate(event: *mut usize) { *event = handle() }
    cuEventRecord() {}
    cuModuleLoadDataEx(module: *mut usize) { *module = handle() }
    cuModuleGetFunction(function: *mut usize) { *function = handle() }
    cuFuncGetAttribute(value: *mut u32, attribute: u32) { *value = if attribute == 0 { 1024 } else { 0 } }
}

/// The tests launch only on the first GPU, and any other context is `CUDA_ERROR_INVALID_HANDLE`.
#[unsafe(no_mangle)]
extern "C" fn cuLaunchKernel() -> u32 {
    if CURRENT.load(Relaxed) == 1 { setting("LAUNCH", 0) } else { 400 }
}

#[unsafe(no_mangle)]
extern "C" fn cuInit() -> u32 {
    setting("INIT", 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize() -> u32 {
    setting("SYNCHRONIZE", 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetAttribute(value: *mut u32, attribute: u32) -> u32 {
    let known = match attribute {
        1..=7 => 1024,
        8 => 48 << 10,
        75 => 8,
        76 => 6,
        _ => return 1,
    };
    unsafe { *value = known };
    0
}
