//! Device memory, from a stream-ordered pool where the GPU has them.
//!
//! The runtime creates its own pool, so that other libraries in the process keep the settings of
//! the default one. The pool caches a bounded amount beyond what is in use, because growing it
//! costs a hundred times more than reusing it.
//!
//! A pool may run out before the GPU does: on Jetson it is reported to stop at a third of the
//! memory. An allocation that the pool refuses is tried again with `cuMemAlloc`.

use std::collections::BTreeSet;
use std::sync::Mutex;

use cudarc::driver::sys::CUmemPool_attribute::*;
use cudarc::driver::sys::*;

use super::api::{Api, output, raw};
use crate::backend::{Failure, Outcome};
use crate::lock::lock;

/// The cache holds at most this many bytes, and at most an eighth of the GPU's memory.
const CACHE_LIMIT: usize = 4 << 30;

pub(super) struct Pool {
    handle: Option<usize>,
    cache_limit: usize,
    usage: Mutex<Usage>,
    /// The addresses of the allocations that are not from the pool.
    unpooled: Mutex<BTreeSet<u64>>,
}

#[derive(Default)]
struct Usage {
    live: usize,
    /// The size to which the driver shrinks the pool, live bytes included, at a synchronisation.
    threshold: usize,
}

impl Pool {
    /// No pool: every allocation comes from `cuMemAlloc`, and freeing it waits for the stream.
    pub(super) fn none() -> Self {
        Self { handle: None, cache_limit: 0, usage: Mutex::default(), unpooled: Mutex::default() }
    }

    pub(super) fn new(api: &Api, device: CUdevice, total_memory: usize) -> Self {
        // SAFETY: zero is valid for each field, and the pointers are to locals.
        let handle = unsafe {
            let mut properties: CUmemPoolProps = std::mem::zeroed();
            properties.allocType = CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location = location(device);
            output(|pool| api.cuMemPoolCreate(pool, &properties))
        };
        Self {
            handle: handle.ok().map(|pool| pool.expose_provenance()),
            cache_limit: CACHE_LIMIT.min(total_memory / 8),
            ..Self::none()
        }
    }

    pub(super) fn allocate(&self, api: &Api, stream: CUstream, bytes: usize) -> Outcome<u64> {
        if let Some(pool) = self.handle {
            // SAFETY: the pool and the stream are live.
            match output(|it| unsafe { api.cuMemAllocFromPoolAsync(it, bytes, raw(pool), stream) })
            {
                Err(Failure::OutOfMemory) => {}
                outcome => return outcome.inspect(|_| self.update_usage(api, |live| live + bytes)),
            }
        }
        self.allocate_unpooled(api, bytes)
    }

    pub(super) fn allocate_unpooled(&self, api: &Api, bytes: usize) -> Outcome<u64> {
        // SAFETY: the pointer is to a local.
        let address = output(|address| unsafe { api.cuMemAlloc_v2(address, bytes) })?;
        lock(&self.unpooled).insert(address);
        Ok(address)
    }

    /// # Safety
    ///
    /// The allocation is from this `Pool`, and nothing uses it after the work that `stream` now has.
    pub(super) unsafe fn free(
        &self,
        api: &Api,
        stream: CUstream,
        address: u64,
        bytes: usize,
    ) -> Outcome {
        if lock(&self.unpooled).remove(&address) {
            // SAFETY: the stream has finished with the memory before it goes.
            return unsafe {
                api.cuStreamSynchronize(stream).and_then(|()| api.cuMemFree_v2(address))
            };
        }
        self.update_usage(api, |live| live - bytes);
        // SAFETY: the memory goes only when the stream has reached this point.
        unsafe { api.cuMemFreeAsync(address, stream) }
    }

    /// Changes the count of live bytes, and keeps the release threshold between a half and the
    /// whole of the cache limit above that count.
    fn update_usage(&self, api: &Api, change: impl FnOnce(usize) -> usize) {
        let Some(pool) = self.handle else { return };
        let mut usage = lock(&self.usage);
        usage.live = change(usage.live);
        if !(self.cache_limit / 2..=self.cache_limit)
            .contains(&usage.threshold.saturating_sub(usage.live))
        {
            usage.threshold = usage.live + self.cache_limit / 4 * 3;
            let value = (&raw mut usage.threshold).cast();
            // SAFETY: the attribute is a 64-bit integer. A failure costs only speed.
            let _ = unsafe {
                api.cuMemPoolSetAttribute(raw(pool), CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, value)
            };
        }
    }

    pub(super) fn cached(&self, api: &Api) -> Outcome<usize> {
        let Some(pool) = self.handle else {
            return Ok(0);
        };
        let read = |attribute| {
            // SAFETY: both attributes are 64-bit integers.
            output::<usize>(|value| unsafe {
                api.cuMemPoolGetAttribute(raw(pool), attribute, value.cast())
            })
        };
        Ok(read(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?
            .saturating_sub(read(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?))
    }

    pub(super) fn trim(&self, api: &Api) -> Outcome {
        // SAFETY: the pool is live, and only memory that is not in use goes.
        self.handle.map_or(Ok(()), |pool| unsafe { api.cuMemPoolTrimTo(raw(pool), 0) })
    }
}

fn location(device: CUdevice) -> CUmemLocation {
    let kind = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32;
    // SAFETY: a location is its kind and then an id. Only the name of that field, which is a union
    // in the bindings of newer CUDA, varies.
    unsafe { std::mem::transmute([kind, device]) }
}
