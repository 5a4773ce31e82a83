//! Checks that a launch's arguments may be used on its stream now: that its buffers belong to the
//! device, and that the launch fits any capture or timing that is under way.

use super::arg::{Arg, Source};
use super::call::Call;
use super::images::Images;
use crate::error::Result;
use crate::stream::{Hazard, UncapturedWork, WorkKind, is_in_capture};

pub(super) fn check(
    call: &Call<'_>,
    args: &[Arg<'_>],
    images: &Images,
    has_host_slices: bool,
    is_checked: bool,
) -> Result<()> {
    let Call { stream, kernel, .. } = *call;
    for (arg, param) in args.iter().zip(kernel.signature.params) {
        if let Source::Device { region, .. } = arg.source {
            stream.context().require_same_device(region.context(), || {
                let what = if region.is_pinned() { "pinned memory" } else { "buffer" };
                format!("the {what} for `{}` of `{}`", param.name(), kernel.name())
            })?;
        }
    }
    if has_host_slices {
        stream.refuse_in_capture("a launch with `In`, `Out` or `InOut`")?;
    }
    if stream.may_have_journal() {
        refuse_unsaved_updates(call, args)?;
    }
    if stream.is_capturing() {
        stream.report_kernel(kernel);
        if !is_checked && !kernel.signature.trusted {
            stream.report_hazard(Hazard::UnsafeLaunch(call.site));
        } else if !args.iter().all(Arg::is_tracked) {
            stream.report_hazard(Hazard::ForeignArgument(call.site));
        }
    } else if is_in_capture() {
        check_against_captures(call, args, images, has_host_slices)?;
    }
    Ok(())
}

/// Fails if `time` or `tune` would repeat a launch that updates memory which they cannot put back.
#[cold]
fn refuse_unsaved_updates(call: &Call<'_>, args: &[Arg<'_>]) -> Result<()> {
    args.iter().try_for_each(|arg| {
        let what = match arg.source {
            Source::Host(slice) if slice.copies_in && slice.copies_out => "an `InOut` slice",
            Source::Device { region, writes: true } if region.is_pinned() => "a `Pinned`",
            #[cfg(feature = "cudarc-0_19")]
            Source::Cudarc(ref slice) if slice.writes => "a cudarc slice",
            _ => return Ok(()),
        };
        call.stream.refuse_in_trial(call.site, what)
    })
}

/// Fails if the launch, which runs at once, would make a graph wrong that this thread captures.
#[cold]
fn check_against_captures(
    call: &Call<'_>,
    args: &[Arg<'_>],
    images: &Images,
    has_host_slices: bool,
) -> Result<()> {
    let variables = call.function.variables.map(|it| it.access);
    let buffers = images.uses_with(args).flatten().map(|used| used.access);
    // No graph can hold a launch with host slices, so that one is not meant for the graph.
    let kind = if has_host_slices {
        WorkKind::Transfer
    } else {
        WorkKind::Launch { is_tracked: args.iter().all(Arg::is_tracked) }
    };
    let accesses = &Vec::from_iter(buffers.chain(variables));
    let name = Some(call.site.kernel);
    call.stream.check_against_captures(&UncapturedWork { call: "a launch", name, kind, accesses })
}
