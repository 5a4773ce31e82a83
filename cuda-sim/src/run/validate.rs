//! Checks a launch against the kernel's requirements and the device's limits, as the driver would.

use crate::error::Error;
use crate::launch::{Launch, Pointer, volume};
use crate::limits::LIMITS;
use crate::module::Kernel;

/// More threads than this would take hours, and would not fit in the race detector's epochs.
const MAX_THREADS: u128 = 1 << 36;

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
    /// The launch's cluster dimensions, or else the ones that the kernel requires.
    pub(super) fn cluster_of(&self, kernel: &Kernel) -> Option<[u32; 3]> {
        self.cluster.or(kernel.attributes().required_cluster)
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
        let (Launch { name, block, .. }, attributes) = (*self, kernel.attributes());
        let most = attributes.max_threads.unwrap_or(u32::MAX).min(LIMITS.threads_per_block);
        require!(
            fits(block, LIMITS.block) && volume(block) <= most.into(),
            "`{name}` cannot run a block of {block:?}: the limit is {most} threads within {:?}",
            LIMITS.block
        );
        let required = attributes.required_block.unwrap_or(block);
        require!(block == required, "`{name}` needs a block of {required:?}, not {block:?}");
        let shared = u64::from(attributes.shared_bytes) + u64::from(self.shared_bytes);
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
        let required = kernel.attributes().required_cluster.unwrap_or(cluster);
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

    /// How many of the launch's blocks the device holds at once.
    pub(super) fn resident_blocks(&self, kernel: &Kernel) -> u32 {
        let threads = volume(self.block) as u32;
        LIMITS.multiprocessors * kernel.blocks_per_multiprocessor(threads, self.shared_bytes)
    }
}

fn fits(sizes: [u32; 3], most: [u32; 3]) -> bool {
    (0..3).all(|axis| (1..=most[axis]).contains(&sizes[axis]))
}
