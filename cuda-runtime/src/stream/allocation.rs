//! Untyped memory whose uses the ledger tracks, and whose release is ordered after all of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::array_block::ArrayBlock;
use super::handle::Stream;
use super::pinned_block::PinnedBlock;
use crate::context::DeviceBlock;
use crate::order::{Access, ResourceId};

pub(crate) enum Backing {
    Empty,
    Device(DeviceBlock),
    /// Device memory that someone else frees.
    Borrowed(u64),
    Pinned(PinnedBlock),
    Array(ArrayBlock),
}

pub(crate) struct Allocation {
    /// The stream that made the allocation, on which its blocking copies and its release run. It is
    /// never the stream of a capture.
    pub home: Stream,
    pub resource: ResourceId,
    pub backing: Backing,
    /// The device address, unless the allocation is empty or an image. It is null for pinned memory that
    /// kernels cannot reach. Reading it from `backing` would cost each buffer of a launch an indirect jump.
    pub address: Option<u64>,
    /// The address of the `Context` whose launches can take the memory as it is, or 0 if each launch has
    /// to prepare it. So one comparison tells the short path both things.
    pub plain_on: usize,
    /// How many loans of it to cudarc are open.
    pub loans: AtomicUsize,
    /// From `next_serial`.
    pub serial: u64,
}

/// A number above the serial of each allocation so far.
pub(super) fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Allocation {
    pub fn new(stream: &Stream, backing: Backing) -> Arc<Self> {
        let resource = stream.context().tracker().ledger.add_resource();
        stream.report_allocation(resource);
        let address = match backing {
            Backing::Device(DeviceBlock { address, .. }) | Backing::Borrowed(address) => {
                Some(address)
            }
            Backing::Pinned(ref block) => Some(block.mapped().unwrap_or(0)),
            Backing::Empty | Backing::Array(_) => None,
        };
        let plain_on = match &backing {
            Backing::Pinned(block) if !block.is_plain() => 0,
            _ => Arc::as_ptr(stream.context()).addr(),
        };
        let home = stream.outside_capture().clone();
        let (loans, serial) = (AtomicUsize::new(0), next_serial());
        Arc::new(Self { home, resource, backing, address, plain_on, loans, serial })
    }

    pub fn pinned(&self) -> Option<&PinnedBlock> {
        match &self.backing {
            Backing::Pinned(block) => Some(block),
            _ => None,
        }
    }

    pub fn array(&self) -> Option<&ArrayBlock> {
        match &self.backing {
            Backing::Array(block) => Some(block),
            _ => None,
        }
    }

    /// Notes that the host must wait before it next touches pinned memory. Returns whether the
    /// allocation is pinned.
    #[inline]
    pub fn mark_device_access(&self, writes: bool) -> bool {
        self.pinned().inspect(|block| block.mark_device_access(writes)).is_some()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let (context, access) = (self.home.context(), Access::whole(self.resource, true));
        // Errors are dropped: after a fault nothing runs any more, and the next call reports it.
        match &self.backing {
            Backing::Empty => {}
            Backing::Device(block) => {
                // SAFETY: no handle is left, and the release is ordered after every use as a write.
                let _ = unsafe {
                    self.home.enqueue(
                        [MemoryUse { access, owner: None }],
                        &[],
                        &[block.free_command()],
                    )
                };
            }
            Backing::Borrowed(_) => drop(context.wait_for(access)),
            Backing::Pinned(block) => {
                let _ = context.wait_for(access);
                // SAFETY: no handle is left, and the device is done with it or has stopped.
                unsafe { block.free(context) };
            }
            Backing::Array(block) => {
                // The driver has no stream-ordered release for an array, so the host waits for the
                // point at which a buffer would be freed.
                // SAFETY: there is no command.
                let _ = unsafe { self.home.enqueue([MemoryUse { access, owner: None }], &[], &[]) };
                let _ = context.wait_for(access);
                // SAFETY: no handle is left, and the device is done with it or has stopped.
                unsafe { block.free(&*context.backend) };
            }
        }
        context.tracker().ledger.remove_resource(self.resource);
    }
}

/// An access, and the allocation that a graph must keep alive for it. A free and an access to a
/// module's variables have no `owner`.
#[derive(Clone, Copy)]
pub(crate) struct MemoryUse<'a> {
    pub access: Access,
    pub owner: Option<&'a Arc<Allocation>>,
}

impl MemoryUse<'_> {
    /// A write of one of a module's `variables`. Its range is that of its device addresses.
    pub fn of_variable(variables: ResourceId, address: u64, bytes: usize) -> Self {
        let (start, end) = (address as usize, address as usize + bytes);
        Self { access: Access { resource: variables, start, end, writes: true }, owner: None }
    }

    /// Whether it is from `of_variable`. Any other use without an owner is of a whole resource.
    pub fn is_of_variable(&self) -> bool {
        self.owner.is_none()
            && self.access != Access::whole(self.access.resource, self.access.writes)
    }
}
