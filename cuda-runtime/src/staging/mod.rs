//! Moves ordinary host slices to and from a device, as fast as the link allows.
//!
//! The device copies only page-locked memory at full speed, so data passes through a bounded set of
//! pinned `lanes`. A launch takes one of three routes:
//!
//! - `packed`: small slices share one lane, and cross in one copy each way;
//! - mapped, also in `packed`: the kernel works on the lane itself, where `routes` finds that faster;
//! - `transfer`: large slices cross in pieces, while the `copier`'s threads fill and empty the lane.

mod copier;
mod lanes;
mod packed;
mod routes;
mod stretch;
mod transfer;
mod workers;

/// The primitives of `workers`, which its model replaces with loom's.
mod sync {
    pub use std::hint::spin_loop;
    pub use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};
    pub use std::thread::{park, yield_now};
}

use std::time::Instant;

use crate::backend::Command;
use crate::element::{Element, Normalize, Padding, normalize_bytes};
use crate::error::Result;
use crate::kernel::Function;
use crate::launch::{Arg, Shape};
use crate::memory::DeviceBlock;
use crate::stream::{Stream, Use};
pub(crate) use lanes::Staging;
use routes::Route;
pub(crate) use routes::Routes;
use transfer::Transfer;

/// Above this many bytes, overlapping the host's copies with the device's beats one packed copy.
const PACKED_BYTES: usize = 1 << 20;
/// Above this many bytes, mapped memory has too little latency to save for a trial to pay.
const MAPPED_BYTES: usize = 4 << 20;

/// The slice of an `In`, an `Out` or an `InOut`. The `Arg` that holds one borrows it.
#[derive(Clone, Copy)]
pub(crate) struct HostSlice {
    start: *mut u8,
    pub bytes: usize,
    align: usize,
    copies_in: bool,
    pub copies_out: bool,
    normalize: Normalize,
    padding: Option<&'static Padding>,
}

impl HostSlice {
    /// The bytes that a copy to the device must not split: a whole element if that has padding.
    fn unit(&self) -> usize {
        self.padding.map_or(1, |padding| padding.size)
    }

    fn part(self, offset: usize, bytes: usize) -> Self {
        Self { start: self.start.wrapping_add(offset), bytes, ..self }
    }

    pub fn input<T: Element>(slice: &[T]) -> Self {
        Self::new(slice.as_ptr().cast_mut(), size_of_val(slice), true, false)
    }

    pub fn output<T: Element>(slice: &mut [T], copies_in: bool) -> Self {
        let bytes = size_of_val(slice);
        Self::new(slice.as_mut_ptr(), bytes, copies_in, true)
    }

    fn new<T: Element>(start: *mut T, bytes: usize, copies_in: bool, copies_out: bool) -> Self {
        Self {
            start: start.cast(),
            bytes,
            align: align_of::<T>(),
            copies_in,
            copies_out,
            normalize: normalize_bytes::<T>,
            padding: Padding::of::<T>(),
        }
    }
}

/// Bytes on the device, and what the ledger must hear about a copy of them.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub address: u64,
    pub bytes: usize,
    pub used: Option<Use<'a>>,
    /// Whether other threads may use it meanwhile, and so must never see half a copy.
    pub indivisible: bool,
}

impl Span<'_> {
    pub fn part(self, offset: usize, bytes: usize) -> Self {
        Self { address: self.address + offset as u64, bytes, ..self }
    }
}

/// Copies host memory to the device, and returns when that is done.
///
/// # Safety
///
/// `from` is readable for the span's bytes, which are whole elements. The span is live memory of the
/// stream's device.
pub(crate) unsafe fn upload<T: Element>(
    stream: &Stream,
    to: Span<'_>,
    from: *const T,
) -> Result<()> {
    let mut transfer = Transfer::begin(stream, to.bytes)?;
    // SAFETY: the caller vouches for both sides, and the transfer ends before this returns.
    unsafe { transfer.upload(to, HostSlice::new(from.cast_mut(), to.bytes, true, false)) }?;
    transfer.finish()
}

/// Copies device memory to the host. Whatever it writes there is valid, even if it fails halfway.
///
/// # Safety
///
/// `to` is writable for the span's bytes, which are whole elements, and initialised if they have a
/// `bool`. The span is live memory of the stream's device.
pub(crate) unsafe fn download<T: Element>(
    stream: &Stream,
    to: *mut T,
    from: Span<'_>,
) -> Result<()> {
    let mut transfer = Transfer::begin(stream, from.bytes)?;
    // SAFETY: as in `upload`.
    unsafe { transfer.download(HostSlice::new(to, from.bytes, false, true), from) }?;
    transfer.finish()
}

/// Enqueues the kernel with these arguments.
type Run<'a> = &'a dyn Fn(&[Arg<'_>]) -> Result<()>;

/// The host slices among the arguments, with their indices. An empty one stays a null pointer.
fn slices(args: &[Arg<'_>]) -> impl Iterator<Item = (usize, HostSlice)> {
    args.iter()
        .enumerate()
        .filter_map(|(index, arg)| Some((index, arg.host_slice()?)))
        .filter(|(_, slice)| slice.bytes > 0)
}

/// Gives each host slice a place on the device, runs the kernel, and copies the results back.
pub(crate) fn launch(
    stream: &Stream,
    function: &Function,
    shape: &Shape,
    args: &mut [Arg<'_>],
    run: Run<'_>,
) -> Result<()> {
    let context = stream.context();
    let bytes = packed::size(args);
    if bytes == 0 || context.backend.description().checks_bounds {
        return launch_apart(stream, args, run);
    }
    // Only a kernel that touches little more than its data once is even tried on mapped memory.
    let has_choice =
        bytes <= MAPPED_BYTES && shape.threads() <= bytes as u128 && function.is_straight();
    let trial = has_choice.then(|| (function.routes.choose(bytes), Instant::now()));
    let mapped = matches!(trial, Some((Route::Mapped, _)));
    let lease = (mapped || bytes <= PACKED_BYTES).then(|| context.staging.lease(bytes)).flatten();
    match lease {
        Some(lease) if lease.block.bytes >= bytes => {
            packed::launch(stream, lease, mapped, args, run)?
        }
        other => {
            drop(other);
            launch_apart(stream, args, run)?;
        }
    }
    if let Some((route, start)) = trial {
        function.routes.report(bytes, route, start.elapsed());
    }
    Ok(())
}

/// Device memory for the length of one call.
struct Scratch<'a> {
    stream: &'a Stream,
    blocks: Vec<DeviceBlock>,
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        for block in self.blocks.drain(..) {
            // SAFETY: only work that this stream already has uses it.
            let _ = unsafe { self.stream.enqueue_untracked(&[block.free_command()]) };
        }
    }
}

/// Gives each slice an allocation of its own.
fn launch_apart(stream: &Stream, args: &mut [Arg<'_>], run: Run<'_>) -> Result<()> {
    let slices: Vec<_> = slices(args).collect();
    let mut scratch = Scratch { stream, blocks: Vec::with_capacity(slices.len()) };
    for &(index, slice) in &slices {
        let block = DeviceBlock::allocate(stream, slice.bytes as u128, slice.align)?;
        args[index].address = block.address;
        scratch.blocks.push(block);
    }
    let spans = || {
        slices.iter().map(|&(index, slice)| {
            let (address, bytes) = (args[index].address, slice.bytes);
            (slice, Span { address, bytes, used: None, indivisible: false })
        })
    };

    let mut transfer = Transfer::begin(
        stream,
        slices.iter().map(|(_, slice)| slice.bytes).fold(0, usize::saturating_add),
    )?;
    // SAFETY: each span is a scratch block as long as its slice, which `args` borrows until after
    // the transfer has ended.
    unsafe {
        // Zeroing goes first, to run while the host fills the first piece.
        for (_, span) in spans().filter(|(slice, _)| !slice.copies_in) {
            stream.enqueue_untracked(&[Command::Zero { to: span.address, bytes: span.bytes }])?;
        }
        for (slice, span) in spans().filter(|(slice, _)| slice.copies_in) {
            transfer.upload(span, slice)?;
        }
        transfer.expect_work();
        run(args)?;
        for (slice, span) in spans().filter(|(slice, _)| slice.copies_out) {
            transfer.download(slice, span)?;
        }
    }
    transfer.finish()
}

/// Waits for a stream on the way out, unless that was done: whatever happens, the device must not
/// be left copying to or from memory that is about to be handed back.
struct Drain<'a> {
    stream: &'a Stream,
    busy: bool,
}

impl Drain<'_> {
    fn wait(&mut self) -> Result<()> {
        if self.busy {
            self.stream.synchronize()?;
            self.busy = false;
        }
        Ok(())
    }
}

impl Drop for Drain<'_> {
    fn drop(&mut self) {
        if self.busy {
            let _ = self.stream.context().backend.synchronize(self.stream.id());
        }
    }
}
