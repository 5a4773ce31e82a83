//! The scratch memory through which the blocks of a reduction, a scan or a filter talk to each other.
//!
//! Each 64-bit word has the *epoch* of the launch that wrote it. A stream keeps its slots from one launch to the
//! next and counts the epoch up, so they need no clearing, also after a launch that failed halfway.

use super::handle::Stream;
use crate::backend::Command;
use crate::context::DeviceBlock;
use crate::error::Result;
use crate::lock::lock;

/// Enough for most launches, so that a stream seldom allocates twice.
const LEAST_BYTES: usize = 64 << 10;

pub(super) struct Slots {
    pub block: DeviceBlock,
    bytes: usize,
    /// No word has a later one.
    epoch: u32,
}

/// A stream's slots, taken out for one launch so that it holds up no other thread if it blocks.
pub(crate) struct SlotLease<'a> {
    stream: &'a Stream,
    slots: Option<Slots>,
    pub address: u64,
    pub bytes: usize,
    /// No word has it yet.
    pub epoch: u32,
}

impl Drop for SlotLease<'_> {
    fn drop(&mut self) {
        let other = std::mem::replace(&mut *lock(&self.stream.0.slots), self.slots.take());
        self.stream.free_slots(other);
    }
}

impl Stream {
    /// At least `bytes` of slots, for a launch on this stream. It must not be a capture's, because each run
    /// of a graph would have the same epoch.
    pub(crate) fn lease_slots(&self, bytes: usize) -> Result<SlotLease<'_>> {
        let kept = lock(&self.0.slots).take();
        let mut slots = match kept {
            Some(slots) if slots.bytes >= bytes && slots.epoch < u32::MAX => slots,
            unfit => {
                self.free_slots(unfit);
                self.new_slots(bytes.max(LEAST_BYTES))?
            }
        };
        slots.epoch += 1;
        let (address, bytes, epoch) = (slots.block.address, slots.bytes, slots.epoch);
        Ok(SlotLease { stream: self, slots: Some(slots), address, bytes, epoch })
    }

    fn new_slots(&self, bytes: usize) -> Result<Slots> {
        let block = self.context().allocate(self.id(), bytes as u128, size_of::<u64>())?;
        let (zero, slots) =
            (Command::Zero { to: block.address, bytes }, Slots { block, bytes, epoch: 0 });
        // SAFETY: the block has these bytes, and is freed on this stream.
        match unsafe { self.enqueue_untracked(&[zero]) } {
            Ok(()) => Ok(slots),
            Err(error) => {
                self.free_slots(Some(slots));
                Err(error)
            }
        }
    }

    fn free_slots(&self, slots: Option<Slots>) {
        if let Some(slots) = slots {
            // SAFETY: only this stream's work so far uses them. After a fault the next call reports it.
            let _ = unsafe { self.enqueue_untracked(&[slots.block.free_command()]) };
        }
    }

    /// Frees the slots that the stream keeps.
    pub(crate) fn release_slots(&self) {
        let kept = lock(&self.0.slots).take();
        self.free_slots(kept);
    }
}

#[cfg(all(test, feature = "sim"))]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::backend::sim::SimBackend;
    use crate::context::Context;

    #[test]
    fn slots_are_kept_until_they_are_too_small_or_out_of_epochs() {
        let backend = Arc::new(SimBackend::new(Default::default(), false));
        let stream = Stream::create(&Context::new(backend), None).unwrap();
        let epoch = |bytes| stream.lease_slots(bytes).unwrap().epoch;
        assert_eq!([8, LEAST_BYTES, LEAST_BYTES + 8, 8].map(epoch), [1, 2, 1, 2]);
        lock(&stream.0.slots).as_mut().unwrap().epoch = u32::MAX - 1;
        assert_eq!([8, 8].map(epoch), [u32::MAX, 1]);
    }
}
