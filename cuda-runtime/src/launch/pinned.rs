//! Stages the arguments in pinned memory that a kernel cannot take as they are.
//!
//! A kernel normally works on the host's memory itself. It gets a copy in device memory instead, which
//! goes there before the launch and back after it, in stream order:
//!
//! - on the simulator, and on a GPU that cannot map host memory;
//! - for elements whose padding cannot be zeroed in place, now or on each replay of a graph.

use std::sync::MutexGuard;

use super::arg::{Arg, Source};
use crate::error::Result;
use crate::memory::{Buffer, Region};
use crate::stream::{PinnedBlock, Stream};

#[derive(Default)]
pub(super) struct PinnedArgs<'a> {
    /// For the blocks that the kernel works on itself.
    held: Vec<MutexGuard<'a, ()>>,
    copies: Vec<DeviceCopy<'a>>,
}

/// Stands in for all the arguments in one block, so that they keep their distances and their alignment.
struct DeviceCopy<'a> {
    buffer: Buffer<u8>,
    /// Each argument that the kernel may write, and its offset in `buffer`.
    written: Vec<(Region<'a>, usize)>,
}

struct PinnedArg<'a, 'r> {
    block: &'a PinnedBlock,
    region: Region<'a>,
    writes: bool,
    address: &'r mut u64,
}

impl<'a> PinnedArgs<'a> {
    /// Enqueues the copies to the device, and points their arguments to them.
    ///
    /// # Safety
    ///
    /// The memory of `args` belongs to the stream's device.
    pub unsafe fn stage(stream: &Stream, args: &mut [Arg<'a>]) -> Result<Self> {
        let mut pinned = Vec::from_iter(args.iter_mut().filter_map(|arg| {
            let Source::Device { region, writes } = arg.source else { return None };
            let block = region.pinned().filter(|_| region.bytes > 0)?;
            Some(PinnedArg { block, region, writes, address: &mut arg.address })
        }));
        pinned.sort_unstable_by_key(|arg| (arg.block.start(), arg.region.offset()));
        let (mut in_place, mut copies) = (Vec::new(), Vec::new());
        for args in pinned.chunk_by_mut(|a, b| std::ptr::eq(a.block, b.block)) {
            let PinnedArg { block, region, .. } = args[0];
            let is_clean = || match stream.is_capturing() {
                true => !block.has_padding(),
                // SAFETY: the argument borrows the region, which is part of the block.
                false => unsafe {
                    block.try_clean_padding(region.context(), region.access(true).resource)
                },
            };
            if block.mapped().is_some() && is_clean() {
                in_place.push(block);
            } else {
                // SAFETY: the caller vouches for the device.
                copies.push(unsafe { DeviceCopy::stage(stream, args) }?);
            }
        }
        Ok(Self { held: PinnedBlock::hold_all(in_place.into_iter()), copies })
    }

    /// Enqueues the copies back, once the launch is on `stream`.
    pub fn finish(self, stream: &Stream) -> Result<()> {
        drop(self.held);
        for DeviceCopy { buffer, written } in self.copies {
            for (region, offset) in written {
                // SAFETY: the sides are equally long, and the argument borrows its region exclusively.
                unsafe {
                    stream
                        .copy_region(buffer.slice(offset..).slice(..region.bytes).region(), region)
                }?;
            }
        }
        Ok(())
    }
}

impl<'a> DeviceCopy<'a> {
    /// # Safety
    ///
    /// `args` are in one block of the stream's device, in the order of their offsets.
    unsafe fn stage(stream: &Stream, args: &mut [PinnedArg<'a, '_>]) -> Result<Self> {
        let (first, align) = (args[0].region.offset(), args[0].block.align);
        let end = args.iter().fold(first, |end, it| end.max(it.region.offset() + it.region.bytes));
        // SAFETY: the kernel gets only the parts that are written below.
        let buffer = unsafe { stream.uninit::<u8>(end - first + align) }?;
        let skew = first.wrapping_sub(buffer.region().address() as usize) % align;
        let mut written = Vec::new();
        for PinnedArg { region, writes, address, .. } in args {
            let offset = skew + region.offset() - first;
            let part = buffer.slice(offset..offset + region.bytes).region();
            // SAFETY: the sides are equally long, and nothing else has the buffer.
            unsafe { stream.copy_region(*region, part) }?;
            **address = part.address();
            written.extend(writes.then_some((*region, offset)));
        }
        Ok(Self { buffer, written })
    }
}
