//! Page-locked blocks that hold the values of uploads for which nobody waits.
//!
//! Values are put into a block one after the other, and the block starts again once the streams have
//! passed them all. Freeing page-locked memory waits for the device, so blocks are kept.

use std::sync::{Arc, Mutex};

use super::state::Context;
use crate::backend::{ALIGNMENT, Backend, Failure, HostBlock, Object};
use crate::error::Result;
use crate::lock::lock;
use crate::order::Timeline;

/// The size of a block is a multiple of this.
const GRANULE: usize = 256 << 10;
/// With this many bytes of unfinished uploads in blocks of one size, the next one waits for room.
const MOST_BYTES: usize = 256 << 20;

/// The blocks that no call is filling, with the one that was filled last at the end.
pub(crate) struct UploadPool {
    backend: Arc<dyn Backend>,
    blocks: Mutex<Vec<Block>>,
}

struct Block {
    memory: HostBlock,
    used: usize,
    /// Each stream that may still read the block, and the ticket after which it no longer does.
    readers: Vec<(Arc<Timeline>, u64)>,
}

impl Block {
    /// Asks, without blocking, whether all its uploads are done.
    fn poll(&self) -> bool {
        self.readers.iter().all(|(timeline, ticket)| {
            (timeline.is_captured() || timeline.checkpoint(*ticket).is_ok())
                && timeline.poll_ticket(*ticket)
        })
    }

    fn wait(&self) -> Result<(), Failure> {
        self.readers.iter().try_for_each(|(timeline, ticket)| timeline.wait(*ticket))
    }
}

impl UploadPool {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, blocks: Mutex::default() }
    }

    /// Waits for the uploads, and frees the blocks.
    pub fn release(&self) {
        let blocks = std::mem::take(&mut *lock(&self.blocks));
        for block in blocks {
            let _ = block.wait();
            // SAFETY: the device is done with the block, or has stopped.
            unsafe { self.backend.destroy(Object::Host(block.memory)) };
        }
    }
}

impl Drop for UploadPool {
    fn drop(&mut self) {
        self.release();
    }
}

impl Context {
    /// Calls `upload` with room for `bytes` bytes, which is left alone until `timeline` has done all
    /// that it was given by the end of that call.
    pub fn with_upload_space(
        &self,
        timeline: &Arc<Timeline>,
        bytes: usize,
        upload: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<()> {
        let mut block = self.take_upload_block(bytes)?;
        let result = upload(block.memory.start.wrapping_add(block.used));
        block.used += bytes.next_multiple_of(ALIGNMENT);
        block.readers.retain(|(on, ticket)| !Arc::ptr_eq(on, timeline) && !on.is_complete(*ticket));
        block.readers.push((timeline.clone(), timeline.submitted()));
        lock(&self.uploads.blocks).push(block);
        result
    }

    fn take_upload_block(&self, bytes: usize) -> Result<Block> {
        self.check_fault()?;
        let size = bytes.next_multiple_of(GRANULE);
        let oldest = {
            let blocks = &mut *lock(&self.uploads.blocks);
            let fits = |block: &Block| block.memory.bytes == size;
            if let Some(index) = blocks.iter().rposition(|it| fits(it) && it.used + bytes <= size) {
                return Ok(blocks.remove(index));
            }
            let is_full = blocks.iter().filter(|it| fits(it)).count() >= MOST_BYTES.div_ceil(size);
            let index = blocks.iter().position(|it| fits(it) && (is_full || it.poll()));
            index.map(|index| blocks.remove(index))
        };
        let memory = match oldest {
            Some(block) => {
                if let Err(failure) = block.wait() {
                    lock(&self.uploads.blocks).push(block);
                    return Err(self.error_from(failure));
                }
                block.memory
            }
            None => self.allocate_host(size as u128, bytes as u128)?,
        };
        Ok(Block { memory, used: 0, readers: Vec::new() })
    }
}
