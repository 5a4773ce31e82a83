//! One argument of a launch, with its type erased.

use std::marker::PhantomData;

use crate::descriptor::{ArgInfo, HandleKind};
use crate::element::opaque::{SurfaceObject, TextureObject};
use crate::element::{Element, Padding};
use crate::memory::Region;
use crate::staging::HostSlice;
use crate::stream::MemoryUse;

/// One argument of a launch. It borrows what it refers to.
pub struct Arg<'a> {
    pub(crate) source: Source<'a>,
    /// What the kernel gets for a pointer or a handle. For a host slice, staging fills it in.
    pub(crate) address: u64,
    borrow: PhantomData<&'a mut ()>,
}

pub(crate) enum Source<'a> {
    Value {
        start: *const u8,
        bytes: usize,
    },
    /// A value with padding. The kernel gets `copy`, which each launch makes afresh.
    Padded {
        start: *const u8,
        padding: &'static Padding,
        copy: *const u8,
    },
    Null,
    /// A `DevicePtr`, which has no length and is not ordered.
    Raw,
    /// A texture or a surface object, which may be an image's.
    Handle(HandleKind),
    /// Memory of the launch's stream, which no other stream uses and so needs no ordering.
    Slots {
        bytes: usize,
    },
    Host(HostSlice),
    #[cfg(feature = "cudarc-0_19")]
    Cudarc(CudarcSlice<'a>),
    Device {
        region: Region<'a>,
        writes: bool,
    },
}

/// A slice or a view from cudarc.
#[cfg(feature = "cudarc-0_19")]
pub(crate) struct CudarcSlice<'a> {
    /// The stream on which cudarc orders the uses of the slice.
    pub home: &'a cudarc::driver::CudaStream,
    pub bytes: usize,
    pub writes: bool,
    /// Tells cudarc, after the launch, that the use has been enqueued.
    pub _used: cudarc::driver::SyncOnDrop<'a>,
}

impl<'a> Region<'a> {
    #[inline]
    pub(crate) fn into_arg(self, writes: bool) -> Arg<'a> {
        Arg::new(
            Source::Device { region: self, writes },
            if self.bytes == 0 { 0 } else { self.address() },
        )
    }
}

impl<'a> Arg<'a> {
    /// A scalar or a struct.
    #[inline]
    pub fn value<T: Element>(value: &'a T) -> Arg<'a> {
        let start = std::ptr::from_ref(value).cast();
        let source = match Padding::of::<T>() {
            None => Source::Value { start, bytes: size_of::<T>() },
            Some(padding) => Source::Padded { start, padding, copy: start },
        };
        Self::new(source, 0)
    }

    /// A `cudaTextureObject_t`.
    #[inline]
    pub fn texture(handle: &TextureObject) -> Arg<'a> {
        Self::new(Source::Handle(HandleKind::Texture), handle.0)
    }

    /// A `cudaSurfaceObject_t`.
    #[inline]
    pub fn surface(handle: &SurfaceObject) -> Arg<'a> {
        Self::new(Source::Handle(HandleKind::Surface), handle.0)
    }

    #[inline]
    pub(crate) fn new(source: Source<'a>, address: u64) -> Self {
        Self { source, address, borrow: PhantomData }
    }

    /// The address and the size of the bytes that the kernel gets. Some may be uninitialised.
    #[inline]
    pub(crate) fn bytes(&self) -> (*const u8, usize) {
        match self.source {
            Source::Value { start, bytes } => (start, bytes),
            Source::Padded { copy, padding, .. } => (copy, padding.size),
            _ => (std::ptr::from_ref(&self.address).cast(), size_of::<u64>()),
        }
    }

    /// The access that the launch adds to the ledger for this argument.
    #[inline]
    pub(super) fn memory_use(&self) -> Option<MemoryUse<'a>> {
        match self.source {
            Source::Device { region, writes } => region.memory_use(writes),
            _ => None,
        }
    }

    /// Whether the argument reaches no memory but what `memory_use` gives.
    pub(super) fn is_tracked(&self) -> bool {
        use Source::*;
        matches!(
            self.source,
            Value { .. } | Padded { .. } | Null | Handle(_) | Slots { .. } | Device { .. }
        )
    }

    /// The bytes that a pointer reaches, where that is known.
    #[inline]
    pub(crate) fn extent(&self) -> Option<usize> {
        match &self.source {
            Source::Value { .. } | Source::Padded { .. } | Source::Raw | Source::Handle(_) => None,
            Source::Null => Some(0),
            Source::Slots { bytes } => Some(*bytes),
            Source::Host(slice) => Some(slice.bytes),
            #[cfg(feature = "cudarc-0_19")]
            Source::Cudarc(slice) => Some(slice.bytes),
            Source::Device { region, .. } => Some(region.bytes),
        }
    }

    /// Whether it points to memory that the caller lent for reading only.
    #[inline]
    pub(super) fn is_read_only(&self) -> bool {
        match &self.source {
            Source::Host(slice) => !slice.copies_out,
            #[cfg(feature = "cudarc-0_19")]
            Source::Cudarc(slice) => !slice.writes,
            Source::Device { writes, .. } => !writes,
            _ => false,
        }
    }

    pub(super) fn info(&self) -> ArgInfo {
        ArgInfo { size: self.bytes().1, extent: self.extent(), is_read_only: self.is_read_only() }
    }

    pub(crate) fn host_slice(&self) -> Option<HostSlice> {
        match self.source {
            Source::Host(slice) => Some(slice),
            _ => None,
        }
    }
}

/// The host slices among the arguments, with their indices. Empty ones are left out, and so stay
/// null pointers.
pub(super) fn host_slices(args: &[Arg<'_>]) -> impl Iterator<Item = (usize, HostSlice)> {
    args.iter()
        .enumerate()
        .filter_map(|(index, arg)| Some((index, arg.host_slice()?)))
        .filter(|(_, slice)| slice.bytes > 0)
}
