//! The description of a launch, and the limits that it must keep.

use crate::{Error, Kernel, LIMITS};

/// Everything about one launch but the kernel.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The kernel's name, for reports.
    pub name: &'a str,
    /// The blocks on each axis.
    pub grid: [u32; 3],
    /// The threads of a block on each axis.
    pub block: [u32; 3],
    /// The blocks of a cluster on each axis.
    pub cluster: Option<[u32; 3]>,
    /// The dynamic shared memory of each block.
    pub shared_bytes: u32,
    /// Whether the grid may synchronize as a whole.
    pub cooperative: bool,
    /// The bytes of each parameter.
    pub params: &'a [&'a [u8]],
    /// What is known about the parameters that are pointers.
    pub pointers: &'a [Pointer<'a>],
    /// The adjustable checks.
    pub settings: Settings,
}

/// A pointer parameter. Its address is in [`Launch::params`].
#[derive(Clone, Copy, Debug)]
pub struct Pointer<'a> {
    /// Its index among the parameters.
    pub param: usize,
    /// Its name, for reports.
    pub name: &'a str,
    /// The size of what it points to.
    pub element_size: usize,
    /// The length of its buffer or view, or `None` for a raw address.
    pub bytes: Option<u64>,
    /// Whether the kernel may write through it.
    pub access: Access,
}

/// What a kernel may do through a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Read and write.
    Write,
    /// Read, because it points to const.
    Const,
    /// Read, because the caller lent it for reading.
    Lent,
}

/// The adjustable checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Whether to look for data races.
    pub check_races: bool,
    /// How many operations the warps may run in all while no block finishes.
    pub step_limit: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Settings { check_races: true, step_limit: 100_000_000 }
    }
}

/// More threads than this would take hours, and would not fit in the race check's records.
const MAX_THREADS: u128 = 1 << 36;

pub(crate) fn volume(sizes: [u32; 3]) -> u128 {
    sizes.into_iter().map(u128::from).product()
}

/// Fails with the formatted reason unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(Error::BadLaunch(format!($($reason)*)));
        }
    };
}

impl Launch<'_> {
    pub(crate) fn cluster_of(&self, kernel: &Kernel) -> Option<[u32; 3]> {
        self.cluster.or(kernel.facts().required_cluster)
    }

    pub(crate) fn validate(&self, kernel: &Kernel) -> Result<(), Error> {
        self.validate_block(kernel)?;
        self.validate_grid(kernel)?;
        let (name, params) = (self.name, &kernel.program.params);
        let given: Vec<_> = self.params.iter().map(|bytes| bytes.len()).collect();
        let expected: Vec<_> = params.iter().map(|range| range.len()).collect();
        require!(
            given == expected,
            "`{name}` takes parameters of {expected:?} bytes, not {given:?}"
        );
        for Pointer { param, name, .. } in self.pointers {
            require!(given.get(*param) == Some(&8), "the pointer `{name}` does not have 8 bytes");
        }
        Ok(())
    }

    fn validate_block(&self, kernel: &Kernel) -> Result<(), Error> {
        let (Launch { name, block, .. }, facts) = (*self, kernel.facts());
        let most = facts.max_threads.unwrap_or(u32::MAX).min(LIMITS.threads_per_block);
        require!(
            fits(block, LIMITS.block) && volume(block) <= most.into(),
            "`{name}` cannot run a block of {block:?}: the limit is {most} threads within {:?}",
            LIMITS.block
        );
        let required = facts.required_block.unwrap_or(block);
        require!(block == required, "`{name}` needs a block of {required:?}, not {block:?}");
        let shared = u64::from(facts.shared_bytes) + u64::from(self.shared_bytes);
        let most = LIMITS.shared_bytes_per_block_optin;
        require!(
            shared <= most.into(),
            "`{name}` needs {shared} bytes of shared memory, of {most}"
        );
        Ok(())
    }

    fn validate_grid(&self, kernel: &Kernel) -> Result<(), Error> {
        let Launch { name, grid, block, .. } = *self;
        let most = LIMITS.grid;
        require!(fits(grid, most), "`{name}` cannot run a grid of {grid:?}: the limit is {most:?}");
        require!(
            volume(grid) * volume(block).next_multiple_of(32) <= MAX_THREADS,
            "`{name}` has more than the {MAX_THREADS} threads that the simulator can run"
        );
        let cluster = self.cluster_of(kernel).unwrap_or([1; 3]);
        let required = kernel.facts().required_cluster.unwrap_or(cluster);
        require!(cluster == required, "`{name}` needs a cluster of {required:?}, not {cluster:?}");
        let most = kernel.program.max_cluster_blocks;
        require!(
            (1..=most.into()).contains(&volume(cluster))
                && (0..3).all(|axis| grid[axis] % cluster[axis] == 0),
            "a cluster of {cluster:?} must divide the grid of {grid:?} and have at most {most} blocks"
        );
        let most = self.resident_blocks(kernel);
        require!(
            !self.cooperative || volume(grid) <= most.into(),
            "a cooperative grid of {grid:?} does not fit: the limit is {most} such blocks"
        );
        Ok(())
    }

    /// How many of its blocks the device holds at once.
    pub(crate) fn resident_blocks(&self, kernel: &Kernel) -> u32 {
        let threads = volume(self.block) as u32;
        LIMITS.multiprocessors * kernel.blocks_per_multiprocessor(threads, self.shared_bytes)
    }
}

fn fits(sizes: [u32; 3], most: [u32; 3]) -> bool {
    (0..3).all(|axis| (1..=most[axis]).contains(&sizes[axis]))
}
