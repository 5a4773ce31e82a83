//! Gives the host slices of a launch (`In`, `Out` and `InOut`) a place on the device, and brings
//! the results back.
//!
//! There are three routes:
//!
//! - Packed: small slices share one staging buffer, and cross in one copy each way (`packed`).
//! - Mapped: the kernel works on that staging buffer itself, where `Routes` has found this faster
//!   (also `packed`).
//! - Separate: each slice gets a device allocation, and crosses in pieces (`separate`).

use std::sync::Arc;
use std::time::Instant;

use super::arg::Arg;
use super::call::Call;
use super::packed;
use super::packed::Packed;
use super::separate::Separate;
use crate::check::Log;
use crate::context::Route;
use crate::error::Result;
use crate::order::ThreadToken;

/// Above this many bytes, overlapping the host's copies with the device's beats one packed copy.
const PACKED_BYTES: usize = 1 << 20;
/// Above this many bytes, the latency that mapped memory saves is too small a part to be worth a
/// trial.
const MAPPED_BYTES: usize = 4 << 20;

/// Host slices whose inputs are on their way to the device. Dropping this waits for the stream.
pub(super) struct StagedSlices<'a> {
    placement: Placement<'a>,
    /// The route that `Routes` chose, and the start of the time to report for it.
    timing: Option<(Route, Instant)>,
    bytes: usize,
}

enum Placement<'a> {
    Packed(Packed<'a>),
    Separate(Separate<'a>),
}

impl<'a> StagedSlices<'a> {
    /// Chooses a route, enqueues the uploads, and sets the address of each slice in `args`.
    ///
    /// # Safety
    ///
    /// The result is finished with these same `args`, or dropped, while they borrow their slices.
    #[inline]
    pub unsafe fn stage(call: &Call<'a>, args: &mut [Arg<'_>]) -> Result<Self> {
        let Call { stream, function, shape, .. } = *call;
        let context = stream.context();
        let bytes = packed::size(args);
        let may_pack = bytes > 0 && !context.backend.description().checks_bounds;
        // Each access to mapped memory crosses the link, so only a kernel that touches little more
        // than its data once is tried on it.
        let may_map = may_pack
            && bytes <= MAPPED_BYTES
            && shape.threads() <= bytes as u128
            && function.is_straight_line();
        let timing = may_map.then(|| (function.routes.choose(bytes), Instant::now()));
        let mapped = matches!(timing, Some((Route::Mapped, _)));
        let lease = if mapped || (may_pack && bytes <= PACKED_BYTES) {
            context.staging.lease(bytes).filter(|lease| lease.block.bytes >= bytes)
        } else {
            None
        };
        // SAFETY: a lease is large enough, and the caller keeps the slices borrowed.
        let placement = unsafe {
            match lease {
                Some(lease) => Placement::Packed(Packed::stage(stream, lease, mapped, args)?),
                None => Placement::Separate(Separate::stage(stream, args)?),
            }
        };
        Ok(Self { placement, timing, bytes })
    }

    /// Waits for the kernel, and copies the outputs back unless a check has failed. `own_log` is that
    /// of a checked launch.
    ///
    /// # Safety
    ///
    /// `args` are those that were staged.
    #[inline]
    pub unsafe fn finish(
        self,
        call: &Call<'_>,
        args: &[Arg<'_>],
        own_log: Option<&Arc<Log>>,
    ) -> Result<()> {
        let stream = call.stream;
        let claims = &stream.open_claims(Some(ThreadToken::current()));
        // SAFETY: the caller vouches for `args`.
        unsafe {
            match self.placement {
                Placement::Packed(packed) => {
                    packed.finish(args, || stream.collect_own_failures(claims, own_log))
                }
                Placement::Separate(separate) => {
                    // These downloads write the slices as they go, so the verdict must come first.
                    if own_log.is_some() || !claims.is_empty() {
                        stream.wait_until_idle()?;
                        stream.collect_own_failures(claims, own_log)?;
                    }
                    separate.finish(args)
                }
            }
        }?;
        if let Some((route, start)) = self.timing {
            call.function.routes.report(self.bytes, route, start.elapsed());
        }
        Ok(())
    }
}
