//! How addresses are laid out.
//!
//! Every allocation, shared variable and stack frame stands far from the next. An access that
//! strays from one therefore lands in no other, and the nearest one is the one that was meant.

use std::ops::Range;

/// An address below this is a null pointer plus an offset.
pub(crate) const NULL_END: u64 = 1 << 32;
/// Where global allocations go. Like a GPU's, they fit in 47 bits.
pub(crate) const GLOBAL: Range<u64> = 0x1000_0000_0000..0x7e00_0000_0000;
/// The least distance between two allocations, and their alignment.
pub(crate) const GAP: u64 = 1 << 26;

/// A generic address with these upper 32 bits holds a shared address in its lower 32.
pub(crate) const SHARED_WINDOW: u64 = 0x7f00 << 32;
/// The same for a local address.
pub(crate) const LOCAL_WINDOW: u64 = 0x7f01 << 32;
const FUNCTIONS: u64 = 0x7f02 << 32;
pub(crate) const LOW_HALF: u64 = u32::MAX as u64;

pub(crate) fn of_function(index: usize) -> u64 {
    FUNCTIONS + 16 * index as u64
}

/// The top of a shared address is 0 for the thread's own block, or 1 + a rank in its cluster.
pub(crate) const RANK_SHIFT: u32 = 28;
pub(crate) const WITHIN_BLOCK: u64 = (1 << RANK_SHIFT) - 1;

/// A division of 32-bit addresses into slots, each holding one variable at its middle.
#[derive(Clone, Copy)]
pub(crate) struct Slots {
    shift: u32,
    pub count: usize,
}

/// One slot for each shared variable.
pub(crate) const SHARED_SLOTS: Slots = Slots { shift: 19, count: 510 };
/// Two slots for each call in progress: its local variables, then its parameters.
pub(crate) const LOCAL_SLOTS: Slots = Slots { shift: 20, count: 2046 };

impl Slots {
    pub fn address(self, slot: usize) -> u64 {
        (slot as u64 + 1) << self.shift
    }

    /// The nearest slot, and the distance from the start of its variable.
    pub fn find(self, address: u64) -> Option<(usize, i64)> {
        let slot = (((address + (1 << (self.shift - 1))) >> self.shift) as usize).checked_sub(1)?;
        Some((slot, address.wrapping_sub(self.address(slot)) as i64))
    }
}
