//! The memory behind a `Pinned`, and who may touch it when.
//!
//! The ledger orders the device's accesses, and a deref waits for those that conflict with it. Beyond
//! that, the runtime itself writes to the elements in two cases, both under a shared borrow:
//!
//! - The first deref after the device has written them makes each `bool` 0 or 1.
//! - The first launch after the host has written them zeroes their padding, unless a deref came first.
//!
//! In both cases no reference to the elements exists. Either is done under the lock `tidying`, once the
//! device is done with the block. So while one may be due, whoever reads the block or enqueues work on
//! it takes that lock, with `hold`.

use std::borrow::Cow;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Mutex, MutexGuard};

use crate::backend::{ALIGNMENT, HostBlock, Object};
use crate::context::Context;
use crate::element::{Element, Normalize, Padding, Rows, normalize_bytes, padding_rows};
use crate::lock::lock;
use crate::order::{Access, ResourceId};

pub(crate) struct PinnedBlock {
    block: HostBlock,
    /// From the start of the block to the first element.
    offset: usize,
    /// The size of all the elements.
    bytes: usize,
    /// The first element's address is a multiple of this.
    pub align: usize,
    /// `None` if the elements have no `bool`.
    normalize: Option<Normalize>,
    padding: Option<BlockPadding>,
    /// Whether a read of the block by the device, or a write, may be unfinished. Without one, a deref
    /// skips the ledger.
    being_read: AtomicBool,
    being_written: AtomicBool,
    tidying: Mutex<()>,
}

struct BlockPadding {
    of_all: Vec<Rows>,
    /// The padding of so many bytes of elements.
    of_part: fn(usize) -> Vec<Rows>,
    /// A `PaddingState`.
    state: AtomicU8,
}

#[derive(Clone, Copy)]
enum PaddingState {
    /// The host has left nothing in it.
    Clean,
    /// The host may have left anything in it, and has made no shared reference since.
    Dirty,
    /// A launch is zeroing it.
    Cleaning,
    /// As `Dirty`, but a shared reference may be live, so it cannot be zeroed.
    Borrowed,
}
use PaddingState::*;

impl BlockPadding {
    #[inline]
    fn is(&self, state: PaddingState) -> bool {
        self.state.load(Acquire) == state as u8
    }

    fn change(&self, from: PaddingState, to: PaddingState) -> bool {
        self.state.compare_exchange(from as u8, to as u8, Acquire, Acquire).is_ok()
    }

    #[inline]
    fn may_be_zeroed(&self) -> bool {
        let state = self.state.load(Acquire);
        state == Dirty as u8 || state == Cleaning as u8
    }
}

impl PinnedBlock {
    /// Takes over `block`, for `len` zeros.
    ///
    /// # Safety
    ///
    /// The block is new and this device's, and has room for them at their alignment.
    pub unsafe fn new<T: Element>(context: &Context, block: HostBlock, len: usize) -> Self {
        // SAFETY: the block has that many bytes.
        unsafe { block.start.write_bytes(0, block.bytes) };
        context.pinned.insert(block);
        Self {
            block,
            offset: block.start.addr().wrapping_neg() % align_of::<T>(),
            bytes: len * size_of::<T>(),
            align: align_of::<T>().max(ALIGNMENT),
            normalize: T::HAS_BOOL.then_some(normalize_bytes::<T>),
            padding: Padding::of::<T>().map(|_| BlockPadding {
                of_all: padding_rows::<T>(len),
                of_part: |bytes| padding_rows::<T>(bytes / size_of::<T>()),
                state: AtomicU8::new(Clean as u8),
            }),
            being_read: AtomicBool::new(false),
            being_written: AtomicBool::new(false),
            tidying: Mutex::new(()),
        }
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.block.start.wrapping_add(self.offset)
    }

    /// The device address of the first element, if kernels can reach it.
    pub fn mapped(&self) -> Option<u64> {
        let address = self.block.mapped? + self.offset as u64;
        address.is_multiple_of(self.align as u64).then_some(address)
    }

    pub fn has_padding(&self) -> bool {
        self.padding.is_some()
    }

    /// The padding in `bytes` bytes of elements, which a copy to the device zeroes there.
    pub fn padding(&self, bytes: usize) -> Cow<'_, [Rows]> {
        match &self.padding {
            None => Cow::Borrowed(&[]),
            Some(padding) if bytes == self.bytes => Cow::Borrowed(&padding.of_all),
            Some(padding) => Cow::Owned((padding.of_part)(bytes)),
        }
    }

    /// Whether a launch can take the block as it takes device memory, with no preparation.
    pub fn is_plain(&self) -> bool {
        self.mapped().is_some() && self.normalize.is_none() && self.padding.is_none()
    }

    pub fn mark_device_access(&self, writes: bool) {
        if writes { &self.being_written } else { &self.being_read }.store(true, Release);
    }

    /// Keeps the runtime from writing to the elements. Keep the result until the host has used them, or
    /// until the device's use is in the ledger.
    pub fn hold(&self) -> Option<MutexGuard<'_, ()>> {
        let is_due = (self.normalize.is_some() && self.being_written.load(Acquire))
            || self.padding.as_ref().is_some_and(BlockPadding::may_be_zeroed);
        is_due.then(|| lock(&self.tidying))
    }

    /// As `hold`, for several blocks, which all threads take in one order.
    pub fn hold_all<'a>(blocks: impl Iterator<Item = &'a Self>) -> Vec<MutexGuard<'a, ()>> {
        let mut blocks = Vec::from_iter(blocks);
        blocks.sort_unstable_by_key(|block| block.start());
        blocks.dedup_by_key(|block| block.start());
        blocks.into_iter().filter_map(Self::hold).collect()
    }

    /// Waits until the host may make a reference to the elements, which are `T`s, and leaves them valid.
    ///
    /// # Safety
    ///
    /// The block is `resource` of `context`. The caller borrows all of its `Pinned`, and does so
    /// exclusively if it `writes`.
    #[inline]
    pub unsafe fn begin_host_access<T: Element>(
        &self,
        context: &Context,
        resource: ResourceId,
        writes: bool,
    ) {
        if self.being_written.load(Acquire) || (writes && self.being_read.load(Acquire)) {
            // SAFETY: the contract is the same.
            unsafe { self.wait(context, resource, writes) };
        }
        if let Some(padding) = self.padding.as_ref().filter(|_| T::HAS_PADDING) {
            if writes {
                padding.state.store(Dirty as u8, Release);
            } else if padding.may_be_zeroed() && !padding.change(Dirty, Borrowed) {
                drop(lock(&self.tidying));
            }
        }
    }

    /// # Safety
    ///
    /// As for `begin_host_access`.
    #[cold]
    unsafe fn wait(&self, context: &Context, resource: ResourceId, writes: bool) {
        let _tidying = lock(&self.tidying);
        let normalize = self.normalize.filter(|_| self.being_written.load(Acquire));
        // After a fault nothing is in flight, and the next call reports it.
        let _ = context.wait_for(Access::whole(resource, writes || normalize.is_some()));
        if let Some(normalize) = normalize {
            // SAFETY: the device is done. Its write took an exclusive borrow, and every deref since then
            // has been held up above, so there is no reference to the elements.
            unsafe { normalize(self.start(), self.bytes) };
        }
        self.being_written.store(false, Release);
        if writes {
            self.being_read.store(false, Release);
        }
    }

    /// # Safety
    ///
    /// No reference to the elements is live.
    pub unsafe fn note_exclusive_borrow(&self) {
        self.padding.as_ref().map(|padding| padding.change(Borrowed, Dirty));
    }

    /// Zeroes what the host may have left in the padding, if that needs no wait and writes behind no
    /// reference. Returns whether the padding now holds nothing from the host.
    ///
    /// # Safety
    ///
    /// The block is `resource` of `context`, and the caller borrows some of its `Pinned`.
    pub unsafe fn try_clean_padding(&self, context: &Context, resource: ResourceId) -> bool {
        let Some(padding) = &self.padding else { return true };
        let is_idle = || {
            let conflicts =
                context.tracker().ledger.unfinished_conflicts(Access::whole(resource, true));
            conflicts.iter().all(|(timeline, ticket)| timeline.poll_ticket(*ticket))
        };
        if let Some(_tidying) = self.hold()
            && padding.is(Dirty)
            && is_idle()
            && padding.change(Dirty, Cleaning)
        {
            for &Rows { offset, width, pitch, height } in &padding.of_all {
                for row in 0..height {
                    // SAFETY: the row lies within the elements. The device is done with them, the
                    // mutable reference has ended, and a deref waits for the lock.
                    unsafe { self.start().add(offset + row * pitch).write_bytes(0, width) };
                }
            }
            padding.state.store(Clean as u8, Release);
        }
        padding.is(Clean)
    }

    /// # Safety
    ///
    /// Nothing uses the block afterwards, on the host or on the device.
    pub unsafe fn free(&self, context: &Context) {
        context.pinned.remove(self.block);
        // SAFETY: the caller vouches that the block is unused.
        unsafe { context.backend.destroy(Object::Host(self.block)) };
    }
}
