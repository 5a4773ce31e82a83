//! A raw allocation of device memory.

use crate::backend::{Backend, Command, StreamId};

/// Device memory from the backend. Its owner has to free it.
pub(crate) struct DeviceBlock {
    pub(super) base: u64,
    pub(super) bytes: usize,
    /// The first address in the block with the alignment that was asked for.
    pub address: u64,
}

impl DeviceBlock {
    pub fn free_command(&self) -> Command<'static> {
        Command::Free { address: self.base, bytes: self.bytes }
    }

    /// # Safety
    ///
    /// Nothing uses the block after the work that `stream` now has.
    pub unsafe fn free(self, backend: &dyn Backend, stream: StreamId) {
        // SAFETY: the caller vouches that the block is unused.
        let _ = unsafe { backend.submit(stream, self.free_command()) };
    }
}
