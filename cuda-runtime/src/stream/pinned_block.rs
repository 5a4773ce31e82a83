//! The memory behind a `Pinned`, with flags for the copies that may still be using it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::backend::{HostBlock, Object};
use crate::context::Context;
use crate::element::Rows;

pub(crate) struct PinnedBlock {
    pub block: HostBlock,
    /// From the start of the block to the first element.
    pub offset: usize,
    /// The padding in the elements, which a copy to the device zeroes there.
    pub padding: Vec<Rows>,
    /// Whether a copy from the block, or to it, may be unfinished. Without one, a deref skips the
    /// ledger.
    pub being_read: AtomicBool,
    pub being_written: AtomicBool,
    /// Lets one thread at a time wait for the copies and normalise the elements.
    pub waiting: Mutex<()>,
}

impl PinnedBlock {
    pub fn start(&self) -> *mut u8 {
        self.block.start.wrapping_add(self.offset)
    }

    pub fn mark_device_access(&self, writes: bool) {
        if writes { &self.being_written } else { &self.being_read }.store(true, Ordering::Release);
    }

    /// # Safety
    ///
    /// Nothing uses the block afterwards, on the host or on the device.
    pub unsafe fn free(&self, context: &Context) {
        context.pinned.remove(self.block);
        // SAFETY: the caller vouches that the block is unused.
        unsafe { context.backend.destroy(Object::Host(self.block)) };
    }
}
