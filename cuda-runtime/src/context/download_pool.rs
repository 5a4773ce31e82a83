//! Page-locked memory for the downloads of `to_vec_async`, of which thousands may be in flight.
//!
//! Pinning memory is slow, and unpinning it waits for the whole device. So the pool pins slabs, cuts
//! each into slots of one size, and keeps them.

use std::sync::{Arc, Mutex};

use crate::backend::{ALIGNMENT, Backend, HostBlock, Object};
use crate::lock::lock;

/// Also the size of the largest slot.
const SLAB_BYTES: usize = 1 << 20;
const MAX_SLABS: usize = 64;
/// There is a size of slot for each power of two from `ALIGNMENT` to `SLAB_BYTES`.
const CLASSES: usize = (SLAB_BYTES / ALIGNMENT).ilog2() as usize + 1;

pub(crate) struct DownloadPool {
    backend: Arc<dyn Backend>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The free slots of each size, as a slab and an offset in it.
    free: [Vec<(Arc<Slab>, usize)>; CLASSES],
    slabs: usize,
}

struct Slab {
    backend: Arc<dyn Backend>,
    block: HostBlock,
}

impl Drop for Slab {
    fn drop(&mut self) {
        // SAFETY: each slot holds its slab, and is dropped only when the device is done with it or
        // has stopped.
        unsafe { self.backend.destroy(Object::Host(self.block)) };
    }
}

/// A borrowed slot, which returns to the pool on drop. The device must be done with it by then.
pub(crate) struct DownloadSlot {
    pool: Arc<DownloadPool>,
    class: usize,
    slab: Arc<Slab>,
    offset: usize,
}

impl DownloadPool {
    pub fn new(backend: Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { backend, state: Mutex::default() })
    }

    /// A slot of at least `bytes`, unless that is too large or the pool has run out.
    pub fn lease(self: &Arc<Self>, bytes: usize) -> Option<DownloadSlot> {
        if bytes > SLAB_BYTES {
            return None;
        }
        let size = bytes.next_power_of_two().max(ALIGNMENT);
        let class = (size / ALIGNMENT).ilog2() as usize;
        let free = lock(&self.state).free[class].pop();
        let (slab, offset) = free.or_else(|| Some((self.add_slab(class, size)?, 0)))?;
        Some(DownloadSlot { pool: self.clone(), class, slab, offset })
    }

    /// Pins a slab, and makes all its slots free but the first. The pool is not locked meanwhile,
    /// so that other threads can return their slots.
    #[cold]
    fn add_slab(&self, class: usize, size: usize) -> Option<Arc<Slab>> {
        {
            let slabs = &mut lock(&self.state).slabs;
            *slabs = Some(*slabs + 1).filter(|&slabs| slabs <= MAX_SLABS)?;
        }
        let block = self.backend.allocate_host(SLAB_BYTES);
        let block = block.inspect_err(|_| lock(&self.state).slabs -= 1).ok()?;
        let slab = Arc::new(Slab { backend: self.backend.clone(), block });
        let others = (size..SLAB_BYTES).step_by(size).map(|offset| (slab.clone(), offset));
        lock(&self.state).free[class].extend(others);
        Some(slab)
    }

    /// Frees the slabs that have no slot in use, for the end of the process.
    pub fn release(&self) {
        lock(&self.state).free = Default::default();
    }
}

impl DownloadSlot {
    pub fn start(&self) -> *mut u8 {
        self.slab.block.start.wrapping_add(self.offset)
    }
}

impl Drop for DownloadSlot {
    fn drop(&mut self) {
        lock(&self.pool.state).free[self.class].push((self.slab.clone(), self.offset));
    }
}
