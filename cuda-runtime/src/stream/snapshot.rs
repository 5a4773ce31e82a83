//! A copy of some device memory, which can be put back.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use super::allocation::{Allocation, MemoryUse};
use super::enqueue::Operation;
use super::handle::Stream;
use crate::backend::{Command, Place};
use crate::context::DeviceBlock;
use crate::error::{Error, Result};
use crate::order::{Access, Flow};

/// Part of a buffer, an image or a variable, as it was at some point. All the work on the copy goes
/// onto one stream, so the copy needs no place in the ledger.
pub(super) struct Snapshot {
    stream: Stream,
    access: Access,
    /// `None` for a variable. Memory that the program drops is freed as ever.
    owner: Option<Weak<Allocation>>,
    copy: DeviceBlock,
}

impl Snapshot {
    /// Submits the copy, as part of the operation that `stream` is enqueueing.
    ///
    /// # Safety
    ///
    /// That operation is ordered as a write of `used`, which is a variable, a whole image, or a range of
    /// device memory, and is not empty.
    pub unsafe fn take(stream: &Stream, used: MemoryUse<'_>) -> Result<Self> {
        let (context, MemoryUse { access, owner }) = (stream.context(), used);
        let copy = context.allocate(stream.id(), (access.end - access.start) as u128, 1)?;
        let snapshot =
            Self { stream: stream.clone(), access, owner: owner.map(Arc::downgrade), copy };
        // SAFETY: the copy is new and large enough, and the caller vouches for the original.
        match unsafe { stream.submit(snapshot.command(owner, false)) } {
            Ok(()) => Ok(snapshot),
            Err(error) => {
                // SAFETY: nothing has used the copy.
                unsafe { snapshot.copy.free(&*context.backend, stream.id()) };
                Err(error)
            }
        }
    }

    /// The copy from the original, or `back` to it.
    fn command(&self, owner: Option<&Arc<Allocation>>, back: bool) -> Command<'static> {
        let Access { start, end, .. } = self.access;
        if let Some(array) = owner.and_then(|it| it.array()) {
            let (image, copy) = (Place::Array(array.id), Place::Device(self.copy.address));
            let (to, from) = if back { (image, copy) } else { (copy, image) };
            return Command::CopyRows { to, from, rows: array.layout.rows() };
        }
        let original = owner.and_then(|it| it.address).unwrap_or(0) + start as u64;
        let (to, from) =
            if back { (original, self.copy.address) } else { (self.copy.address, original) };
        Command::Copy { to, from, bytes: end - start }
    }

    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Whether the original is gone.
    pub fn is_orphan(&self) -> bool {
        self.owner.as_ref().is_some_and(|it| it.strong_count() == 0)
    }

    /// Enqueues putting the memory back, unless it is gone. `call` is the function that does so, for a message.
    pub fn restore(&self, call: &str) -> Result<()> {
        let Self { stream, access, owner, .. } = self;
        let owner = match owner.as_ref().map(Weak::upgrade) {
            Some(None) => return Ok(()),
            owner => owner.flatten(),
        };
        let admit = || {
            if owner.as_ref().is_none_or(|it| it.loans.load(Ordering::SeqCst) == 0) {
                return Ok(());
            }
            let reason = format!(
                "{call} cannot put back a buffer that its closure wrote, because the buffer is still lent to cudarc\n\
                 help: drop the `Lent` or the `LentMut` before the closure returns"
            );
            Err(Error::InvalidValue { reason })
        };
        let uses = [Some(MemoryUse { access: *access, owner: owner.as_ref() })].into_iter();
        let operation = Operation { uses, variables: &[], sites: &[], flow: Flow::Independent };
        // SAFETY: both sides are alive, and the bytes are ones that the original has
        // held. No reference points into device memory, and the ledger orders every other use of it but
        // a loan, which `admit` refuses.
        unsafe {
            let submit = || stream.submit(self.command(owner.as_ref(), true));
            stream.enqueue_locked(&mut *stream.lock_for_submit()?, operation, admit, submit)
        }
    }

    /// Frees the copy.
    pub fn discard(self) {
        // SAFETY: only this stream's work so far uses the copy. After a fault the next call reports it.
        let _ = unsafe { self.stream.enqueue_untracked(&[self.copy.free_command()]) };
    }
}
