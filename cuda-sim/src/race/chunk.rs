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

use super::pair::Pair;
use super::plane::Plane;
use super::set::AccessSets;
use super::{Observer, Record};
use crate::program::Strength;

#[derive(Default)]
pub(super) struct Chunk {
    /// The plain write that gave a cell its value, unless the cell is `quiet`.
    write: Plane,
    /// The cells whose `write` stored the value that was there already.
    quiet: u32,
    /// The cells that a strong write has changed since their `write`.
    outdated: u32,
    /// The reads since the last plain write that changed the cell.
    reads: Pair,
    rewrites: Option<Box<Rewrites>>,
    strong: Option<Box<StrongWrites>>,
}

/// For cells with more than one plain write.
#[derive(Default)]
struct Rewrites {
    /// The plain writes of the same value since the cell's `write`.
    repeats: AccessSets,
    /// Writes of the value before.
    replaced: Pair,
}

/// The atomic and volatile writes since the last plain write that changed a cell.
#[derive(Default)]
struct StrongWrites {
    unseen: Pair,
    /// Those whose effect the `observers` have read.
    seen: Pair,
    observers: AccessSets,
}

impl StrongWrites {
    /// Fails with a strong write that a plain access races with.
    #[inline(always)]
    fn check(&mut self, cell: usize, by: &Observer<'_>) -> Result<(), Record> {
        self.unseen.check(cell, by)?;
        match self.seen.check(cell, by) {
            Err(_) if self.observers.precedes(cell, by) => Ok(()),
            outcome => outcome,
        }
    }

    /// Notes a strong read that changes nothing. As with an acquire, it counts for the whole warp.
    fn observe(&mut self, cell: usize, by: &Observer<'_>) {
        if !self.unseen.precedes(cell, by) {
            let unseen = self.unseen.get(cell);
            self.forget(cell);
            self.seen.set(cell, unseen);
        }
        if !self.seen.precedes(cell, by) {
            self.observers.add_warp(cell, by);
        }
    }

    #[inline(always)]
    fn forget(&mut self, cell: usize) {
        self.unseen.forget(1 << cell);
        self.seen.forget(1 << cell);
        self.observers.forget(cell);
    }
}

impl Chunk {
    /// Records an access, or fails with an earlier one that it races with.
    #[inline(always)]
    pub fn touch(&mut self, cell: usize, changes: bool, by: &Observer<'_>) -> Result<(), Record> {
        let is_plain = by.site.strength == Strength::Plain;
        match (changes, is_plain && by.site.writes) {
            (true, true) => self.change(cell, by),
            (false, true) => self.repeat(cell, by),
            (true, false) => self.change_strongly(cell, by),
            // A strong write that changes nothing, like a failed compare-and-swap, is a read.
            (false, false) => self.read(cell, is_plain, by),
        }
    }

    #[inline(always)]
    fn read(&mut self, cell: usize, is_plain: bool, by: &Observer<'_>) -> Result<(), Record> {
        match &mut self.strong {
            Some(strong) if is_plain => strong.check(cell, by)?,
            Some(strong) if by.site.observes => strong.observe(cell, by),
            _ => {}
        }
        if let Err(write) = by.check(self.write.get(cell)) {
            self.check_unordered_read(cell, write, by)?;
        }
        self.reads.remember(cell, by);
        Ok(())
    }

    /// Judges a read that is not after the cell's `write`.
    #[inline(never)]
    fn check_unordered_read(
        &mut self,
        cell: usize,
        write: Record,
        by: &Observer<'_>,
    ) -> Result<(), Record> {
        if self.quiet & (1 << cell) != 0 {
            return self.rewrites.as_ref().map_or(Ok(()), |all| all.replaced.check(cell, by));
        }
        by.depends_on_lane.set(true);
        let is_found = self.rewrites.as_mut().is_some_and(|all| all.repeats.precedes(cell, by));
        if is_found { Ok(()) } else { Err(write) }
    }

    /// A plain write of another value.
    #[inline(always)]
    fn change(&mut self, cell: usize, by: &Observer<'_>) -> Result<(), Record> {
        let mut strong_writes = [None; 2];
        if let Some(strong) = &mut self.strong {
            strong.check(cell, by)?;
            strong_writes = strong.unseen.get(cell);
            strong.forget(cell);
        }
        if self.write.get(cell).is_some() {
            self.retire_writes(cell, by)?;
        }
        if strong_writes[0].is_some() {
            self.rewrites.get_or_insert_default().replaced.set(cell, strong_writes);
        }
        self.reads.check(cell, by)?;
        self.reads.forget(1 << cell);
        self.write.set(cell, by.record);
        self.quiet &= !(1 << cell);
        self.outdated &= !(1 << cell);
        Ok(())
    }

    /// Makes way for a plain write of another value than the cell's plain writes stored.
    fn retire_writes(&mut self, cell: usize, by: &Observer<'_>) -> Result<(), Record> {
        let (write, rewrites) = (self.write.get(cell), self.rewrites.get_or_insert_default());
        by.check(write)?;
        let latest = rewrites.repeats.latest(cell);
        if latest.is_some() {
            rewrites.repeats.check(cell, by)?;
            rewrites.repeats.forget(cell);
        }
        rewrites.replaced.set(cell, [write, latest]);
        Ok(())
    }

    /// A plain write of the value that is there.
    #[inline(always)]
    fn repeat(&mut self, cell: usize, by: &Observer<'_>) -> Result<(), Record> {
        let bit = 1 << cell;
        match self.write.get(cell) {
            None => {}
            Some(_) if self.outdated & bit != 0 => self.retire_writes(cell, by)?,
            Some(write) => {
                if let Some(rewrites) = &self.rewrites {
                    rewrites.replaced.check(cell, by)?;
                }
                let (is_quiet, is_after) = (self.quiet & bit != 0, by.is_after(write));
                if !(is_quiet && is_after) {
                    let excuses_reads = !is_quiet && !is_after;
                    self.rewrites.get_or_insert_default().repeats.add(cell, excuses_reads, by);
                    return Ok(());
                }
            }
        }
        self.write.set(cell, by.record);
        self.quiet |= bit;
        self.outdated &= !bit;
        Ok(())
    }

    /// An atomic or volatile write of another value.
    #[inline(always)]
    fn change_strongly(&mut self, cell: usize, by: &Observer<'_>) -> Result<(), Record> {
        by.check(self.write.get(cell))?;
        match &self.rewrites {
            // Each of a million atomics cannot go through the whole set.
            Some(all) if self.outdated & (1 << cell) != 0 => by.check(all.repeats.latest(cell))?,
            Some(all) => all.repeats.check(cell, by)?,
            None => {}
        }
        self.reads.check(cell, by)?;
        let strong = self.strong.get_or_insert_default();
        // This write then stands for those that it has seen. So the thread whose `atomicInc` shows
        // it to be the last may reset the counter with a plain write.
        if by.site.observes {
            strong.forget(cell);
        }
        strong.unseen.remember(cell, by);
        self.outdated |= 1 << cell;
        Ok(())
    }

    /// Gives `cell` the records of a cell of another chunk.
    pub fn inherit(&mut self, cell: usize, from: &Chunk, from_cell: usize) {
        self.quiet |= ((from.quiet >> from_cell) & 1) << cell;
        self.outdated |= ((from.outdated >> from_cell) & 1) << cell;
        self.write.inherit(cell, &from.write, from_cell);
        self.reads.set(cell, from.reads.get(from_cell));
        if let Some(from) = &from.rewrites {
            let rewrites = self.rewrites.get_or_insert_default();
            rewrites.repeats.inherit(cell, &from.repeats, from_cell);
            rewrites.replaced.set(cell, from.replaced.get(from_cell));
        }
        if let Some(from) = &from.strong {
            let strong = self.strong.get_or_insert_default();
            strong.unseen.set(cell, from.unseen.get(from_cell));
            strong.seen.set(cell, from.seen.get(from_cell));
            strong.observers.inherit(cell, &from.observers, from_cell);
        }
    }
}
