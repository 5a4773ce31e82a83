//! Up to two accesses for each of 32 cells, of a kind that may overlap in time.

use super::plane::Plane;
use super::{Observer, Record};

#[derive(Default)]
pub(super) struct Pair([Plane; 2]);

impl Pair {
    #[inline(always)]
    pub fn check(&self, cell: usize, by: &Observer<'_>) -> Result<(), Record> {
        by.check(self.0[0].get(cell))?;
        by.check(self.0[1].get(cell))
    }

    #[inline(always)]
    pub fn forget(&mut self, cells: u32) {
        self.0[0].forget(cells);
        self.0[1].forget(cells);
    }

    /// The access replaces one that it comes after, since whatever races with that races with it
    /// too. Failing that, the two that are furthest apart stay.
    #[inline(always)]
    pub fn remember(&mut self, cell: usize, by: &Observer<'_>) {
        let plane = match self.0[0].get(cell) {
            Some(first) if !by.is_after(first) => match self.0[1].get(cell) {
                Some(second)
                    if by.distance(first, second) >= by.distance(first, by.record)
                        && !by.is_after(second) =>
                {
                    return;
                }
                _ => 1,
            },
            _ => 0,
        };
        self.0[plane].set(cell, by.record);
    }

    #[inline(always)]
    pub fn get(&self, cell: usize) -> [Option<Record>; 2] {
        [self.0[0].get(cell), self.0[1].get(cell)]
    }

    #[inline(always)]
    pub fn set(&mut self, cell: usize, records: [Option<Record>; 2]) {
        for (plane, record) in self.0.iter_mut().zip(records) {
            match record {
                Some(record) => plane.set(cell, record),
                None => plane.forget(1 << cell),
            }
        }
    }

    /// Whether the access comes after all of a cell's.
    #[inline(always)]
    pub fn precedes(&self, cell: usize, by: &Observer<'_>) -> bool {
        self.get(cell).into_iter().flatten().all(|record| by.is_after(record))
    }
}
