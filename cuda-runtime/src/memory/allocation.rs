//! Untyped memory whose uses the ledger follows, and whose release waits its turn.

use std::sync::Arc;

use super::pinned::PinnedBlock;
use crate::backend::{ALIGNMENT, Backend, Command, Failure, StreamId};
use crate::device::Context;
use crate::error::Result;
use crate::launch::{Arg, Source};
use crate::staging::Span;
use crate::stream::{Access, Account, Immediate, Kind, Stream, Use};

/// Device memory from the backend. Its owner has to free it.
pub(crate) struct DeviceBlock {
    base: u64,
    bytes: usize,
    /// The first address in it with the alignment that was asked for.
    pub address: u64,
}

impl DeviceBlock {
    /// Allocates at least one byte, for the work that `stream` gets from now on.
    pub fn allocate(stream: &Stream, requested: u128, align: usize) -> Result<Self> {
        let context = stream.context();
        let padded = requested + align.saturating_sub(ALIGNMENT) as u128;
        if padded > context.backend.description().total_memory as u128 {
            context.check()?;
            return Err(context.out_of_memory(requested));
        }
        let bytes = padded as usize;
        match context.reclaiming(|backend| backend.allocate(stream.id(), bytes))? {
            Ok(base) => Ok(Self { base, bytes, address: base.next_multiple_of(align as u64) }),
            Err(Failure::OutOfMemory) => Err(context.out_of_memory(requested)),
            Err(failure) => Err(context.explain(failure)),
        }
    }

    pub fn free_command(&self) -> Command<'static> {
        Command::Free { address: self.base, bytes: self.bytes }
    }

    /// # Safety
    ///
    /// Nothing uses the block after the work that `stream` now has.
    pub unsafe fn free(self, backend: &dyn Backend, stream: StreamId) {
        // SAFETY: the caller vouches for it.
        let _ = unsafe { backend.submit(stream, self.free_command()) };
    }
}

pub(super) enum Backing {
    Empty,
    Device(DeviceBlock),
    /// Device memory that someone else frees.
    Borrowed(u64),
    Pinned(PinnedBlock),
}

pub(crate) struct Allocation {
    /// Blocking copies and the release run here. It is never the stream of a capture.
    pub(super) home: Stream,
    pub(super) account: Account,
    pub(super) backing: Backing,
    /// Where it starts on the device, unless it is empty or on the host. Reading that from
    /// `backing` would cost each buffer of a launch an indirect jump.
    address: Option<u64>,
}

impl Allocation {
    pub(super) fn new(stream: &Stream, backing: Backing) -> Arc<Self> {
        let account = stream.context().books().ledger.open();
        stream.note_allocation(account);
        let address = match backing {
            Backing::Device(DeviceBlock { address, .. }) | Backing::Borrowed(address) => {
                Some(address)
            }
            Backing::Empty | Backing::Pinned(_) => None,
        };
        Arc::new(Self { home: stream.running().clone(), account, backing, address })
    }

    pub(super) fn pinned(&self) -> Option<&PinnedBlock> {
        match &self.backing {
            Backing::Pinned(block) => Some(block),
            _ => None,
        }
    }

    /// Tells pinned memory that the host must wait before it next looks. Says whether it is pinned.
    #[inline]
    pub fn note_device_access(&self, writes: bool) -> bool {
        self.pinned().inspect(|block| block.note_device_access(writes)).is_some()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let (context, access) = (self.home.context(), Access::whole(self.account, true));
        // Errors are dropped: after a fault nothing runs any more, and the next call reports it.
        match &self.backing {
            Backing::Empty => {}
            Backing::Device(block) => {
                // SAFETY: no handle is left, and the release is ordered after every use as a write.
                let _ = unsafe {
                    self.home.enqueue([Use { access, owner: None }], &[], &[block.free_command()])
                };
            }
            Backing::Borrowed(_) => drop(context.wait_for(access)),
            Backing::Pinned(block) => {
                let _ = context.wait_for(access);
                // SAFETY: no handle is left, and the device is done with it or has stopped.
                unsafe { block.free(context) };
            }
        }
        context.books().ledger.close(self.account);
    }
}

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

    /// Its device address: null if the allocation is empty or on the host.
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
            account: self.allocation.account,
            start: self.offset,
            end: self.offset + self.bytes,
            writes,
        }
    }

    /// `None` if there are no bytes to use.
    #[inline]
    pub(crate) fn used(self, writes: bool) -> Option<Use<'a>> {
        (self.bytes > 0).then(|| Use { access: self.access(writes), owner: Some(self.allocation) })
    }

    /// Fails if `call` would make a graph wrong by using it now, while this thread captures one.
    #[inline]
    pub(crate) fn check_immediate(
        self,
        call: &'static str,
        kind: Kind<'_>,
        writes: bool,
    ) -> Result<()> {
        let access = (self.bytes > 0).then(|| self.access(writes));
        Immediate { call, name: None, kind, accesses: access.as_slice() }.check(self.context())
    }

    pub(super) fn span(self, writes: bool) -> Span<'a> {
        Span {
            address: self.address(),
            bytes: self.bytes,
            used: self.used(writes),
            indivisible: false,
        }
    }

    #[inline]
    pub(crate) fn into_arg(self, writes: bool) -> Arg<'a> {
        Arg::new(
            Source::Device { region: self, writes },
            if self.bytes == 0 { 0 } else { self.address() },
        )
    }
}
