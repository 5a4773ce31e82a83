//! Stages each host slice of a launch in a device allocation of its own.
//!
//! This takes slices of any size and alignment, and lets compute-sanitizer see the bounds of each.

use super::arg::{Arg, host_slices};
use crate::backend::Command;
use crate::context::DeviceBlock;
use crate::error::Result;
use crate::staging::{DeviceRange, HostSlice, Transfer};
use crate::stream::Stream;

pub(super) struct Separate<'a> {
    // Declared before the allocations, so that the stream is idle before they are freed.
    transfer: Transfer<'a>,
    allocations: Allocations<'a>,
}

/// Device memory that is freed when the launch ends.
struct Allocations<'a> {
    stream: &'a Stream,
    blocks: Vec<DeviceBlock>,
}

impl Drop for Allocations<'_> {
    fn drop(&mut self) {
        for block in self.blocks.drain(..) {
            // SAFETY: only work that this stream already has uses the block.
            let _ = unsafe { self.stream.enqueue_untracked(&[block.free_command()]) };
        }
    }
}

/// Each host slice, with its allocation.
fn placed(args: &[Arg<'_>]) -> impl Iterator<Item = (HostSlice, DeviceRange<'static>)> {
    host_slices(args).map(|(index, slice)| {
        let (address, bytes) = (args[index].address, slice.bytes);
        (slice, DeviceRange { address, bytes, used: None, in_one_copy: false })
    })
}

impl<'a> Separate<'a> {
    /// # Safety
    ///
    /// As for `StagedSlices::stage`.
    pub unsafe fn stage(stream: &'a Stream, args: &mut [Arg<'_>]) -> Result<Self> {
        let blocks = Vec::with_capacity(host_slices(args).count());
        let mut allocations = Allocations { stream, blocks };
        for arg in args.iter_mut() {
            if let Some(HostSlice { bytes: bytes @ 1.., align, .. }) = arg.host_slice() {
                let block = stream.context().allocate(stream.id(), bytes as u128, align)?;
                arg.address = block.address;
                allocations.blocks.push(block);
            }
        }

        let total = |counts: fn(&HostSlice) -> bool| {
            host_slices(args).filter(|(_, slice)| counts(slice)).map(|(_, slice)| slice.bytes).sum()
        };
        let mut transfer =
            Transfer::begin(stream, total(|it| it.copies_in), total(|it| it.copies_out))?;
        // SAFETY: each allocation is as long as its slice, and the caller keeps the slices borrowed
        // until the transfer has ended.
        unsafe {
            // Zeroing goes first, to run while the host fills the first piece.
            for (_, range) in placed(args).filter(|(slice, _)| !slice.copies_in) {
                let zero = Command::Zero { to: range.address, bytes: range.bytes };
                stream.enqueue_untracked(&[zero])?;
            }
            for (slice, range) in placed(args).filter(|(slice, _)| slice.copies_in) {
                transfer.upload(range, slice)?;
            }
        }
        transfer.expect_work();
        Ok(Self { transfer, allocations })
    }

    /// # Safety
    ///
    /// `args` are those that were staged.
    pub unsafe fn finish(mut self, args: &[Arg<'_>]) -> Result<()> {
        for (slice, range) in placed(args).filter(|(slice, _)| slice.copies_out) {
            // SAFETY: as in `stage`.
            unsafe { self.transfer.download(slice, range) }?;
        }
        let finished = self.transfer.finish();
        drop(self.allocations);
        finished
    }
}
