//! The device's side of a transfer.

use crate::stream::MemoryUse;

/// Bytes on the device, and what the ledger must hear about a copy of them.
#[derive(Clone, Copy)]
pub(crate) struct DeviceRange<'a> {
    pub address: u64,
    pub bytes: usize,
    pub used: Option<MemoryUse<'a>>,
    /// Whether other threads may use it meanwhile, and so must never see half a copy.
    pub in_one_copy: bool,
}

impl DeviceRange<'_> {
    pub fn part(self, offset: usize, bytes: usize) -> Self {
        Self { address: self.address + offset as u64, bytes, ..self }
    }
}
