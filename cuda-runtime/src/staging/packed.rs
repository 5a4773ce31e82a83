//! A launch whose host slices all share one lane.
//!
//! They lie in the order `In`, `InOut`, `Out`, so that one copy covers all that goes in and one all
//! that comes out. On the mapped route there is no copy: the kernel gets the lane's own address.

use super::lanes::Lease;
use super::stretch::Stretch;
use super::{Drain, HostSlice, Run, copier, slices};
use crate::backend::{ALIGNMENT, Command};
use crate::error::Result;
use crate::launch::Arg;
use crate::stream::Stream;

/// Up to this many zeros ride along with the inputs, which is cheaper than a command of their own.
const INLINE_ZEROS: usize = 16 << 10;

fn padded(slice: &HostSlice) -> usize {
    slice.bytes.next_multiple_of(ALIGNMENT)
}

/// The bytes of lane that the slices need. No lane has enough for those of a stricter alignment.
pub(super) fn size(args: &[Arg<'_>]) -> usize {
    slices(args)
        .map(|(_, slice)| if slice.align > ALIGNMENT { usize::MAX } else { padded(&slice) })
        .fold(0, usize::saturating_add)
}

/// `lease` has at least `size(args)` bytes.
pub(super) fn launch(
    stream: &Stream,
    lease: Lease<'_>,
    mapped: bool,
    args: &mut [Arg<'_>],
    run: Run<'_>,
) -> Result<()> {
    // A local, so that it is dropped after the drain.
    let mut lease = lease;
    let mut drain = Drain { stream, busy: true };
    let host = lease.block.start;
    let mapped = lease.block.mapped.filter(|_| mapped);
    let base = match mapped {
        Some(address) => address,
        None => lease.twin(stream)?,
    };

    let mut end = 0;
    let [in_end, inout_end, out_end] =
        [(true, false), (true, true), (false, true)].map(|direction| {
            for arg in args.iter_mut() {
                if let Some(slice) = arg.host_slice().filter(|slice| {
                    slice.bytes > 0 && (slice.copies_in, slice.copies_out) == direction
                }) {
                    arg.address = base + end as u64;
                    end += padded(&slice);
                }
            }
            end
        });
    let args = &*args;
    let in_lane = |index: usize| host.wrapping_add((args[index].address - base) as usize);

    let zeros = out_end - inout_end;
    let sent = if mapped.is_some() || (zeros <= INLINE_ZEROS && inout_end > 0) {
        out_end
    } else {
        inout_end
    };
    let mut stretches = Vec::with_capacity(args.len() + 1);
    // SAFETY: every offset is below `size(args)`, so within the lane and its twin, which this call
    // holds until the stream is drained. `args` borrows the slices.
    unsafe {
        if sent < out_end {
            stream.enqueue_untracked(&[Command::Zero { to: base + sent as u64, bytes: zeros }])?;
        }
        let inputs = slices(args).filter(|(_, slice)| slice.copies_in);
        stretches.extend(
            inputs.map(|(index, slice)| Stretch::into_lane(in_lane(index), slice, inout_end)),
        );
        stretches.push(Stretch::zeros(host.add(inout_end), sent - inout_end));
        copier::fill(&stretches, || ());
        if mapped.is_none() && sent > 0 {
            stream.enqueue_untracked(&[Command::Upload { to: base, from: host, bytes: sent }])?;
        }
        run(args)?;
        if mapped.is_none() && in_end < out_end {
            let back = Command::Download {
                to: host.add(in_end),
                from: base + in_end as u64,
                bytes: out_end - in_end,
            };
            stream.enqueue_untracked(&[back])?;
        }
        drain.wait()?;
        let outputs = || slices(args).filter(|(_, slice)| slice.copies_out);
        stretches.clear();
        stretches.extend(outputs().map(|(index, slice)| {
            Stretch::out_of_lane(slice.start, in_lane(index), slice.bytes, slice.bytes)
        }));
        copier::fill(&stretches, || ());
        outputs().for_each(|(_, slice)| (slice.normalize)(slice.start, slice.bytes));
    }
    Ok(())
}
