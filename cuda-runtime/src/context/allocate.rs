//! Allocates memory. On the device, it frees what is cached before it gives up.

use super::device_block::DeviceBlock;
use super::state::Context;
use crate::backend::{ALIGNMENT, Backend, Failure, HostBlock, Outcome, StreamId};
use crate::error::{Error, Result};

impl Context {
    /// Allocates at least one byte, for the work that `stream` gets from now on.
    pub fn allocate(&self, stream: StreamId, requested: u128, align: usize) -> Result<DeviceBlock> {
        let padded = requested + align.saturating_sub(ALIGNMENT) as u128;
        let bytes = padded as usize;
        let base =
            self.allocate_with(padded, requested, |backend| backend.allocate(stream, bytes))?;
        Ok(DeviceBlock { base, bytes, address: base.next_multiple_of(align as u64) })
    }

    /// Has `allocate` take `bytes` of device memory, of which the user has `requested` some. It is not
    /// called for more than the device has.
    pub fn allocate_with<T>(
        &self,
        bytes: u128,
        requested: u128,
        allocate: impl Fn(&dyn Backend) -> Outcome<T>,
    ) -> Result<T> {
        if bytes > self.backend.description().total_memory as u128 {
            self.check_fault()?;
            return Err(self.out_of_memory(requested));
        }
        self.call_reclaiming_memory(allocate)?.map_err(|failure| match failure {
            Failure::OutOfMemory => self.out_of_memory(requested),
            failure => self.error_from(failure),
        })
    }

    /// Allocates `bytes` page-locked bytes, at least one, of which the user has `requested` some.
    pub fn allocate_host(&self, bytes: u128, requested: u128) -> Result<HostBlock> {
        match isize::try_from(bytes).map(|bytes| self.backend.allocate_host(bytes as usize)) {
            Ok(Ok(block)) => Ok(block),
            // The driver reports a size beyond any memory as `CUDA_ERROR_INVALID_VALUE`.
            Err(_) | Ok(Err(Failure::OutOfMemory | Failure::Driver { code: 1, .. })) => {
                Err(Error::OutOfHostMemory { requested })
            }
            Ok(Err(failure)) => Err(self.error_from(failure)),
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
