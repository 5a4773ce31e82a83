//! Validates the shape of a launch against the limits of the device and of the kernel.
//!
//! `resolve` makes every check, and words every error. `short::accept_shape` accepts common shapes
//! ahead of it, so a new check that can refuse such a shape must make that function decline it. The
//! test in `paths_agree` fails until it does.

use super::config::Launch;
use super::sizes::Sizes;
use crate::backend::OptIn;
use crate::context::{Context, Function, Limits};
use crate::descriptor::Shape;
use crate::error::{Error, Result};

pub(super) const AXES: [char; 3] = ['x', 'y', 'z'];

/// Every GPU with clusters takes this many blocks in one. Some take more after an opt-in.
const PORTABLE_CLUSTER: u64 = 8;
const LARGEST_CLUSTER: u64 = 16;

struct Checker<'a> {
    kernel: &'static str,
    context: &'a Context,
    function: &'a Function,
}

/// Casts sizes that are within a limit, which the driver gave as an `int`.
#[inline(always)]
pub(super) fn narrow([x, y, z]: [u64; 3]) -> [u32; 3] {
    [x as u32, y as u32, z as u32]
}

/// The validated shape, or `None` if the launch has no threads. This also makes the opt-ins that
/// the shape needs.
#[inline(never)]
pub(super) fn resolve(
    launch: Launch<'_>,
    kernel: &'static str,
    function: &Function,
) -> Result<Option<Shape>> {
    let context = &**launch.stream.context();
    let checker = Checker { kernel, context, function };
    let cluster = launch.cluster.map(|cluster| checker.unsigned("cluster", cluster)).transpose()?;
    let fixed_cluster = function.info.cluster.map(|cluster| cluster.map(u64::from));
    let (grid, block) = match launch.block {
        Some(block) => {
            (checker.unsigned("grid", launch.extent)?, checker.unsigned("block", block)?)
        }
        None => {
            let count = checker.unsigned("threads", launch.extent)?;
            cover(
                count,
                function.preferred_threads().into(),
                cluster.or(fixed_cluster),
                &context.limits,
            )
        }
    };
    let is_empty = |[x, y, z]: [u64; 3]| x == 0 || y == 0 || z == 0;
    if is_empty(grid) || is_empty(block) {
        return Ok(None);
    }

    let threads = checker.block(block)?;
    if let Some((axis, size, limit)) = excess(grid, context.limits.grid) {
        return Err(Error::GridTooLarge { kernel, axis, size, limit });
    }
    let shared_bytes = launch.shared_bytes as u64;
    checker.shared_memory(shared_bytes)?;
    if let Some(chosen) = cluster.or(fixed_cluster) {
        checker.cluster(chosen, fixed_cluster, grid)?;
    }
    if launch.cooperative {
        checker.cooperative(grid.iter().product(), threads, shared_bytes)?;
    }
    Ok(Some(Shape {
        grid: narrow(grid),
        block: narrow(block),
        shared_bytes: shared_bytes as u32,
        cooperative: launch.cooperative,
        cluster: cluster.map(narrow),
    }))
}

/// A grid and a block of at most `budget` threads that cover `count`, in whole clusters.
#[inline]
fn cover(
    count: [u64; 3],
    budget: u64,
    cluster: Option<[u64; 3]>,
    limits: &Limits,
) -> ([u64; 3], [u64; 3]) {
    // x gets a warp first, so that neighbouring threads touch neighbouring elements.
    let warp = count[0].clamp(1, budget.min(32));
    let fit = |count: u64, room: u64| count.min(room).max(1);
    let y = if count[1] > 1 { fit(count[1], budget / warp) } else { 1 };
    let z =
        if count[2] > 1 { fit(count[2], (budget / (warp * y)).min(limits.block[2])) } else { 1 };
    let block = [fit(count[0], budget / (y * z)), y, z];
    let grid = std::array::from_fn(|axis| {
        let blocks = count[axis].div_ceil(block[axis]);
        cluster.and_then(|cluster| blocks.checked_next_multiple_of(cluster[axis])).unwrap_or(blocks)
    });
    (grid, block)
}

/// The first axis that is over its limit, with its size and that limit.
#[inline]
fn excess(sizes: [u64; 3], limits: [u64; 3]) -> Option<(char, u64, u64)> {
    (0..3)
        .find(|&axis| sizes[axis] > limits[axis])
        .map(|axis| (AXES[axis], sizes[axis], limits[axis]))
}

fn volume(sizes: [u64; 3]) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}

impl Checker<'_> {
    #[cold]
    fn invalid(&self, reason: String) -> Error {
        Error::InvalidLaunch { kernel: self.kernel, reason }
    }

    #[inline(always)]
    fn unsigned(&self, what: &str, sizes: Sizes) -> Result<[u64; 3]> {
        match sizes {
            Sizes::Valid(sizes) => Ok(sizes),
            Sizes::Negative { axis, size } => Err(self.negative(what, axis, size)),
        }
    }

    #[cold]
    fn negative(&self, what: &str, axis: usize, size: i64) -> Error {
        self.invalid(format!("{what}.{} is {size}\nhelp: a size cannot be negative; look for an overflow where it is computed", AXES[axis]))
    }

    #[inline]
    fn block(&self, block: [u64; 3]) -> Result<u64> {
        let (kernel, limits, info) = (self.kernel, &self.context.limits, &self.function.info);
        let threads = volume(block);
        if threads > limits.threads_per_block {
            return Err(Error::BlockTooLarge { kernel, threads, limit: limits.threads_per_block });
        }
        if let Some((axis, size, limit)) = excess(block, limits.block) {
            return Err(Error::BlockAxisTooLarge { kernel, axis, size, limit });
        }
        let limit = info.max_threads.into();
        if threads <= limit {
            return Ok(threads);
        }
        Err(self.too_large_for_kernel(threads, limit))
    }

    #[cold]
    fn too_large_for_kernel(&self, threads: u64, limit: u64) -> Error {
        let (kernel, info) = (self.kernel, &self.function.info);
        match self.function.launch_bounds() {
            Some(bound) if threads > bound => Error::LaunchBounds { kernel, threads, limit: bound },
            _ => Error::TooManyRegisters { kernel, registers: info.registers, threads, limit },
        }
    }

    #[inline]
    fn shared_memory(&self, dynamic_bytes: u64) -> Result<()> {
        let (static_bytes, limit) =
            (self.function.info.static_shared_bytes as u64, self.context.limits.shared_bytes);
        if static_bytes.saturating_add(dynamic_bytes) > limit {
            return Err(Error::TooMuchSharedMemory {
                kernel: self.kernel,
                static_bytes,
                dynamic_bytes,
                limit,
            });
        }
        self.function.reserve_shared_memory(self.context, dynamic_bytes)
    }

    #[inline(never)]
    fn cluster(&self, cluster: [u64; 3], fixed: Option<[u64; 3]>, grid: [u64; 3]) -> Result<()> {
        let context = self.context;
        if !context.limits.clusters {
            let reason = format!(
                "{context} cannot launch `{}` in clusters\nhelp: they need sm_90 or later",
                self.kernel
            );
            return Err(Error::Unsupported { reason });
        }
        if let Some(fixed) = fixed.filter(|&fixed| fixed != cluster) {
            return Err(self.invalid(format!(
                "the cluster is {cluster:?}, but its `__cluster_dims__` are {fixed:?}\nhelp: leave `cluster` out"
            )));
        }
        let blocks = volume(cluster);
        let limit = if context.gpu().is_some() { LARGEST_CLUSTER } else { PORTABLE_CLUSTER };
        if !(1..=limit).contains(&blocks) {
            return Err(self.invalid(format!(
                "a cluster of {blocks} blocks is not within 1 to {limit}\nhelp: up to {PORTABLE_CLUSTER} work on every GPU that has clusters"
            )));
        }
        if let Some(axis) = (0..3).find(|&axis| !grid[axis].is_multiple_of(cluster[axis])) {
            let name = AXES[axis];
            return Err(self.invalid(format!(
                "grid.{name} is {}, which cluster.{name} of {} does not divide\nhelp: round the grid up to whole clusters",
                grid[axis], cluster[axis]
            )));
        }
        if blocks > PORTABLE_CLUSTER {
            context.call(|backend| backend.opt_in(self.function.id, OptIn::LargeClusters))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn cooperative(&self, blocks: u64, threads: u64, shared_bytes: u64) -> Result<()> {
        let (kernel, context) = (self.kernel, self.context);
        if !context.limits.cooperative {
            let reason = format!(
                "{context} cannot launch `{kernel}` cooperatively\nhelp: split the kernel at its grid-wide syncs"
            );
            return Err(Error::Unsupported { reason });
        }
        let limit = self.function.resident_blocks(context, threads, shared_bytes)?;
        if blocks > limit {
            Err(Error::CooperativeGridTooLarge { kernel, blocks, limit })
        } else {
            Ok(())
        }
    }
}
