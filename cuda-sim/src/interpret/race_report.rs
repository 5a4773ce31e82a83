//! Words the report of a race.

use super::batch::Batch;
use super::context::Interpreter;
use crate::bounds::{Request, Storage};
use crate::error::FaultKind;
use crate::fault::{Fault, Outcome};
use crate::lanes::first;
use crate::program::Strength;
use crate::race::{Conflict, Distance, Hazard};

impl Interpreter<'_, '_> {
    #[cold]
    pub(super) fn race_fault(&self, batch: &Batch<'_>, conflict: Conflict) -> Box<Fault> {
        let request = batch.request(conflict.lane);
        let sites = [batch.access.site, conflict.other_site].map(|it| self.program.sites[it]);
        let is_image = matches!(batch.region.storage, Storage::Global(index) if self.grid.memory.allocations[index].array.is_some());
        let (cause, help) = if is_image { explain_in_image(conflict) } else { explain(conflict) };
        let (verb, target) = (request.verb(), self.describe(batch.region, request));
        let other_verb = Request { writes: sites[1].writes, ..request }.verb();
        let mut fault = self
            .fault(
                conflict.lane,
                FaultKind::Race,
                format!("data race on a {verb} of {target}{cause}"),
            )
            .with_other(
                format!("the other access is a {other_verb}"),
                conflict.other_thread,
                sites[1].line,
            )
            .note(format!("help: {help}"));
        if conflict.hazard == Hazard::Unordered && self.block.clocks.has_locked {
            fault = fault.note(
                "help: if a lock guards this, put `__threadfence()` after taking it and before \
                 releasing it, and release it with `atomicExch`",
            );
        }
        if sites.iter().any(|site| site.strength == Strength::Uncached) {
            fault = fault.note("note: a cache operator, as in `__ldcg`, makes no access atomic");
        }
        match conflict.hazard.is_error() {
            true => fault.note("note: CUDA_KERNEL_SIM_RACES=0 turns this check off"),
            false => fault,
        }
    }

    /// Warns of an access to the shared memory of a block that nothing shows to be running.
    pub(super) fn check_has_started(&mut self, batch: &Batch<'_>) -> Outcome {
        let lane = first(batch.lanes);
        if self.warp.cluster_barrier_clock.is_some()
            || self.block.clocks.has_acquired(self.warp.index)
            || self.grid.has_warned(FaultKind::Race, self.line(lane))
        {
            return Ok(());
        }
        let request = batch.request(lane);
        let (verb, target) = (request.verb(), self.describe(batch.region, request));
        let message =
            format!("data race on a {verb} of {target}, in a block that may not have started");
        self.grid.warn(
            self.fault(lane, FaultKind::Race, message).note("help: put `cluster.sync()` first"),
        )
    }
}

/// The end of the report's first line, and its help.
fn explain(conflict: Conflict) -> (&'static str, &'static str) {
    let order_them = match conflict.distance {
        Distance::Warp => {
            "put `__syncwarp()` or `__syncthreads()` between them, or make both atomic"
        }
        Distance::Block => "put `__syncthreads()` between them, or make both atomic",
        Distance::Grid => {
            "make both atomic, or order them with `grid.sync()`, `cluster.sync()`, or an atomic flag \
             with a `__threadfence()` on each side"
        }
    };
    let read_only = "the read-only cache does not see a kernel's own writes; \
                     load it without `__ldg`, `const __restrict__` or a texture";
    match conflict.hazard {
        Hazard::Unordered => ("", order_them),
        Hazard::SameValue => (", though the write leaves the value as it is", order_them),
        Hazard::StaleCache => (
            " through the read-only cache (`ld.global.nc` or a texture), after the kernel wrote it",
            read_only,
        ),
        Hazard::WrittenAfterCaching => (
            ", which the kernel has read through the read-only cache (`ld.global.nc` or a texture)",
            read_only,
        ),
        Hazard::Lockstep => (
            ", between lanes that `volatile` does not keep in lockstep",
            "since Volta the lanes of a warp run independently; put `__syncwarp()` between the accesses, \
             or a wider barrier if other warps take part",
        ),
        Hazard::WarpOperation => (
            ", with only a shuffle, a vote or the like in between",
            "those promise no order of memory accesses; put `__syncwarp()` between the accesses",
        ),
        Hazard::NarrowRelease => (
            ", which was released with too narrow a scope",
            "widen the scope of the other thread's fence, as from `__threadfence_block()` to \
             `__threadfence()`",
        ),
        Hazard::MissingAcquire => (
            ", which this thread has not acquired",
            "put `__threadfence()` after the wait for the flag or the lock, or read that with acquire \
             order; the scope of each fence and atomic must include both threads",
        ),
        Hazard::UnacquiredLock => (
            ", a lock that another thread has not acquired",
            "put `__threadfence()` between taking the lock and the other access",
        ),
        Hazard::NarrowScope => (
            ", by an atomic whose scope leaves the other thread out",
            "widen the scope, as from `atomicAdd_block` to `atomicAdd`",
        ),
        Hazard::VolatileData => (
            ", which is volatile but has no fence or lock",
            "`volatile` orders nothing; use a barrier or atomics, or put `__threadfence()` between \
             the data and its flag",
        ),
        Hazard::CacheOperator => {
            (", which is a flag but not atomic", "make the flag `volatile`, or use atomics")
        }
    }
}

/// As [`explain`], for the texels of an image, which have no atomics and no `volatile`.
fn explain_in_image(conflict: Conflict) -> (&'static str, &'static str) {
    let second_image = "a texture does not see its own launch's writes, whatever the barriers; \
                        write to a second image";
    match (conflict.hazard, conflict.distance) {
        (Hazard::StaleCache, _) => (", through a texture, after the kernel wrote it", second_image),
        (Hazard::WrittenAfterCaching, _) => {
            (", which the kernel has read through a texture", second_image)
        }
        (Hazard::Unordered | Hazard::SameValue, distance) => (
            explain(conflict).0,
            match distance {
                Distance::Warp | Distance::Block => {
                    "give each texel to one thread, write to a second image, or put \
                     `__syncthreads()` between two accesses through the surface"
                }
                Distance::Grid => {
                    "give each texel to one thread, write to a second image, or split the kernel in two"
                }
            },
        ),
        _ => explain(conflict),
    }
}
