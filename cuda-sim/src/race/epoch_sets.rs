//! A set of accesses for each of 32 cells, for when many threads do the same to one place.
//!
//! The latest access is in a [`Plane`], which is all that most cells need. Earlier ones go to a log
//! that the cells share. A full log drops some, and keeps the range of their threads, so that it
//! never claims that a thread has no part in a set when it has.

use super::current_access::CurrentAccess;
use super::epoch::{Epoch, EpochLayout};
use super::epoch_array::EpochArray;
use crate::lanes::{Lanes, members};
use std::ops::RangeInclusive;

const MAX_ENTRIES: usize = 512;

#[derive(Default)]
pub(super) struct EpochSets {
    latest: EpochArray,
    /// The cells whose latest access must stay, even when one that comes after it is added.
    pinned: u32,
    /// The cells that have entries in the log.
    logged: u32,
    log: Vec<Entry>,
    dropped_threads: Option<Box<[Option<RangeInclusive<u64>>; 32]>>,
}

/// The accesses to one cell of some lanes of a warp, at one site and time.
#[derive(Clone, Copy)]
struct Entry {
    /// The record that lane 0 would have.
    base: Epoch,
    lanes: Lanes,
    cell: u8,
}

impl Entry {
    fn of(cell: usize, epoch: Epoch) -> Entry {
        Entry { base: epoch & !31, lanes: 1 << (epoch % 32), cell: cell as u8 }
    }

    fn is_of(&self, cell: usize) -> bool {
        usize::from(self.cell) == cell
    }

    /// Takes in the lanes of an entry that differs in nothing else.
    fn try_merge(&mut self, other: Entry) -> bool {
        let is_alike = (self.base, self.cell) == (other.base, other.cell);
        self.lanes |= if is_alike { other.lanes } else { 0 };
        is_alike
    }

    fn epochs(self) -> impl Iterator<Item = Epoch> {
        members(self.lanes).map(move |lane| self.base + lane as u64)
    }
}

/// Of one warp's entries in the order of time, keeps each lane in its first and its last, which say
/// all that those between them do.
fn keep_first_and_last(entries: &mut [Entry]) {
    let (mut earlier, mut last) = (0, [0; 32]);
    for (index, entry) in entries.iter().enumerate() {
        members(entry.lanes).for_each(|lane| last[lane] = index);
    }
    for (index, entry) in entries.iter_mut().enumerate() {
        let between = members(entry.lanes & earlier).filter(|&lane| last[lane] != index);
        earlier |= entry.lanes;
        entry.lanes &= !between.map(|lane| 1 << lane).sum::<Lanes>();
    }
}

impl EpochSets {
    #[inline(always)]
    pub fn latest(&self, cell: usize) -> Option<Epoch> {
        self.latest.get(cell)
    }

    fn entries(&self, cell: usize) -> impl Iterator<Item = Entry> {
        let log = if self.logged & (1 << cell) == 0 { &[] } else { &self.log[..] };
        log.iter().copied().filter(move |entry| entry.is_of(cell))
    }

    fn dropped_threads(&self, cell: usize) -> Option<&RangeInclusive<u64>> {
        self.dropped_threads.as_ref()?[cell].as_ref()
    }

    /// Adds the access. It takes the place of the latest one if it comes after that, which is all
    /// that [`check`](Self::check) needs. [`precedes`](Self::precedes) needs the first of such a
    /// chain too, so that stays if the caller `pins` it.
    pub fn insert(&mut self, cell: usize, pins: bool, access: &CurrentAccess<'_>) {
        let (bit, latest) = (1 << cell, self.latest.get(cell));
        let is_after_latest = latest.is_some_and(|latest| access.is_after(latest));
        if let Some(latest) = latest.filter(|_| !is_after_latest || self.pinned & bit != 0) {
            self.push(Entry::of(cell, latest), access.layout);
        }
        self.latest.set(cell, access.epoch);
        self.pinned = (self.pinned & !bit) | (u32::from(pins && !is_after_latest) << cell);
    }

    /// Adds the access for all the lanes of its warp.
    pub fn insert_warp(&mut self, cell: usize, access: &CurrentAccess<'_>) {
        self.push(Entry { lanes: Lanes::MAX, ..Entry::of(cell, access.epoch) }, access.layout);
    }

    fn push(&mut self, entry: Entry, layout: EpochLayout) {
        if self.log.last_mut().is_some_and(|last| last.try_merge(entry)) {
            return;
        }
        if self.log.len() >= MAX_ENTRIES {
            self.shrink(layout);
        }
        self.logged |= 1 << entry.cell;
        self.log.push(entry);
    }

    /// Halves the log. A cell with more than its share keeps its lowest and its highest threads.
    #[cold]
    fn shrink(&mut self, layout: EpochLayout) {
        let warp = |entry: &Entry| layout.thread(entry.base);
        self.log.sort_by_key(|entry| (entry.cell, warp(entry), entry.base));
        self.log.dedup_by(|entry, kept| kept.try_merge(*entry));
        let warps = self.log.chunk_by_mut(|a, b| (a.cell, warp(a)) == (b.cell, warp(b)));
        warps.filter(|entries| entries.len() > 2).for_each(keep_first_and_last);
        self.log.retain(|entry| entry.lanes != 0);
        let at_each_end = MAX_ENTRIES / 4 / self.logged.count_ones() as usize;
        for entries in self.log.chunk_by_mut(|a, b| a.cell == b.cell) {
            let middle = at_each_end..entries.len().saturating_sub(at_each_end);
            let Some(middle) = entries.get_mut(middle).filter(|middle| !middle.is_empty()) else {
                continue;
            };
            let (low, high) = (warp(&middle[0]), warp(&middle[middle.len() - 1]) + 31);
            let dropped =
                &mut self.dropped_threads.get_or_insert_default()[usize::from(middle[0].cell)];
            let before = dropped.take().unwrap_or(low..=high);
            *dropped = Some(low.min(*before.start())..=high.max(*before.end()));
            middle.iter_mut().for_each(|entry| entry.lanes = 0);
        }
        self.log.retain(|entry| entry.lanes != 0);
    }

    /// Fails with a member that the access races with.
    pub fn check(&self, cell: usize, access: &CurrentAccess<'_>) -> Result<(), Epoch> {
        access.check(self.latest.get(cell))?;
        self.entries(cell).flat_map(Entry::epochs).try_for_each(|epoch| access.check(Some(epoch)))
    }

    /// Whether any member happens before the access, or a dropped one may.
    pub fn any_happens_before(&mut self, cell: usize, access: &CurrentAccess<'_>) -> bool {
        if self.latest.get(cell).is_some_and(|latest| access.is_after(latest))
            || self
                .dropped_threads(cell)
                .is_some_and(|threads| access.happens_before.may_be_after(threads))
        {
            return true;
        }
        let own = Entry::of(cell, access.epoch);
        let is_own = |entry: &Entry| {
            access.layout.thread(entry.base ^ own.base) == 0 && entry.lanes & own.lanes != 0
        };
        let is_before = |entry: &Entry| {
            entry.is_of(cell)
                && (is_own(entry) || entry.epochs().any(|other| access.is_after(other)))
        };
        let Some(found) = self.log.iter().rposition(is_before) else {
            return false;
        };
        // The next lane most likely comes after the same entry.
        self.log[found..].rotate_left(1);
        true
    }

    #[inline(always)]
    pub fn clear(&mut self, cell: usize) {
        self.latest.clear_cells(1 << cell);
        if self.logged & (1 << cell) != 0 {
            self.clear_logged(cell);
        }
    }

    fn clear_logged(&mut self, cell: usize) {
        self.logged &= !(1 << cell);
        self.log.retain(|entry| !entry.is_of(cell));
        if let Some(dropped) = &mut self.dropped_threads {
            dropped[cell] = None;
        }
    }

    /// Gives `cell` the set of a cell of another chunk. The log may be too long until the next push.
    pub fn copy_cell(&mut self, cell: usize, from: &EpochSets, from_cell: usize) {
        self.latest.copy_cell(cell, &from.latest, from_cell);
        self.pinned |= ((from.pinned >> from_cell) & 1) << cell;
        self.logged |= ((from.logged >> from_cell) & 1) << cell;
        self.log.extend(from.entries(from_cell).map(|entry| Entry { cell: cell as u8, ..entry }));
        if let Some(threads) = from.dropped_threads(from_cell) {
            self.dropped_threads.get_or_insert_default()[cell] = Some(threads.clone());
        }
    }
}
