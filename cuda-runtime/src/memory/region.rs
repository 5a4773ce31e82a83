//! A byte range of an allocation: what buffers, views and pinned memory have in common.

use std::sync::Arc;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::order::Access;
use crate::staging::DeviceRange;
use crate::stream::{Allocation, MemoryUse, Stream, UncapturedWork, WorkKind};

/// Some bytes of an allocation. The type that holds one says whether it may be written.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub(super) allocation: &'a Arc<Allocation>,
    pub(super) offset: usize,
    pub(crate) bytes: usize,
}

impl<'a> Region<'a> {
    pub(crate) fn home(self) -> &'a Stream {
        &self.allocation.home
    }

    #[inline]
    pub(crate) fn context(self) -> &'a Context {
        self.home().context()
    }

    /// The device address, which is null if the allocation is empty or on the host.
    #[inline]
    pub(crate) fn address(self) -> u64 {
        self.allocation.address.map_or(0, |address| address + self.offset as u64)
    }

    #[cfg(feature = "cudarc-0_19")]
    pub(crate) fn allocation(self) -> &'a Arc<Allocation> {
        self.allocation
    }

    pub(crate) fn is_pinned(self) -> bool {
        self.allocation.pinned().is_some()
    }

    pub(crate) fn access(self, writes: bool) -> Access {
        Access {
            resource: self.allocation.resource,
            start: self.offset,
            end: self.offset + self.bytes,
            writes,
        }
    }

    /// What an operation on the region adds to the ledger, or `None` if the region is empty.
    #[inline]
    pub(crate) fn memory_use(self, writes: bool) -> Option<MemoryUse<'a>> {
        (self.bytes > 0)
            .then(|| MemoryUse { access: self.access(writes), owner: Some(self.allocation) })
    }

    /// Fails if `call`, by using the region now, would make a graph wrong that this thread
    /// captures.
    #[inline]
    pub(crate) fn check_against_captures(
        self,
        call: &'static str,
        kind: WorkKind<'_>,
        writes: bool,
    ) -> Result<()> {
        let access = (self.bytes > 0).then(|| self.access(writes));
        UncapturedWork { call, name: None, kind, accesses: access.as_slice() }.check(self.context())
    }

    pub(crate) fn device_range(self, writes: bool) -> DeviceRange<'a> {
        DeviceRange {
            address: self.address(),
            bytes: self.bytes,
            used: self.memory_use(writes),
            in_one_copy: false,
        }
    }
}

pub(super) fn same_length(source: usize, target: usize) -> Result<()> {
    if source == target {
        Ok(())
    } else {
        Err(Error::LengthMismatch { source, target, reason: None })
    }
}
