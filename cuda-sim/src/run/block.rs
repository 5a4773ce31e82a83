//! The state of one block, apart from its warps.

use super::barrier::Barriers;
use super::fault::Fault;
use super::grid::Grid;
use crate::program::{DYNAMIC_SLOT, RESERVED_SLOT};
use crate::race::{Order, Shadow};

#[derive(Default)]
pub(super) struct Block {
    /// Its `blockIdx`.
    pub index: [u32; 3],
    /// Its place in its cluster.
    pub rank: usize,
    pub order: Order,
    pub barriers: Barriers,
    /// The first read of unwritten shared memory. If a write to that place follows before the next
    /// barrier, the mistake is a race, and is reported as one.
    pub unwritten_read: Option<Box<Fault>>,
}

/// A block's shared memory, which the other blocks of its cluster can reach too.
pub(super) struct SharedMemory {
    /// By slot.
    pub variables: Vec<SharedBytes>,
    pub is_live: bool,
}

pub(super) struct SharedBytes {
    pub bytes: Vec<u8>,
    /// 1 for each byte that has been written.
    pub written: Vec<u8>,
    /// How many have not.
    pub unwritten: usize,
    pub shadow: Shadow,
}

impl SharedMemory {
    pub fn new(grid: &Grid<'_>) -> SharedMemory {
        let variables = grid.program.shared.iter().enumerate().map(|(slot, variable)| {
            let len = if slot == DYNAMIC_SLOT {
                grid.launch.shared_bytes as usize
            } else {
                variable.bytes
            };
            SharedBytes {
                bytes: vec![0; len],
                written: vec![0; len],
                unwritten: 0,
                shadow: Shadow::default(),
            }
        });
        SharedMemory { variables: variables.collect(), is_live: false }
    }

    pub fn start(&mut self) {
        self.is_live = true;
        for (slot, variable) in self.variables.iter_mut().enumerate() {
            variable.bytes.fill(0);
            variable.written.fill(0);
            variable.unwritten = if slot == RESERVED_SLOT { 0 } else { variable.bytes.len() };
            variable.shadow.clear();
        }
    }
}
