//! One argument of a launch, with its type erased.

use std::marker::PhantomData;

use crate::device::Context;
use crate::element::Element;
use crate::memory::Region;
use crate::staging::HostSlice;
use crate::stream::Use;

/// One argument of a launch. It borrows what it refers to.
pub struct Arg<'a> {
    pub(crate) source: Source<'a>,
    /// What the kernel gets for a pointer. For a host slice, staging fills it in.
    pub(crate) address: u64,
    borrow: PhantomData<&'a mut ()>,
}

pub(crate) enum Source<'a> {
    Value {
        start: *const u8,
        bytes: usize,
    },
    Null,
    Raw,
    Host(HostSlice),
    #[cfg(feature = "cudarc-0_19")]
    Foreign(crate::interop::Foreign<'a>),
    Device {
        region: Region<'a>,
        writes: bool,
    },
}

impl<'a> Arg<'a> {
    /// A scalar or a struct.
    #[inline]
    pub fn value<T: Element>(value: &'a T) -> Arg<'a> {
        Self::new(
            Source::Value { start: std::ptr::from_ref(value).cast(), bytes: size_of::<T>() },
            0,
        )
    }

    #[inline]
    pub(crate) fn new(source: Source<'a>, address: u64) -> Self {
        Self { source, address, borrow: PhantomData }
    }

    /// Where the parameter's bytes are, and how many. Padding among them is not initialised.
    #[inline]
    pub(crate) fn bytes(&self) -> (*const u8, usize) {
        match self.source {
            Source::Value { start, bytes } => (start, bytes),
            _ => (std::ptr::from_ref(&self.address).cast(), size_of::<u64>()),
        }
    }

    /// Whether a kernel on this device can take it as it is.
    #[inline]
    pub(super) fn is_plain_on(&self, context: &Context) -> bool {
        match self.source {
            Source::Value { .. } | Source::Null | Source::Raw => true,
            Source::Device { region, .. } => std::ptr::eq(region.context(), context),
            _ => false,
        }
    }

    /// What the ledger must hear about it.
    #[inline]
    pub(super) fn used(&self) -> Option<Use<'a>> {
        match self.source {
            Source::Device { region, writes } => region.used(writes),
            _ => None,
        }
    }

    /// The bytes that a pointer reaches, where that is known.
    pub(crate) fn extent(&self) -> Option<usize> {
        match &self.source {
            Source::Value { .. } | Source::Raw => None,
            Source::Null => Some(0),
            Source::Host(slice) => Some(slice.bytes),
            #[cfg(feature = "cudarc-0_19")]
            Source::Foreign(slice) => Some(slice.bytes),
            Source::Device { region, .. } => Some(region.bytes),
        }
    }

    pub(crate) fn host_slice(&self) -> Option<HostSlice> {
        match self.source {
            Source::Host(slice) => Some(slice),
            _ => None,
        }
    }

    /// Whether the caller lent it for reading only.
    #[cfg(feature = "sim")]
    pub(crate) fn is_shared(&self) -> bool {
        match &self.source {
            Source::Host(slice) => !slice.copies_out,
            Source::Device { writes, .. } => !writes,
            _ => false,
        }
    }
}
