//! At most one epoch for each of a chunk's 32 cells, compressed.
//!
//! The array takes the first of three forms that fits:
//!
//! 1. One base epoch, with `base + i` in cell `i`. A coalesced access gives this form, in which
//!    neighbouring threads touch neighbouring cells.
//! 2. The lower 32 bits of each epoch, with the upper 32 shared.
//! 3. Both halves of each epoch.
//!
//! It returns to the first form when it is emptied.

use super::epoch::Epoch;
use crate::lanes::members;

#[derive(Default)]
pub(super) struct EpochArray {
    /// A bit for each cell that has an epoch.
    present: u32,
    /// In the first form, the epoch that cell 0 would have. In the second, the source of the shared
    /// upper half.
    base: Epoch,
    expanded: Option<Box<Expanded>>,
}

/// The two halves of each epoch. The upper halves hold mostly the time, so they are often all equal
/// to the base's, and are then left out.
struct Expanded {
    lower: [u32; 32],
    upper: Option<Box<[u32; 32]>>,
}

fn upper(epoch: Epoch) -> u32 {
    (epoch >> 32) as u32
}

impl Expanded {
    #[inline(always)]
    fn set(&mut self, cell: usize, epoch: Epoch, base: Epoch) {
        self.lower[cell % 32] = epoch as u32;
        if self.upper.is_some() || upper(epoch) != upper(base) {
            self.upper.get_or_insert_with(|| Box::new([upper(base); 32]))[cell % 32] = upper(epoch);
        }
    }
}

impl EpochArray {
    #[inline(always)]
    pub fn get(&self, cell: usize) -> Option<Epoch> {
        if self.present & (1 << cell) == 0 {
            return None;
        }
        let Some(expanded) = &self.expanded else {
            return Some(self.base.wrapping_add(cell as u64));
        };
        let upper = expanded.upper.as_ref().map_or(upper(self.base), |halves| halves[cell % 32]);
        Some((u64::from(upper) << 32) | u64::from(expanded.lower[cell % 32]))
    }

    #[inline(always)]
    pub fn set(&mut self, cell: usize, epoch: Epoch) {
        let base = epoch.wrapping_sub(cell as u64);
        match &mut self.expanded {
            Some(expanded) => expanded.set(cell, epoch, self.base),
            None if base == self.base || self.present & !(1 << cell) == 0 => self.base = base,
            None => self.expand(cell, epoch),
        }
        self.present |= 1 << cell;
    }

    /// Leaves the first form, to store an epoch that does not fit it.
    #[inline(never)]
    fn expand(&mut self, cell: usize, epoch: Epoch) {
        let mut expanded = Box::new(Expanded { lower: [0; 32], upper: None });
        for other in members(self.present) {
            expanded.set(other, self.base.wrapping_add(other as u64), epoch);
        }
        expanded.set(cell, epoch, epoch);
        (self.base, self.expanded) = (epoch, Some(expanded));
    }

    /// Copies the epoch of a cell of another array, if that cell has one.
    pub fn copy_cell(&mut self, cell: usize, from: &EpochArray, from_cell: usize) {
        if let Some(epoch) = from.get(from_cell) {
            self.set(cell, epoch);
        }
    }

    /// Empties the cells whose bits are set.
    #[inline(always)]
    pub fn clear_cells(&mut self, cells: u32) {
        self.present &= !cells;
        if self.present == 0 && self.expanded.is_some() {
            self.expanded = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn epochs_survive_each_change_of_form() {
        let (mut array, mut model) = (EpochArray::default(), [None; 32]);
        let consecutive = (4..20).map(|cell| (cell, (1 << 32) - 10 + cell as u64));
        for (cell, epoch) in consecutive.chain([(0, 5), (7, 1 << 32), (31, u64::MAX), (31, 0)]) {
            array.set(cell, epoch);
            model[cell] = Some(epoch);
            assert_eq!(std::array::from_fn(|cell| array.get(cell)), model);
        }
        array.clear_cells(!(1 << 7));
        assert_eq!([array.get(0), array.get(7)], [None, Some(1 << 32)]);
    }
}
