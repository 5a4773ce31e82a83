//! A stand-in for `libcuda.so.1` with two GPUs. It does each piece of work at once, on the host, and
//! has no graphs.
//!
//! `FAKE_<name>` variables set what it has, and the results of some calls. A call that the real
//! driver would not survive panics, which ends the process.

#![allow(non_snake_case)]

/// Driver functions. One whose body has no value succeeds. Unused parameters at the end are left
/// out, which the C calling convention tolerates.
macro_rules! export {
    ($($name:ident($($arg:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: $type),*) -> u32 {
            #[allow(unused_unsafe)]
            crate::Code::code(unsafe { $body })
        }
    )*};
}

mod arrays;
mod captures;
mod clock;
mod kernels;
mod limits;
mod memory;

use std::cell::Cell;
use std::ffi::c_char;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use captures::{refuse_in_global_capture, refuse_on_captured};

const INVALID_VALUE: u32 = 1;
const NOT_READY: u32 = 600;
const TOTAL_MEMORY: usize = 96 << 20;

thread_local!(static CURRENT: Cell<usize> = const { Cell::new(0) });
/// The allocations, events, textures and surfaces that have been made and not given back.
static LIVE: AtomicUsize = AtomicUsize::new(0);
/// The code that each wait for a stream and each query of an event gives, once `fakeFault` has set it.
static FAULT: AtomicUsize = AtomicUsize::new(0);
static IS_UNSTUCK: AtomicBool = AtomicBool::new(false);

trait Code {
    fn code(self) -> u32;
}

impl Code for () {
    fn code(self) -> u32 {
        0
    }
}

impl Code for u32 {
    fn code(self) -> u32 {
        self
    }
}

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(format!("FAKE_{name}")).map_or(default, |value| value.parse().unwrap())
}

/// Whether it has only what the runtime cannot do without: no pools and no pinned memory.
fn is_sparse() -> bool {
    setting("SPARSE", 0) == 1
}

/// Whether no event is reached until `fakeUnstick`, as behind a kernel without an end.
fn is_stuck() -> bool {
    setting("STUCK", 0) == 1 && !IS_UNSTUCK.load(Relaxed)
}

fn handle() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(16);
    NEXT.fetch_add(1, Relaxed)
}

fn attribute(number: u32, device: u32) -> Option<u32> {
    Some(match number {
        1..=7 | 39 => 1024,
        8 => 48 << 10,
        16 => 4,
        // The sizes of textures, of those for `tex2Dgather`, and of surfaces.
        21..=26 => 8192,
        45 | 46 => 64,
        // The PCI bus.
        33 => device + setting("BUS", 0),
        55..=60 => 4096,
        75 => setting("ARCH", 86) / 10,
        76 => setting("ARCH", 86) % 10,
        // Cooperative launches, pools and clusters.
        95 | 115 | 120 if !is_sparse() => 1,
        _ => return None,
    })
}

export! {
    cuInit() { setting("INIT", 0) }
    cuDriverGetVersion(version: *mut u32) { *version = setting("VERSION", 12000) }
    cuDeviceGetCount(count: *mut u32) { *count = 2 }
    cuDeviceGet(device: *mut u32, index: u32) { *device = index }
    cuDeviceGetName(name: *mut c_char) { name.copy_from(c"Fake".as_ptr(), 5) }
    cuDeviceTotalMem_v2(bytes: *mut usize) { *bytes = TOTAL_MEMORY }
    cuDeviceGetAttribute(value: *mut u32, number: u32, device: u32) {
        attribute(number, device).map(|known| *value = known).map_or(INVALID_VALUE, Code::code)
    }
    cuDevicePrimaryCtxRetain(context: *mut usize, device: u32) { *context = 1 + device as usize }
    cuCtxGetCurrent(context: *mut usize) { *context = CURRENT.get() }
    cuCtxSetCurrent(context: usize) { CURRENT.set(context) }
    cuDeviceCanAccessPeer(can: *mut u32) { *can = setting("PEER", 0) }
    cuCtxEnablePeerAccess() {}
    cuStreamCreate(stream: *mut usize) { *stream = handle() }
    cuStreamSynchronize() {
        refuse_in_global_capture();
        setting("SYNCHRONIZE", 0).max(FAULT.load(Relaxed) as u32)
    }
    cuStreamWaitEvent() {}
    cuEventCreate(event: *mut usize) { LIVE.fetch_add(1, Relaxed); *event = handle() }
    cuEventDestroy_v2() { LIVE.fetch_sub(1, Relaxed); }
    cuEventRecord(event: usize, stream: usize) { refuse_on_captured(stream); clock::record(event) }
    cuEventQuery() {
        refuse_in_global_capture();
        match FAULT.load(Relaxed) as u32 {
            0 if is_stuck() => NOT_READY,
            fault => fault,
        }
    }
    cuEventSynchronize() {
        refuse_in_global_capture();
        assert!(!is_stuck(), "this wait would never end")
    }
    fakeUnstick() { IS_UNSTUCK.store(true, Relaxed) }
    fakeFault(code: usize) { FAULT.store(code, Relaxed) }
    fakeLiveObjects() { LIVE.load(Relaxed) as u32 }
}
