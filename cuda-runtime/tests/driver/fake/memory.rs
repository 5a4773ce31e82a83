//! Device memory, pools and pinned memory.
//!
//! A device address is a host address with a high bit set, so taking one for the other fails, and
//! each access is checked against its allocation. New memory is never zeros.

use std::alloc::{Layout, alloc, dealloc};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::captures::{refuse_in_global_capture, refuse_on_captured};
use crate::{LIVE, TOTAL_MEMORY, handle, is_sparse, setting};

pub const OUT_OF_MEMORY: u32 = 2;
const DEVICE_BIT: u64 = 1 << 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    Pooled,
    Pinned,
}

/// The size and the kind of each allocation, by its device address.
static BLOCKS: Mutex<BTreeMap<u64, (usize, Kind)>> = Mutex::new(BTreeMap::new());
/// Whether `cuMemPoolSetAccess` has been called, after which a peer copy writes nothing.
static POOL_IS_SHARED: AtomicBool = AtomicBool::new(false);

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 256).unwrap()
}

fn used(kind: Kind) -> usize {
    BLOCKS.lock().unwrap().values().filter(|block| block.1 == kind).map(|block| block.0).sum()
}

pub fn free_bytes() -> usize {
    TOTAL_MEMORY - used(Kind::Plain) - used(Kind::Pooled)
}

pub unsafe fn allocate(address: *mut u64, bytes: usize, kind: Kind) -> u32 {
    refuse_in_global_capture();
    let room = match kind {
        Kind::Plain => free_bytes(),
        Kind::Pooled => {
            free_bytes().min(TOTAL_MEMORY / setting("POOL_DIVISOR", 1) as usize - used(kind))
        }
        Kind::Pinned if is_sparse() => 0,
        Kind::Pinned => usize::MAX,
    };
    if bytes > room {
        return OUT_OF_MEMORY;
    }
    unsafe {
        let start = alloc(layout(bytes));
        start.write_bytes(0xCD, bytes);
        *address = start as u64 | if kind == Kind::Pinned { 0 } else { DEVICE_BIT };
        BLOCKS.lock().unwrap().insert(start as u64 | DEVICE_BIT, (bytes, kind));
    }
    LIVE.fetch_add(1, Relaxed);
    0
}

pub unsafe fn free(address: u64, kind: Kind) {
    let (bytes, made_as) = BLOCKS.lock().unwrap().remove(&address).expect("no such allocation");
    assert_eq!(made_as, kind);
    LIVE.fetch_sub(1, Relaxed);
    unsafe { dealloc((address ^ DEVICE_BIT) as *mut u8, layout(bytes)) }
}

/// Where the host finds these bytes of the device.
pub fn resolve(address: u64, bytes: usize) -> *mut u8 {
    let blocks = BLOCKS.lock().unwrap();
    let (start, (size, _)) = blocks.range(..=address).next_back().expect("not a device address");
    assert!(address + bytes as u64 <= start + *size as u64, "out of bounds");
    (address ^ DEVICE_BIT) as *mut u8
}

pub unsafe fn copy(to: u64, from: u64, bytes: usize) {
    unsafe { resolve(to, bytes).copy_from(resolve(from, bytes), bytes) }
}

unsafe fn fill<T: Copy>(to: u64, value: T, len: usize) {
    let start = resolve(to, len * size_of::<T>()).cast::<T>();
    assert!(start.is_aligned());
    unsafe { std::slice::from_raw_parts_mut(start, len).fill(value) }
}

export! {
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize) { (*free, *total) = (free_bytes(), TOTAL_MEMORY) }
    cuMemAlloc_v2(address: *mut u64, bytes: usize) { allocate(address, bytes, Kind::Plain) }
    cuMemFree_v2(address: u64) { free(address, Kind::Plain) }

    cuMemPoolCreate(pool: *mut usize) { *pool = handle() }
    cuMemPoolSetAttribute() {}
    // The pool caches nothing, so what it has reserved is what is in use.
    cuMemPoolGetAttribute(_: usize, _: u32, value: *mut usize) { *value = used(Kind::Pooled) }
    cuMemPoolSetAccess() { POOL_IS_SHARED.store(true, Relaxed) }
    cuMemPoolTrimTo() {}
    cuMemAllocFromPoolAsync(address: *mut u64, bytes: usize) { allocate(address, bytes, Kind::Pooled) }
    cuMemFreeAsync(address: u64, stream: usize) { refuse_on_captured(stream); free(address, Kind::Pooled) }

    cuMemHostAlloc(start: *mut u64, bytes: usize) { allocate(start, bytes, Kind::Pinned) }
    cuMemHostGetDevicePointer_v2(address: *mut u64, start: u64) {
        *address = start | DEVICE_BIT;
        setting("MAP", 0)
    }
    cuMemFreeHost(start: u64) { free(start | DEVICE_BIT, Kind::Pinned) }

    cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, bytes: usize) { resolve(to, bytes).copy_from(from, bytes) }
    cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize) { to.copy_from(resolve(from, bytes), bytes) }
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize) { copy(to, from, bytes) }
    cuMemcpyPeerAsync(to: u64, _: usize, from: u64, _: usize, bytes: usize) {
        if !POOL_IS_SHARED.load(Relaxed) { copy(to, from, bytes) }
    }
    cuMemsetD8Async(to: u64, value: u8, bytes: usize) { resolve(to, bytes).write_bytes(value, bytes) }
    cuMemsetD16Async(to: u64, value: u16, len: usize) { fill(to, value, len) }
    cuMemsetD32Async(to: u64, value: u32, len: usize) { fill(to, value, len) }
    cuMemsetD2D8Async(to: u64, pitch: usize, value: u8, width: usize, height: usize) {
        assert!(width <= pitch);
        (0..height).for_each(|row| resolve(to + (row * pitch) as u64, width).write_bytes(value, width))
    }
}
