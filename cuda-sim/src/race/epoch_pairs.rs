//! Up to two epochs for each of a chunk's 32 cells.
//!
//! Reads, and strong writes, may be concurrent with one another, so the latest one does not stand
//! for the rest. Two are kept, as a bounded substitute for a vector clock of all of them.

use super::current_access::CurrentAccess;
use super::epoch::Epoch;
use super::epoch_array::EpochArray;

#[derive(Default)]
pub(super) struct EpochPairs([EpochArray; 2]);

impl EpochPairs {
    /// Fails with one of the cell's epochs that races with the access.
    #[inline(always)]
    pub fn check(&self, cell: usize, access: &CurrentAccess<'_>) -> Result<(), Epoch> {
        access.check(self.0[0].get(cell))?;
        access.check(self.0[1].get(cell))
    }

    /// Empties the cells whose bits are set.
    #[inline(always)]
    pub fn clear_cells(&mut self, cells: u32) {
        self.0[0].clear_cells(cells);
        self.0[1].clear_cells(cells);
    }

    /// Adds the access. It replaces an epoch that happens before it, because a later access that
    /// races with the old epoch races with the new one too. If there is none, the second slot keeps
    /// whichever thread is further from the first, since a barrier is less likely to cover both.
    #[inline(always)]
    pub fn insert(&mut self, cell: usize, access: &CurrentAccess<'_>) {
        let slot = match self.0[0].get(cell) {
            Some(first) if !access.is_after(first) => match self.0[1].get(cell) {
                Some(second)
                    if access.distance(first, second) >= access.distance(first, access.epoch)
                        && !access.is_after(second) =>
                {
                    return;
                }
                _ => 1,
            },
            _ => 0,
        };
        self.0[slot].set(cell, access.epoch);
    }

    #[inline(always)]
    pub fn get(&self, cell: usize) -> [Option<Epoch>; 2] {
        [self.0[0].get(cell), self.0[1].get(cell)]
    }

    #[inline(always)]
    pub fn set(&mut self, cell: usize, epochs: [Option<Epoch>; 2]) {
        for (array, epoch) in self.0.iter_mut().zip(epochs) {
            match epoch {
                Some(epoch) => array.set(cell, epoch),
                None => array.clear_cells(1 << cell),
            }
        }
    }

    /// Whether all of the cell's epochs happen before the access.
    #[inline(always)]
    pub fn all_happen_before(&self, cell: usize, access: &CurrentAccess<'_>) -> bool {
        self.get(cell).into_iter().flatten().all(|epoch| access.is_after(epoch))
    }
}
