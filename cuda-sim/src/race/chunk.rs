//! The access history of 32 adjacent shadow cells, and the rules that check a new access against
//! it.
//!
//! The basic rules are FastTrack's: a read must happen after the cell's last write, and a write
//! must happen after the last write and the reads since then. Two extensions accept common GPU
//! idioms.
//!
//! # Silent stores
//!
//! A silent store writes the value that is already there. Threads may store one value with no order
//! between them, so a value can have many writers:
//!
//! - A write of a different value must happen after all of them.
//! - A read must happen after any one of them, unless the cell has held the value since the launch
//!   began.
//! - A silent store must happen after the writers of the previous value. In another schedule it
//!   could otherwise come first, and be overwritten.
//!
//! # Observed strong writes
//!
//! A plain access normally races with an unordered strong write. But a warp that has read the
//! write's effect with a strong read is known to come after the write, even without a fence, and so
//! is whatever happens after that warp's read.

use super::current_access::CurrentAccess;
use super::epoch::Epoch;
use super::epoch_array::EpochArray;
use super::epoch_pairs::EpochPairs;
use super::epoch_sets::EpochSets;
use crate::program::Strength;

/// The history of 32 cells. The `u32` fields have a bit for each cell. The boxed parts are
/// allocated on first use, which most chunks never see.
#[derive(Default)]
pub(super) struct Chunk {
    /// The plain store that gave each cell its value, or a silent one if the cell is in `silent`.
    write: EpochArray,
    /// The cells whose `write` was a silent store: no plain store gave them their value.
    silent: u32,
    /// The cells that a strong write has changed since their `write`.
    overwritten: u32,
    /// The reads since the last plain store that changed the cell.
    reads: EpochPairs,
    history: Option<Box<WriteHistory>>,
    strong: Option<Box<StrongWrites>>,
}

/// The extra history of cells that have had more than one write.
#[derive(Default)]
struct WriteHistory {
    /// The silent stores since the cell's `write`.
    same_value: EpochSets,
    /// Up to two writers of the value that the cell held before.
    previous_value: EpochPairs,
}

/// The strong writes since the last plain store that changed a cell.
#[derive(Default)]
struct StrongWrites {
    /// The writes that no other thread has observed yet.
    unobserved: EpochPairs,
    /// The writes whose effect the `observers` have read.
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

    /// Records a strong read whose result is used. Like an acquire, it counts for the whole warp.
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
    /// Records an access to a cell, or fails with an earlier access that it races with. `changes`
    /// says whether the access gave the cell a different value.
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
            Some(strong) if access.site.result_is_used => strong.observe(cell, access),
            _ => {}
        }
        if let Err(write) = access.check(self.write.get(cell)) {
            self.check_unordered_read(cell, write, access)?;
        }
        self.reads.insert(cell, access);
        Ok(())
    }

    /// Checks a read that does not happen after the cell's `write`. If that write was silent, only
    /// the previous value's writers matter. Otherwise the read needs some other store of the same
    /// value to happen before it.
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

    /// A plain store of a different value.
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

    /// Checks that the access happens after all the plain stores of the old value, and keeps the
    /// first and the latest of them as `previous_value`.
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

    /// A plain store of the value that is already there.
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

    /// An atomic or volatile write of a different value.
    #[inline(always)]
    fn strong_write(&mut self, cell: usize, access: &CurrentAccess<'_>) -> Result<(), Epoch> {
        access.check(self.write.get(cell))?;
        match &self.history {
            // The first strong write checked the whole set. Doing so again for each of a million
            // atomics would be too slow.
            Some(history) if self.overwritten & (1 << cell) != 0 => {
                access.check(history.same_value.latest(cell))?
            }
            Some(history) => history.same_value.check(cell, access)?,
            None => {}
        }
        self.reads.check(cell, access)?;
        let strong = self.strong.get_or_insert_default();
        // An atomic whose result is used has observed the earlier strong writes, so it replaces
        // them. The thread whose `atomicInc` shows that it is the last may then reset the counter
        // with a plain store.
        if access.site.result_is_used {
            strong.clear(cell);
        }
        strong.unobserved.insert(cell, access);
        self.overwritten |= 1 << cell;
        Ok(())
    }

    /// Copies the history of a cell of another chunk into an empty cell.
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
