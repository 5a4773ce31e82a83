//! The short path of a launch: three shortcuts for the common case.
//!
//! The driver's code pushes the runtime's out of the processor's caches between two launches, so
//! each call and each jump on the way costs time. These functions are inlined into a launcher,
//! where the compiler knows the kinds of the arguments and turns them into straight-line code.
//!
//! - `accept_shape` stands in for `shape::resolve`. It applies to an explicit grid and block within
//!   all limits, without clusters, cooperation, or an opt-in for shared memory.
//! - `has_no_conditions` stands in for `condition::check`, where that has nothing to check.
//! - `enqueue` stands in for the long path, from its checks of the arguments on. It applies where
//!   `gather` finds nothing to check or to stage: no capture is under way, and each argument is a
//!   value without padding, a null or raw pointer, the stream's slots, or a buffer of this device.
//!   A texture or a surface takes the long path, which looks up its image.
//!   So does pinned memory, unless it is mapped and has no `bool` or padding.
//!
//! A shortcut never refuses a launch. It either does what the long path would do, or leaves the
//! launch to it. The property test in `paths_agree` holds the two paths to the same results,
//! backend commands and ordering state.

use super::arg::{Arg, Source};
use super::call::Call;
use super::checked::append_hidden;
use super::config::Launch;
use super::shape::narrow;
use super::sizes::Sizes;
use crate::backend::FunctionInfo;
use crate::code::Signature;
use crate::context::Limits;
use crate::descriptor::Shape;
use crate::error::Result;
use crate::stream::{MemoryUse, Stream, is_in_capture};

/// Fills in what `enqueue` takes, and says whether `enqueue` applies.
#[inline(always)]
pub(super) fn gather<'a, const N: usize>(
    stream: &Stream,
    args: &[Arg<'a>; N],
    uses: &mut [Option<MemoryUse<'a>>; N],
    params: &mut [*const u8; N],
) -> bool {
    let context = &**stream.context();
    let mut applies = !(stream.is_capturing() | is_in_capture());
    for (index, arg) in args.iter().enumerate() {
        applies &= match arg.source {
            Source::Value { .. } | Source::Null | Source::Raw | Source::Slots { .. } => true,
            Source::Device { region, .. } => region.is_plain_on(context),
            _ => false,
        };
        (uses[index], params[index]) = (arg.memory_use(), arg.bytes().0);
    }
    applies
}

/// The shape of a launch that is plainly valid, or `None` to leave it to `shape::resolve`.
#[inline(always)]
pub(super) fn accept_shape(
    launch: &Launch<'_>,
    limits: &Limits,
    info: &FunctionInfo,
) -> Option<Shape> {
    // Every field is named, so that a new option of `Launch` does not compile until it is handled.
    let &Launch {
        stream: _,
        extent: Sizes::Valid(grid),
        block: Some(Sizes::Valid(block)),
        ref cluster,
        shared_bytes,
        cooperative,
    } = launch
    else {
        return None;
    };
    // A size of 0 wraps around, and so is not within its limit.
    let within = |[x, y, z]: [u64; 3], limits: [u64; 3]| {
        (x.wrapping_sub(1) < limits[0])
            & (y.wrapping_sub(1) < limits[1])
            & (z.wrapping_sub(1) < limits[2])
    };
    // A product that wraps has an axis that is not within its limit.
    let threads = block[0].wrapping_mul(block[1]).wrapping_mul(block[2]);
    let all_shared_bytes = shared_bytes.saturating_add(info.static_shared_bytes);
    let applies = within(grid, limits.grid)
        & within(block, limits.block)
        & (threads <= limits.threads_per_block.min(info.max_threads.into()))
        & (all_shared_bytes as u64 <= limits.default_shared_bytes)
        & cluster.is_none()
        & info.cluster.is_none()
        & !cooperative;
    applies.then(|| Shape {
        grid: narrow(grid),
        block: narrow(block),
        shared_bytes: shared_bytes as u32,
        cooperative: false,
        cluster: None,
    })
}

#[inline(always)]
pub(super) fn has_no_conditions(signature: &Signature) -> bool {
    // Every field is named, so that a new one does not compile until it is considered here.
    let Signature { conditions, trusted, name: _, symbol: _, facts: _, params: _, fields: _ } =
        *signature;
    !trusted && conditions.is_empty()
}

/// Enqueues the launch, through `Backend::try_launch` if the backend takes it that way.
///
/// # Safety
///
/// As for `launch`. `gather` has accepted `args`, and has filled in `uses` and `params` from them.
/// If the kernel is `CHECKED`, `hidden` has their lengths, and `params` has room for it.
#[inline(always)]
pub(super) unsafe fn enqueue<const CHECKED: bool, const N: usize>(
    call: Call<'_>,
    args: &[Arg<'_>; N],
    uses: &[Option<MemoryUse<'_>>; N],
    params: &mut [*const u8],
    hidden: &mut [u64],
) -> Result<()> {
    let (stream, uses, variables) =
        (call.stream, uses.iter().copied(), call.function.variables.as_slice());
    // SAFETY: the caller vouches for the kernel. Its buffers are this device's, and all in `uses`.
    unsafe {
        if CHECKED {
            stream.enqueue_checked(
                uses,
                variables,
                call.as_checked(None),
                #[inline(always)]
                |header| {
                    append_hidden(header, hidden, params);
                    submit(call, args, params)
                },
            )
        } else {
            stream.enqueue_with(
                uses,
                variables,
                &[call.site],
                #[inline(always)]
                || submit(call, args, params),
            )
        }
    }
}

/// # Safety
///
/// As for `Call::submit`.
#[inline(always)]
unsafe fn submit(call: Call<'_>, args: &[Arg<'_>], params: &[*const u8]) -> Result<()> {
    let Call { stream, kernel, function, shape, site } = call;
    let context = &**stream.context();
    // SAFETY: the caller vouches for the launch.
    unsafe {
        match context.backend.try_launch(stream.id(), function.id, shape, params) {
            Some(Ok(())) => Ok(()),
            Some(Err(failure)) => Err(context.error_from(failure)),
            // A new `Call`, so that only this branch has to store one in memory.
            None => Call { stream, kernel, function, shape, site }.submit(args, params),
        }
    }
}
