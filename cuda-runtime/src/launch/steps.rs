//! The steps of a launch, in order: validate, stage, enqueue and finish.

use std::panic::Location;
use std::sync::Arc;

use super::arg::Arg;
use super::call::Call;
use super::checked::{Params, append_hidden, gather_lengths};
use super::config::Launch;
use super::host_slices::StagedSlices;
use super::images::Images;
use super::pinned::PinnedArgs;
use super::{condition, padding, shape, short, spare, usage};
use crate::check::{HiddenParameter, Log};
use crate::code::Kernel;
use crate::error::{LaunchSite, Result};

/// Checks a launch and enqueues it. If it has host slices, also copies them and waits.
///
/// # Safety
///
/// `args` match the kernel's parameters in number and type. With them and this shape, provided
/// that its conditions hold, the kernel stays within its memory, has no data race, and writes
/// nothing that was lent only for reading.
///
/// # Errors
///
/// Those that [`Launch`] lists.
#[track_caller]
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn launch<const N: usize>(
    launch: Launch<'_>,
    kernel: &'static Kernel,
    args: &mut [Arg<'_>; N],
) -> Result<()> {
    // SAFETY: the caller keeps the same contract.
    unsafe { run::<true, false, N>(&launch, kernel, args, Location::caller()) }
}

/// As [`launch`], for a kernel that the build has put checks into.
///
/// # Safety
///
/// Each image of the kernel is checked, and so takes the hidden parameter. `args` match the kernel's
/// other parameters in number and type.
///
/// # Errors
///
/// Those that [`Launch`] lists.
#[track_caller]
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn launch_checked<const N: usize>(
    launch: Launch<'_>,
    kernel: &'static Kernel,
    args: &mut [Arg<'_>; N],
) -> Result<()> {
    // SAFETY: the kernel's checks keep it within the lengths that it gets.
    unsafe { run::<true, true, N>(&launch, kernel, args, Location::caller()) }
}

/// The body of both. Only the test that compares the two paths turns `SHORT_PATH` off.
///
/// # Safety
///
/// As for `launch`, or for `launch_checked` if the kernel is `CHECKED`.
#[inline(always)]
pub(super) unsafe fn run<const SHORT_PATH: bool, const CHECKED: bool, const N: usize>(
    launch: &Launch<'_>,
    kernel: &'static Kernel,
    args: &mut [Arg<'_>; N],
    location: &'static Location<'static>,
) -> Result<()> {
    let (stream, signature) = (launch.stream, &kernel.signature);
    let context = &**stream.context();
    // This comes before any call, after which the compiler no longer knows what `args` hold.
    let (mut uses, mut params) = ([None; N], Params::<N>::NULL);
    let is_short = SHORT_PATH && short::gather(stream, args, &mut uses, &mut params.own);
    let mut hidden;
    let hidden = if CHECKED {
        hidden = HiddenParameter::<N>::ZERO;
        gather_lengths(signature, args, &mut hidden.lengths);
        hidden.words()
    } else {
        &mut []
    };

    // Validate the shape and the conditions.
    context.check_fault()?;
    let function = kernel.function(context)?;
    let shape = &match short::accept_shape(launch, &context.limits, &function.info) {
        Some(shape) if SHORT_PATH => shape,
        _ => match shape::resolve(*launch, signature.name, function)? {
            Some(shape) if launch.block.is_none() => {
                spare::add_threads(launch, shape, signature, function, args)
            }
            Some(shape) => shape,
            // A launch without threads does nothing.
            None => return Ok(()),
        },
    };
    if !(SHORT_PATH && short::has_no_conditions(signature)) {
        condition::check(signature, shape, args)?;
    }

    let (site, params) = (LaunchSite { kernel: signature.name, location }, params.all(CHECKED));
    // SAFETY: the caller vouches for the kernel, and `gather` has accepted the short path's `args`.
    unsafe {
        if is_short {
            let call = Call { stream, kernel, function, shape, site };
            short::enqueue::<CHECKED, N>(call, args, &uses, params, hidden)
        } else {
            long_path(&Call { stream, kernel, function, shape, site }, args, params, hidden)
        }
    }
}

/// The rest of a launch, for any arguments and any state of the stream.
///
/// # Safety
///
/// As for `run`. `params` has room for a pointer to each parameter. `hidden` is empty unless the
/// kernel is checked, and then has the lengths of `args`.
#[inline(never)]
unsafe fn long_path(
    call: &Call<'_>,
    args: &mut [Arg<'_>],
    params: &mut [*const u8],
    hidden: &mut [u64],
) -> Result<()> {
    // Validate the arguments.
    let has_host_slices = args.iter().any(|arg| arg.host_slice().is_some());
    let is_checked = !hidden.is_empty();
    let images = &Images::find(call, args, hidden)?;
    usage::check(call, args, images, has_host_slices, is_checked)?;

    // Stage what the kernel cannot take as it is.
    let (mut stack, mut heap) = (padding::StackSpace::uninit(), Vec::new());
    padding::stage(args, &mut stack, &mut heap);
    if !has_host_slices {
        // SAFETY: the caller vouches for the kernel, and `usage::check` for the buffers' device.
        return unsafe { enqueue(call, args, images, params, hidden, None) };
    }
    // Declared before `slices`, so that the stream is idle before the log returns to the pool.
    let own_log = is_checked.then(|| call.stream.lease_own_log()).transpose()?;
    // SAFETY: `slices` ends within this function, while `args` still borrow the host's memory.
    let slices = unsafe { StagedSlices::stage(call, args) }?;

    // SAFETY: as above, and `slices` keeps its device memory until the stream is idle.
    unsafe { enqueue(call, args, images, params, hidden, own_log.as_ref()) }?;

    // Finish: wait for the kernel, and copy the results back.
    // SAFETY: these are the staged arguments.
    unsafe { slices.finish(call, args, own_log.as_ref()) }
}

/// Puts the launch on its stream, after the work on other streams that it depends on.
///
/// # Safety
///
/// As for `long_path`. The buffers and `images` are this device's, and staged memory and `own_log`
/// outlast the kernel.
unsafe fn enqueue(
    call: &Call<'_>,
    args: &mut [Arg<'_>],
    images: &Images,
    params: &mut [*const u8],
    hidden: &mut [u64],
    own_log: Option<&Arc<Log>>,
) -> Result<()> {
    // SAFETY: the caller vouches for the device.
    let pinned = unsafe { PinnedArgs::stage(call.stream, args) }?;
    let args = &*args;
    for (param, arg) in params.iter_mut().zip(args) {
        *param = arg.bytes().0;
    }
    #[cfg(feature = "cudarc-0_19")]
    let slice_streams = super::cudarc::SliceStreams::before_launch(call, args)?;
    let (uses, variables) = (images.uses_with(args), call.function.variables.as_slice());
    // SAFETY: the buffers and images are all among `uses`, or are `pinned`'s copies on this stream.
    // cudarc frees a slice on a stream that is made to wait for the launch, and the caller vouches for
    // the rest.
    unsafe {
        if hidden.is_empty() {
            call.stream.enqueue_with(uses, variables, &[call.site], || call.submit(args, params))
        } else {
            call.stream.enqueue_checked(uses, variables, call.as_checked(own_log), |header| {
                append_hidden(header, hidden, params);
                call.submit(args, params)
            })
        }
    }?;
    #[cfg(feature = "cudarc-0_19")]
    if let Some(streams) = slice_streams {
        streams.after_launch()?;
    }
    pinned.finish(call.stream)
}
