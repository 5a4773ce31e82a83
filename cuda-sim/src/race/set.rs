//! A set of accesses for each of 32 cells, for when many threads do the same to one place.
//!
//! The latest access is in a [`Plane`], which is all that most cells need. Earlier ones go to a
//! list. A full list drops some, and keeps the range of their threads, so that it never claims
//! that a thread has no part in it when it has.

use super::plane::Plane;
use super::{Observer, Record};
use crate::lanes::{Lanes, members};
use std::ops::RangeInclusive;

/// The entries that the lists of 32 cells share.
const MAX_ENTRIES: usize = 512;

#[derive(Default)]
pub(super) struct AccessSets {
    latest: Plane,
    /// The cells whose latest access must stay, even when one that comes after it is added.
    pinned: u32,
    /// The cells that have a list.
    listed: u32,
    lists: Option<Box<[List; 32]>>,
}

#[derive(Clone, Default)]
struct List {
    entries: Vec<Entry>,
    dropped_threads: Option<RangeInclusive<u64>>,
}

/// The accesses of some lanes of a warp, at one site and time.
#[derive(Clone, Copy)]
struct Entry {
    /// The record that lane 0 would have.
    base: Record,
    lanes: Lanes,
}

impl Entry {
    fn of(record: Record) -> Entry {
        Entry { base: record & !31, lanes: 1 << (record % 32) }
    }

    fn records(self) -> impl Iterator<Item = Record> {
        members(self.lanes).map(move |lane| self.base + lane as u64)
    }
}

impl List {
    fn push(&mut self, entry: Entry, limit: usize, by: &Observer<'_>) {
        if let Some(last) = self.entries.last_mut().filter(|last| last.base == entry.base) {
            last.lanes |= entry.lanes;
            return;
        }
        match self.entries.len() {
            0 => self.entries.reserve_exact(1),
            len if len >= limit => self.shrink(limit / 2, by),
            _ => {}
        }
        self.entries.push(entry);
    }

    /// Keeps each thread's first and last access, which say all that those between them do. If
    /// that leaves too many, the lowest and the highest threads stay.
    #[cold]
    fn shrink(&mut self, len: usize, by: &Observer<'_>) {
        let warp = |entry: &Entry| by.packing.thread(entry.base);
        self.entries.sort_by_key(|entry| (warp(entry), by.packing.time(entry.base)));
        for entries in self.entries.chunk_by_mut(|a, b| warp(a) == warp(b)) {
            // The lanes of earlier entries, and for each lane the place of its last one.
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
        self.entries.retain(|entry| entry.lanes != 0);
        if self.entries.len() > len {
            let middle = len / 2..self.entries.len() - len / 2;
            let (low, high) = (&self.entries[middle.start], &self.entries[middle.end - 1]);
            let (low, high) = (warp(low), warp(high) + 31);
            self.dropped_threads = Some(match &self.dropped_threads {
                Some(threads) => low.min(*threads.start())..=high.max(*threads.end()),
                None => low..=high,
            });
            self.entries.drain(middle);
        }
    }
}

impl AccessSets {
    #[inline(always)]
    pub fn latest(&self, cell: usize) -> Option<Record> {
        self.latest.get(cell)
    }

    fn list(&self, cell: usize) -> Option<&List> {
        self.lists.as_ref().filter(|_| self.listed & (1 << cell) != 0).map(|lists| &lists[cell])
    }

    /// Adds the access. It takes the place of the latest one if it comes after that, which is all
    /// that [`check`](Self::check) needs. [`precedes`](Self::precedes) needs the first of such a
    /// chain too, so that stays if the caller `pins` it.
    pub fn add(&mut self, cell: usize, pins: bool, by: &Observer<'_>) {
        let (bit, latest) = (1 << cell, self.latest.get(cell));
        let is_chained = latest.is_some_and(|latest| by.is_after(latest));
        if let Some(latest) = latest.filter(|_| !is_chained || self.pinned & bit != 0) {
            self.push(cell, Entry::of(latest), by);
        }
        self.latest.set(cell, by.record);
        self.pinned = (self.pinned & !bit) | (u32::from(pins && !is_chained) << cell);
    }

    /// Adds the access for all the lanes of its warp.
    pub fn add_warp(&mut self, cell: usize, by: &Observer<'_>) {
        self.push(cell, Entry { lanes: Lanes::MAX, ..Entry::of(by.record) }, by);
    }

    fn push(&mut self, cell: usize, entry: Entry, by: &Observer<'_>) {
        self.listed |= 1 << cell;
        let limit = MAX_ENTRIES / self.listed.count_ones() as usize;
        self.lists.get_or_insert_default()[cell].push(entry, limit, by);
    }

    /// Fails with a member that the access races with.
    pub fn check(&self, cell: usize, by: &Observer<'_>) -> Result<(), Record> {
        by.check(self.latest.get(cell))?;
        let entries = self.list(cell).into_iter().flat_map(|list| &list.entries);
        entries.flat_map(|entry| entry.records()).try_for_each(|record| by.check(Some(record)))
    }

    /// Whether any member happens before the access, or a dropped one may.
    pub fn precedes(&mut self, cell: usize, by: &Observer<'_>) -> bool {
        if self.latest.get(cell).is_some_and(|latest| by.is_after(latest)) {
            return true;
        }
        let Some(List { entries, dropped_threads }) = self.lists.as_mut().map(|all| &mut all[cell])
        else {
            return false;
        };
        if dropped_threads.as_ref().is_some_and(|threads| by.order.may_be_after(threads)) {
            return true;
        }
        let own = Entry::of(by.record);
        let is_own = |entry: &Entry| {
            by.packing.thread(entry.base ^ own.base) == 0 && entry.lanes & own.lanes != 0
        };
        let is_before = |entry: &Entry| entry.records().any(|record| by.is_after(record));
        let Some(found) = entries.iter().rposition(|entry| is_own(entry) || is_before(entry))
        else {
            return false;
        };
        // The next lane most likely comes after the same entry.
        entries[found..].rotate_left(1);
        true
    }

    #[inline(always)]
    pub fn forget(&mut self, cell: usize) {
        let bit = 1 << cell;
        self.latest.forget(bit);
        if let Some(lists) = self.lists.as_mut().filter(|_| self.listed & bit != 0) {
            lists[cell].entries.clear();
            lists[cell].dropped_threads = None;
            self.listed &= !bit;
        }
    }

    /// Gives `cell` the set of a cell of another chunk.
    pub fn inherit(&mut self, cell: usize, from: &AccessSets, from_cell: usize) {
        self.latest.inherit(cell, &from.latest, from_cell);
        self.pinned |= ((from.pinned >> from_cell) & 1) << cell;
        if let Some(list) = from.list(from_cell) {
            self.listed |= 1 << cell;
            self.lists.get_or_insert_default()[cell] = list.clone();
        }
    }
}
