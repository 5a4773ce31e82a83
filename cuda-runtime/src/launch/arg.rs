//! One argument of a launch, with its type erased.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::device::Context;
use crate::element::{Element, Padding};
use crate::memory::Region;
use crate::staging::HostSlice;
use crate::stream::Use;

/// A launch whose padded values take more bytes than this allocates their copies.
const STACK_BYTES: usize = 4096;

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
    /// A value with padding. The kernel gets `copy`, which each launch makes afresh.
    Padded {
        start: *const u8,
        padding: &'static Padding,
        copy: *const u8,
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
        let start = std::ptr::from_ref(value).cast();
        let source = match Padding::of::<T>() {
            None => Source::Value { start, bytes: size_of::<T>() },
            Some(padding) => Source::Padded { start, padding, copy: start },
        };
        Self::new(source, 0)
    }

    #[inline]
    pub(crate) fn new(source: Source<'a>, address: u64) -> Self {
        Self { source, address, borrow: PhantomData }
    }

    /// Where the parameter's bytes are, and how many. Some may be uninitialised.
    #[inline]
    pub(crate) fn bytes(&self) -> (*const u8, usize) {
        match self.source {
            Source::Value { start, bytes } => (start, bytes),
            Source::Padded { copy, padding, .. } => (copy, padding.size),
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

    /// Whether it reaches no memory but what `used` gives.
    pub(super) fn is_tracked(&self) -> bool {
        use Source::*;
        matches!(self.source, Value { .. } | Padded { .. } | Null | Device { .. })
    }

    /// The bytes that a pointer reaches, where that is known.
    pub(crate) fn extent(&self) -> Option<usize> {
        match &self.source {
            Source::Value { .. } | Source::Padded { .. } | Source::Raw => None,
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

/// Runs `launch` with a copy of each padded value, in which the padding is zeros.
pub(super) fn with_zeroed_padding<'a, R>(
    args: &mut [Arg<'a>],
    launch: impl FnOnce(&mut [Arg<'a>]) -> R,
) -> R {
    let size = |arg: &Arg<'_>| match arg.source {
        Source::Padded { padding, .. } => padding.size,
        _ => 0,
    };
    let bytes = args.iter().map(size).sum();
    let (mut stack, mut heap) = ([MaybeUninit::<u8>::uninit(); STACK_BYTES], Vec::new());
    let space = stack.get_mut(..bytes).unwrap_or_else(|| {
        heap.reserve(bytes);
        heap.spare_capacity_mut()
    });
    let mut next = space.as_mut_ptr().cast::<u8>();
    for arg in args.iter_mut() {
        if let Source::Padded { start, padding, copy } = &mut arg.source {
            // SAFETY: the argument borrows its value, and the space has room for all the copies.
            unsafe { padding.copy(next, *start, padding.size) };
            (*copy, next) = (next, next.wrapping_add(padding.size));
        }
    }
    launch(args)
}
