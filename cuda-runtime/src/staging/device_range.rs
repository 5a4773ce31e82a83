//! The device's side of a transfer.

use crate::stream::MemoryUse;

/// A range of device memory, and the access that a copy of it adds to the ledger.
#[derive(Clone, Copy)]
pub(crate) struct DeviceRange<'a> {
    pub address: u64,
    pub bytes: usize,
    pub used: Option<MemoryUse<'a>>,
    /// Whether the range must be copied in one command, because other threads may use it meanwhile
    /// and must never see half a copy.
    pub in_one_copy: bool,
}

impl DeviceRange<'_> {
    pub fn part(self, offset: usize, bytes: usize) -> Self {
        Self { address: self.address + offset as u64, bytes, ..self }
    }
}
