//! What 32 neighbouring cells remember, and the rules for a new access to one of them.
//!
//! Threads may store the same value with no order between them, so a value can have many writers.
//!
//! - An access that changes the value must come after all of them.
//! - A read must come after any one of them, unless the launch began with that value.
//! - One more such store must come after the writers of the value before.
//!
//! Likewise, a thread that has seen the effect of atomic or volatile writes is after those, and so
//! is whatever comes after it. Any other plain access still races with them.

use super::current_access::CurrentAccess;
use super::epoch::Epoch;
use super::epoch_array::EpochArray;
use super::epoch_pairs::EpochPairs;
use super::epoch_sets::EpochSets;
use crate::program::Strength;

#[derive(Default)]
pub(super) struct Chunk {
    /// The plain write that gave a cell its value, unless the cell is `quiet`.
    write: EpochArray,
    /// The cells whose `write` stored the value that was there already.
    silent: u32,
    /// The cells that a strong write has changed since their `write`.
    overwritten: u32,
    /// The reads since the last plain write that changed the cell.
    reads: EpochPairs,
    history: Option<Box<WriteHistory>>,
    strong: Option<Box<StrongWrites>>,
}

/// For cells with more than one plain write.
#[derive(Default)]
struct WriteHistory {
    /// The plain writes of the same value since the cell's `write`.
    same_value: EpochSets,
    /// Writes of the value before.
    previous_value: EpochPairs,
}

/// The atomic and volatile writes since the last plain write that changed a cell.
#[derive(Default)]
struct StrongWrites {
    unobserved: EpochPairs,
    /// Those whose effect the `observers` have read.
    observed: EpochPairs,
    observers: EpochSets,
}

impl StrongWrites {
    /// Fails with a strong write that a plain access races with.
    #[inline(always)]
    fn check(&mut self, cell: usize, access: &CurrentAccess<'_>) -> Result<(), Epoch> {
        self.unobserved.check(cell, access)?;
        match self.observed.check(cell, access) {
            Err(_) if self.observers.any_happens_before(cell, access) => Ok(()),
            outcome => outcome,
        }
    }

    /// Notes a strong read that changes nothing. As with an acquire, it counts for the whole warp.
    fn observe(&mut self, cell: usize, access: &CurrentAccess<'_>) {
        if !self.unobserved.all_happen_before(cell, access) {
            let unobserved = self.unobserved.get(cell);
            self.clear(cell);
            self.observed.set(cell, unobserved);
        }
        if !self.observed.all_happen_before(cell, access) {
            self.observers.insert_warp(cell, access);
        }
    }

    #[inline(always)]
    fn clear(&mut self, cell: usize) {
        self.unobserved.clear_cells(1 << cell);
        self.observed.clear_cells(1 << cell);
        self.observers.clear(cell);
    }
}

impl Chunk {
    /// Records an access, or fails with an earlier one that it races with.
    #[inline(always)]
    pub fn record(
        &mut self,
        cell: usize,
        changes: bool,
        access: &CurrentAccess<'_>,
    ) -> Result<(), Epoch> {
        let is_plain = access.site.strength == Strength::Plain;
        match (changes, is_plain && access.site.writes) {
            (true, true) => self.plain_store(cell, access),
            (false, true) => self.silent_store(cell, access),
            (true, false) => self.strong_write(cell, access),
            // A strong write that changes nothing, like a failed compare-and-swap, is a read.
            (false, false) => self.read(cell, is_plain, access),
        }
    }

    #[inline(always)]
    fn read(
        &mut self,
        cell: usize,
        is_plain: bool,
        access: &CurrentAccess<'_>,
    ) -> Result<(), Epoch> {
        match &mut self.strong {
            Some(strong) if is_plain => strong.check(cell, access)?,
            Some(strong) if access.site.observes => strong.observe(cell, access),
            _ => {}
        }
        if let Err(write) = access.check(self.write.get(cell)) {
            self.check_unordered_read(cell, write, access)?;
        }
        self.reads.insert(cell, access);
        Ok(())
    }

    /// Judges a read that is not after the cell's `write`.
    #[inline(never)]
    fn check_unordered_read(
        &mut self,
        cell: usize,
        write: Epoch,
        access: &CurrentAccess<'_>,
    ) -> Result<(), Epoch> {
        if self.silent & (1 << cell) != 0 {
            return self
                .history
                .as_ref()
                .map_or(Ok(()), |history| history.previous_value.check(cell, access));
        }
        access.depends_on_lane.set(true);
        let is_justified = self
            .history
            .as_mut()
            .is_some_and(|history| history.same_value.any_happens_before(cell, access));
        if is_justified { Ok(()) } else { Err(write) }
    }

    /// A plain write of another value.
    #[inline(always)]
    fn plain_store(&mut self, cell: usize, access: &CurrentAccess<'_>) -> Result<(), Epoch> {
        let mut strong_writes = [None; 2];
        if let Some(strong) = &mut self.strong {
            strong.check(cell, access)?;
            strong_writes = strong.unobserved.get(cell);
            strong.clear(cell);
        }
        if self.write.get(cell).is_some() {
            self.retire_writes(cell, access)?;
        }
        if strong_writes[0].is_some() {
            self.history.get_or_insert_default().previous_value.set(cell, strong_writes);
        }
        self.reads.check(cell, access)?;
        self.reads.clear_cells(1 << cell);
        self.write.set(cell, access.epoch);
        self.silent &= !(1 << cell);
        self.overwritten &= !(1 << cell);
        Ok(())
    }

    /// Makes way for a plain write of another value than the cell's plain writes stored.
    fn retire_writes(&mut self, cell: usize, access: &CurrentAccess<'_>) -> Result<(), Epoch> {
        let (write, history) = (self.write.get(cell), self.history.get_or_insert_default());
        access.check(write)?;
        let latest = history.same_value.latest(cell);
        if latest.is_some() {
            history.same_value.check(cell, access)?;
            history.same_value.clear(cell);
        }
        history.previous_value.set(cell, [write, latest]);
        Ok(())
    }

    /// A plain write of the value that is there.
    #[inline(always)]
    fn silent_store(&mut self, cell: usize, access: &CurrentAccess<'_>) -> Result<(), Epoch> {
        let bit = 1 << cell;
        match self.write.get(cell) {
            None => {}
            Some(_) if self.overwritten & bit != 0 => self.retire_writes(cell, access)?,
            Some(write) => {
                if let Some(history) = &self.history {
                    history.previous_value.check(cell, access)?;
                }
                let (is_silent, is_after) = (self.silent & bit != 0, access.is_after(write));
                if !(is_silent && is_after) {
                    let can_justify_reads = !is_silent && !is_after;
                    self.history.get_or_insert_default().same_value.insert(
                        cell,
                        can_justify_reads,
                        access,
                    );
                    return Ok(());
                }
            }
        }
        self.write.set(cell, access.epoch);
        self.silent |= bit;
        self.overwritten &= !bit;
        Ok(())
    }

    /// An atomic or volatile write of another value.
    #[inline(always)]
    fn strong_write(&mut self, cell: usize, access: &CurrentAccess<'_>) -> Result<(), Epoch> {
        access.check(self.write.get(cell))?;
        match &self.history {
            // Each of a million atomics cannot go through the whole set.
            Some(history) if self.overwritten & (1 << cell) != 0 => {
                access.check(history.same_value.latest(cell))?
            }
            Some(history) => history.same_value.check(cell, access)?,
            None => {}
        }
        self.reads.check(cell, access)?;
        let strong = self.strong.get_or_insert_default();
        // This write then stands for those that it has seen. So the thread whose `atomicInc` shows
        // it to be the last may reset the counter with a plain write.
        if access.site.observes {
            strong.clear(cell);
        }
        strong.unobserved.insert(cell, access);
        self.overwritten |= 1 << cell;
        Ok(())
    }

    /// Gives `cell` the records of a cell of another chunk.
    pub fn copy_cell(&mut self, cell: usize, from: &Chunk, from_cell: usize) {
        self.silent |= ((from.silent >> from_cell) & 1) << cell;
        self.overwritten |= ((from.overwritten >> from_cell) & 1) << cell;
        self.write.copy_cell(cell, &from.write, from_cell);
        self.reads.set(cell, from.reads.get(from_cell));
        if let Some(from) = &from.history {
            let history = self.history.get_or_insert_default();
            history.same_value.copy_cell(cell, &from.same_value, from_cell);
            history.previous_value.set(cell, from.previous_value.get(from_cell));
        }
        if let Some(from) = &from.strong {
            let strong = self.strong.get_or_insert_default();
            strong.unobserved.set(cell, from.unobserved.get(from_cell));
            strong.observed.set(cell, from.observed.get(from_cell));
            strong.observers.copy_cell(cell, &from.observers, from_cell);
        }
    }
}
