//! A byte range of an allocation: what buffers, views and pinned memory have in common.

use std::sync::Arc;

use crate::context::Context;
use crate::element::{Element, Padding, freeze, normalize_bytes};
use crate::error::{Error, Result};
use crate::order::Access;
use crate::staging::{self, DeviceRange};
use crate::stream::{Allocation, MemoryUse, PinnedBlock, Stream, UncapturedWork, WorkKind};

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

    /// The device address, which is null if the allocation is empty or an image.
    #[inline]
    pub(crate) fn address(self) -> u64 {
        self.allocation.address.map_or(0, |address| address + self.offset as u64)
    }

    #[cfg(feature = "cudarc-0_19")]
    pub(crate) fn allocation(self) -> &'a Arc<Allocation> {
        self.allocation
    }

    /// Whether a launch on `context` can take the region as it is.
    #[inline]
    pub(crate) fn is_plain_on(self, context: &Context) -> bool {
        self.allocation.plain_on == std::ptr::from_ref(context).addr()
    }

    /// From the allocation's first element.
    pub(crate) fn offset(self) -> usize {
        self.offset
    }

    pub(crate) fn pinned(self) -> Option<&'a PinnedBlock> {
        self.allocation.pinned()
    }

    pub(crate) fn is_pinned(self) -> bool {
        self.pinned().is_some()
    }

    /// The host's address, if the region is pinned memory.
    pub(super) fn on_host(self) -> Option<*mut u8> {
        self.pinned().map(|block| block.start().wrapping_add(self.offset))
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

    /// Waits for pending writes, and copies the elements to the host. It fails if a launch that wrote
    /// them failed a check.
    ///
    /// # Safety
    ///
    /// The region holds `T`s, and `to` is as for `staging::download`.
    pub(super) unsafe fn download<T: Element>(self, to: *mut T) -> Result<()> {
        // SAFETY: the caller vouches for both sides. Pinned memory may hold any `bool`s and padding.
        unsafe {
            let Some(from) = self.on_host() else {
                return staging::download_results(self.home(), to, self.device_range(false));
            };
            self.use_on_host(false, || {
                freeze(to.cast(), from, self.bytes);
                normalize_bytes::<T>(to.cast(), self.bytes);
            })?;
        }
        self.context().collect_failures_of_writers(self.access(false))
    }

    /// Overwrites the elements, and returns when that is done.
    ///
    /// # Safety
    ///
    /// The region holds `T`s and is borrowed exclusively, and `from` is readable for as many.
    pub(super) unsafe fn upload<T: Element>(self, from: *const T) -> Result<()> {
        // SAFETY: the caller vouches for both sides. Each byte is left initialised, since the region may
        // be a cast of other elements.
        unsafe {
            let Some(to) = self.on_host() else {
                return staging::upload(self.home(), self.device_range(true), from);
            };
            self.use_on_host(true, || match Padding::of::<T>() {
                Some(padding) => padding.copy(to, from.cast(), self.bytes),
                None => freeze(to, from.cast(), self.bytes),
            })
        }
    }

    /// Calls `work` when the host may read this pinned memory, or also write it.
    fn use_on_host(self, writes: bool, work: impl FnOnce()) -> Result<()> {
        self.context().check_fault()?;
        self.context().wait_for(self.access(writes))?;
        let _held = self.pinned().map(PinnedBlock::hold);
        work();
        Ok(())
    }
}

pub(super) fn same_length(source: usize, target: usize) -> Result<()> {
    if source == target {
        Ok(())
    } else {
        Err(Error::LengthMismatch { source, target, reason: None })
    }
}
