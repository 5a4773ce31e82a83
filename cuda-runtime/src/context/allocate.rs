//! Allocates device memory, and frees what is cached before it gives up.

use super::device_block::DeviceBlock;
use super::state::Context;
use crate::backend::{ALIGNMENT, Backend, Failure, Outcome, StreamId};
use crate::error::Result;

impl Context {
    /// Allocates at least one byte, for the work that `stream` gets from now on.
    pub fn allocate(&self, stream: StreamId, requested: u128, align: usize) -> Result<DeviceBlock> {
        let padded = requested + align.saturating_sub(ALIGNMENT) as u128;
        if padded > self.backend.description().total_memory as u128 {
            self.check_fault()?;
            return Err(self.out_of_memory(requested));
        }
        let bytes = padded as usize;
        match self.call_reclaiming_memory(|backend| backend.allocate(stream, bytes))? {
            Ok(base) => {
                Ok(DeviceBlock { base, bytes, address: base.next_multiple_of(align as u64) })
            }
            Err(Failure::OutOfMemory) => Err(self.out_of_memory(requested)),
            Err(failure) => Err(self.error_from(failure)),
        }
    }

    /// Calls the backend. If that runs out of memory, waits for pending frees, releases the cache,
    /// and calls it once more. The outer error is a fault, and the inner one is the call's own.
    pub fn call_reclaiming_memory<T>(
        &self,
        call: impl Fn(&dyn Backend) -> Outcome<T>,
    ) -> Result<Outcome<T>> {
        self.check_fault()?;
        match call(&*self.backend) {
            Err(Failure::OutOfMemory) => {
                // Buffers that were dropped are freed only when their streams get there.
                self.wait_for_all()?;
                self.backend.release_cache();
                Ok(call(&*self.backend).inspect_err(|_| self.backend.release_cache()))
            }
            outcome => Ok(outcome),
        }
    }
}
