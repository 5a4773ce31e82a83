//! Profiles: what the lines of kernels have done, and which of that makes them slow.
//!
//! The simulator and Nsight Compute both fill a [`Tally`]. `findings` judges it and `report` words the result, so a
//! profile reads the same wherever it comes from. `record` and `recorder` carry a tally from one process to another.

mod author;
mod counters;
mod findings;
mod record;
#[cfg(feature = "sim")]
mod recorder;
mod report;

use std::fmt;

pub(crate) use counters::{Counters, Tally, Traffic};
use findings::Finding;
#[cfg(feature = "sim")]
pub(crate) use {author::Author, counters::Place, recorder::recorder};

/// What `cargo cuda profile` builds and reads a [`Profile`] with.
pub mod exports {
    pub use super::author::Author;
    pub use super::counters::{Counters, Operation, Place, Tally, Traffic};
    pub use super::findings::{Finding, FindingKind};
    pub use super::record::FOLDER_VARIABLE;

    /// The findings, worst first.
    pub fn findings(profile: &super::Profile) -> &[Finding] {
        &profile.findings
    }
}

/// What some launches did on the simulator, from [`Device::profile`](crate::Device::profile).
///
/// `Display` gives the report: each finding with its line and the usual fix, worst first. The fields have the counts
/// of all lines, also of those that are no finding.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Device, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void transpose(float *x) {
///         __shared__ float tile[32][32];
///         tile[threadIdx.y][threadIdx.x] = x[threadIdx.y * 32 + threadIdx.x];
///         __syncthreads();
///         x[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
///     }
/// }
///
/// let device = Device::simulator();
/// let mut x = device.zeros(32 * 32)?;
/// let profile = device.profile(|stream| transpose(stream.launch(1, (32, 32)), &mut x))?;
/// println!("{profile}");
/// assert!(!profile.is_clean());
/// assert_eq!(profile.total.excessive_sectors, 0);
///
/// // Each of the 32 warps reads a column, which lies in one bank.
/// let worst = profile.lines.iter().max_by_key(|line| line.counts.bank_conflicts).unwrap();
/// assert_eq!((&*worst.kernel, worst.counts.bank_conflicts), ("transpose", 32 * 31));
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// How many launches were counted.
    pub launches: u64,
    /// The sum over all lines.
    pub total: ProfileCounts,
    /// Each line that ran, ordered by kernel, file and line.
    pub lines: Vec<ProfileLine>,
    findings: Vec<Finding>,
}

/// One source line of one kernel in a [`Profile`], summed over the kernel's launches. [`Profile`] has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileLine {
    /// The kernel's name.
    pub kernel: String,
    /// The `.rs` or `.cu` file, or `None` for code that has no line in your source.
    pub file: Option<String>,
    /// The line in that file, counted from 1.
    pub line: Option<u32>,
    /// What the line did.
    pub counts: ProfileCounts,
}

/// The counts of a [`Profile`], or of one of its lines. [`Profile`] has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileCounts {
    /// The 32-byte sectors of global memory that the warps' loads, stores and atomics asked for.
    pub sectors: u64,
    /// Those beyond the fewest possible. It is 0 if every access is coalesced and aligned.
    pub excessive_sectors: u64,
    /// The passes through the banks of shared memory that the warps' accesses took.
    pub wavefronts: u64,
    /// Those beyond the fewest possible.
    pub bank_conflicts: u64,
    /// The instructions executed, each counted once for a warp. Moves, jumps and checks are left out.
    pub instructions: u64,
    /// The lanes that divergence kept from running those instructions, summed over them. A test of a range of
    /// threads, such as `if (i < n)`, is no divergence.
    pub idle_lanes: u64,
    /// The 32-byte sectors of local memory that were loaded or stored.
    pub local_sectors: u64,
    /// The instructions that compute in double precision, or convert to or from it.
    pub double_instructions: u64,
}

impl Profile {
    /// Whether the report has no finding. A little waste, such as that at the edge of a tile, is none.
    ///
    /// [`Profile`] has an example.
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }
}

impl Tally {
    /// Judges the counts.
    pub fn into_profile(self) -> Profile {
        let (findings, mut total) = (findings::find(&self), Counters::default());
        self.lines.values().for_each(|&counters| total.add(counters));
        let lines = self.lines.into_iter().map(|(place, counters)| {
            let (file, line) = place.source.unzip();
            ProfileLine { kernel: place.kernel, file, line, counts: counters.summary() }
        });
        Profile {
            launches: self.launches,
            total: total.summary(),
            lines: lines.collect(),
            findings,
        }
    }
}

impl Counters {
    fn summary(self) -> ProfileCounts {
        let sum = |all: [Traffic; 3], part: fn(Traffic) -> u64| {
            all.into_iter().map(part).fold(0, u64::saturating_add)
        };
        ProfileCounts {
            sectors: sum(self.global, |it| it.actual),
            excessive_sectors: sum(self.global, Traffic::excessive),
            wavefronts: sum(self.shared, |it| it.actual),
            bank_conflicts: sum(self.shared, Traffic::excessive),
            instructions: self.instructions,
            idle_lanes: self.idle_lanes,
            local_sectors: self.local_sectors,
            double_instructions: self.double_instructions,
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        report::write(f, &self.findings, self.launches)
    }
}
