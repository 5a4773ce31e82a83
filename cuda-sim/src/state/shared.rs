//! The shared memory of one block.

use super::grid::Grid;
use crate::program::{DYNAMIC_SLOT, RESERVED_SLOT};
use crate::race::ShadowMemory;

/// A block's shared memory, which the other blocks of its cluster can reach too.
pub(crate) struct SharedMemory {
    /// Indexed by slot, like `Program::shared`.
    pub variables: Vec<SharedAllocation>,
    /// Whether the block is still running. Access to the memory of an exited block is a fault.
    pub is_live: bool,
}

/// One shared variable, with the state of its checks.
pub(crate) struct SharedAllocation {
    pub bytes: Vec<u8>,
    /// 1 for each byte that has been written.
    pub written: Vec<u8>,
    /// How many bytes have not been written. At 0, the check for uninitialized reads is skipped.
    pub unwritten_bytes: usize,
    pub shadow: ShadowMemory,
}

impl SharedMemory {
    pub fn new(grid: &Grid<'_>) -> SharedMemory {
        let variables = grid.program.shared.iter().enumerate().map(|(slot, variable)| {
            let len = if slot == DYNAMIC_SLOT {
                grid.launch.shared_bytes as usize
            } else {
                variable.bytes
            };
            SharedAllocation {
                bytes: vec![0; len],
                written: vec![0; len],
                unwritten_bytes: 0,
                shadow: ShadowMemory::default(),
            }
        });
        SharedMemory { variables: variables.collect(), is_live: false }
    }

    /// Prepares for a new block. The memory that CUDA reserves counts as initialized.
    pub fn start(&mut self) {
        self.is_live = true;
        for (slot, variable) in self.variables.iter_mut().enumerate() {
            variable.bytes.fill(0);
            variable.written.fill(0);
            variable.unwritten_bytes = if slot == RESERVED_SLOT { 0 } else { variable.bytes.len() };
            variable.shadow.clear();
        }
    }
}
