//! Stages all the host slices of a launch in one staging buffer.
//!
//! The slices lie in the order `In`, `InOut`, `Out`, so that one copy covers all that goes to the
//! device and one all that comes back. On the mapped route there is no copy: the kernel gets the
//! device address of the staging buffer itself.

use std::ops::Range;

use super::arg::{Arg, host_slices};
use crate::backend::{ALIGNMENT, Command};
use crate::context::Lease;
use crate::error::Result;
use crate::staging::{HostCopy, HostSlice, Stores, SyncGuard, ready_threads, run_copies};
use crate::stream::Stream;

/// Up to this many zeros are uploaded with the inputs, which is cheaper than a `memset` command.
const INLINE_ZEROS: usize = 16 << 10;

fn aligned_size(slice: &HostSlice) -> usize {
    slice.bytes.next_multiple_of(ALIGNMENT)
}

/// The bytes that the slices take when packed, or `usize::MAX` if one needs a stricter alignment
/// than a staging buffer has.
pub(super) fn size(args: &[Arg<'_>]) -> usize {
    host_slices(args)
        .map(|(_, slice)| if slice.align > ALIGNMENT { usize::MAX } else { aligned_size(&slice) })
        .fold(0, usize::saturating_add)
}

pub(super) struct Packed<'a> {
    // Declared before the lease, so that the stream is idle before the buffer returns to the pool.
    sync_guard: SyncGuard<'a>,
    lease: Lease<'a>,
    /// The device address of the first slice: in the buffer if it is mapped, or else in its mirror.
    base: u64,
    is_mapped: bool,
    /// The offsets of the `InOut` and `Out` slices.
    outputs: Range<usize>,
    /// Serves both directions, so that a launch allocates once.
    copies: Vec<HostCopy>,
}

impl<'a> Packed<'a> {
    /// # Safety
    ///
    /// As for `StagedSlices::stage`, and `lease` has at least `size(args)` bytes.
    #[inline]
    pub unsafe fn stage(
        stream: &'a Stream,
        lease: Lease<'a>,
        mapped: bool,
        args: &mut [Arg<'_>],
    ) -> Result<Self> {
        let mapped = lease.block.mapped.filter(|_| mapped);
        let mut packed = Self {
            sync_guard: SyncGuard { stream, busy: true },
            lease,
            base: 0,
            is_mapped: mapped.is_some(),
            outputs: 0..0,
            copies: Vec::with_capacity(args.len() + 1),
        };
        packed.base = match mapped {
            Some(address) => address,
            None => packed.mirror_address()?,
        };
        let [in_end, inout_end, out_end] = place(args, packed.base);
        packed.outputs = in_end..out_end;
        // SAFETY: the caller vouches for the slices and for the size of the lease.
        unsafe { packed.send_inputs(args, inout_end) }?;
        Ok(packed)
    }

    /// The address of the buffer's mirror on the device, which is allocated on first use.
    fn mirror_address(&mut self) -> Result<u64> {
        // Later streams need not wait for the allocation, because this launch ends with a wait.
        if let Some(mirror) = &self.lease.device_mirror {
            return Ok(mirror.address);
        }
        let stream = self.sync_guard.stream;
        let mirror = stream.context().allocate(stream.id(), self.lease.block.bytes as u128, 1)?;
        Ok(self.lease.device_mirror.insert(mirror).address)
    }

    /// Sends the `input_bytes` of the `In` and `InOut` slices, and zeroes the `Out` slices.
    ///
    /// # Safety
    ///
    /// `args` have been placed within the lease.
    unsafe fn send_inputs(&mut self, args: &[Arg<'_>], input_bytes: usize) -> Result<()> {
        let (stream, host, base) = (self.sync_guard.stream, self.lease.block.start, self.base);
        let (end, zeros) = (self.outputs.end, self.outputs.end - input_bytes);
        let host_writes_zeros = self.is_mapped || (zeros <= INLINE_ZEROS && input_bytes > 0);
        let sent = if host_writes_zeros { end } else { input_bytes };
        // Unlike a copy, a kernel reads the cores' caches at full speed, so what counts is whether each
        // thread's part stays there.
        let stores = match Stores::for_staging(input_bytes) {
            Stores::Uncached if self.is_mapped => {
                Stores::for_staging(input_bytes / ready_threads())
            }
            stores => stores,
        };
        // SAFETY: every offset is within the buffer and its mirror, which stay leased until the
        // stream is idle. `args` borrow the slices.
        unsafe {
            if sent < end {
                let zero = Command::Zero { to: base + sent as u64, bytes: zeros };
                stream.enqueue_untracked(&[zero])?;
            }
            for (index, slice) in host_slices(args).filter(|(_, slice)| slice.copies_in) {
                let staged = host.add((args[index].address - base) as usize);
                self.copies.push(HostCopy::into_staging(staged, slice, stores));
            }
            self.copies.push(HostCopy::zeros(host.add(input_bytes), sent - input_bytes));
            run_copies(&self.copies);
            if !self.is_mapped && sent > 0 {
                stream.enqueue_untracked(&[Command::Upload {
                    to: base,
                    from: host,
                    bytes: sent,
                }])?;
            }
        }
        Ok(())
    }

    /// `verdict` runs when the stream is idle. If it fails, the slices stay as they are.
    ///
    /// # Safety
    ///
    /// `args` are those that were staged.
    #[inline]
    pub unsafe fn finish(
        mut self,
        args: &[Arg<'_>],
        verdict: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (stream, host, base) = (self.sync_guard.stream, self.lease.block.start, self.base);
        let Range { start, end } = self.outputs;
        let outputs = || host_slices(args).filter(|(_, slice)| slice.copies_out);
        // SAFETY: as in `send_inputs`. The host reads the buffer only once the stream is idle.
        unsafe {
            if !self.is_mapped && start < end {
                let (to, from) = (host.add(start), base + start as u64);
                stream.enqueue_untracked(&[Command::Download { to, from, bytes: end - start }])?;
            }
            self.sync_guard.wait()?;
            verdict()?;
            self.copies.clear();
            for (index, HostSlice { start, bytes, .. }) in outputs() {
                let staged = host.add((args[index].address - base) as usize);
                self.copies.push(HostCopy::out_of_staging(start, staged, bytes, Stores::Plain));
            }
            run_copies(&self.copies);
            outputs().for_each(|(_, slice)| (slice.normalize)(slice.start, slice.bytes));
        }
        Ok(())
    }
}

/// Sets each slice's address, from `base` on. Returns the offsets at which the `In`, the `InOut`
/// and the `Out` slices end.
fn place(args: &mut [Arg<'_>], base: u64) -> [usize; 3] {
    let mut end = 0;
    [(true, false), (true, true), (false, true)].map(|direction| {
        for arg in args.iter_mut() {
            if let Some(slice) = arg.host_slice()
                && slice.bytes > 0
                && (slice.copies_in, slice.copies_out) == direction
            {
                arg.address = base + end as u64;
                end += aligned_size(&slice);
            }
        }
        end
    })
}
