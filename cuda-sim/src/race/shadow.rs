//! What has happened to each place in one allocation or shared variable.
//!
//! Three things keep this small. Pages appear when first touched. A page's cells are as wide as its
//! narrowest access. And a [`Plane`] compresses the records of neighbouring cells.

use super::plane::Plane;
use super::{Knowledge, Order, Packing, Record, Viewpoint};
use crate::program::{Scope, Site, Strength};
use std::collections::HashMap;

const PAGE_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct Shadow {
    pages: Vec<Option<Box<Page>>>,
    /// What strong writes have published, by offset, and by first thread if only to one block.
    published: HashMap<(usize, Option<u64>), Knowledge>,
}

struct Page {
    /// A cell has `1 << shift` bytes.
    shift: u32,
    chunks: Vec<Chunk>,
}

/// 32 cells. Each remembers its last plain write, and since then two reads and two strong writes.
#[derive(Default)]
struct Chunk {
    write: Plane,
    /// The cells whose last plain write stored the value that was there already.
    quiet: u32,
    reads: Pair,
    strong_writes: Option<Box<Pair>>,
}

/// Up to two accesses for each cell, of a kind that may overlap in time.
#[derive(Default)]
struct Pair([Plane; 2]);

/// The access being made.
pub(crate) struct Observer<'a> {
    pub order: Viewpoint<'a>,
    pub packing: Packing,
    pub sites: &'a [Site],
    pub site: Site,
    pub record: Record,
}

impl Observer<'_> {
    #[inline(always)]
    fn is_after(&self, earlier: Record) -> bool {
        let packing = self.packing;
        self.order.is_after(
            packing.thread(self.record),
            packing.thread(earlier),
            packing.time(earlier),
        )
    }

    /// Fails with the earlier access if it races with this one, given that one of them writes.
    #[inline(always)]
    fn check(&self, earlier: Option<Record>) -> Result<(), Record> {
        match earlier {
            Some(earlier) if !self.is_after(earlier) => self.check_unordered(earlier),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn check_unordered(&self, earlier: Record) -> Result<(), Record> {
        let strengths = [self.site.strength, self.sites[self.packing.site(earlier)].strength];
        // Older code has a warp's lanes talk through `volatile`, and not always on both sides.
        let is_in_step =
            self.distance(earlier, self.record) == 1 && strengths.contains(&Strength::Volatile);
        if is_in_step || !strengths.contains(&Strength::Plain) { Ok(()) } else { Err(earlier) }
    }

    /// 1 within a warp, and more for threads that are further apart.
    #[inline(always)]
    fn distance(&self, a: Record, b: Record) -> u32 {
        ((self.packing.thread(a ^ b) >> 4) | 1).ilog2() + 1
    }
}

impl Pair {
    #[inline(always)]
    fn check(&self, cell: usize, by: &Observer<'_>) -> Result<(), Record> {
        by.check(self.0[0].get(cell))?;
        by.check(self.0[1].get(cell))
    }

    #[inline(always)]
    fn forget(&mut self, cells: u32) {
        self.0[0].forget(cells);
        self.0[1].forget(cells);
    }

    /// The access replaces one that it comes after, since whatever races with that races with it
    /// too. Failing that, the two that are furthest apart stay.
    #[inline(always)]
    fn remember(&mut self, cell: usize, by: &Observer<'_>) {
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
}

impl Chunk {
    #[inline(always)]
    fn touch(&mut self, cell: usize, changes: bool, by: &Observer<'_>) -> Result<(), Record> {
        let (bit, write) = (1 << cell, self.write.get(cell));
        let is_plain = by.site.strength == Strength::Plain;
        let is_plain_write = is_plain && by.site.writes;
        if let Some(strong_writes) = &mut self.strong_writes {
            if is_plain && (changes || !is_plain_write) {
                strong_writes.check(cell, by)?;
            }
            // A thread that has seen the effect of the strong writes so far is after them. So the
            // one whose `atomicInc` shows it to be the last may reset the counter with a plain write.
            if by.site.observes || (is_plain && changes) {
                strong_writes.forget(bit);
            }
        }
        if changes {
            by.check(write)?;
            self.reads.check(cell, by)?;
        }
        match (changes, is_plain_write) {
            (true, true) => {
                self.reads.forget(bit);
                self.write.set(cell, by.record);
                self.quiet &= !bit;
            }
            // Storing the same value can upset only a write of another value.
            (false, true) => {
                if write != Some(by.record) {
                    self.write.set(cell, by.record);
                    self.quiet |= bit;
                }
            }
            (true, false) => self.strong_writes.get_or_insert_default().remember(cell, by),
            // A strong write that changes nothing, like a failed compare-and-swap, is a read.
            (false, false) => {
                by.check(if self.quiet & bit == 0 { write } else { None })?;
                self.reads.remember(cell, by);
            }
        }
        Ok(())
    }

    /// Gives `cell` the records of a cell of another chunk.
    fn inherit(&mut self, cell: usize, from: &Chunk, from_cell: usize) {
        let copy = |to: &mut [Plane], from: &[Plane]| {
            for (to, from) in to.iter_mut().zip(from) {
                from.get(from_cell).into_iter().for_each(|record| to.set(cell, record));
            }
        };
        self.quiet |= ((from.quiet >> from_cell) & 1) << cell;
        copy(std::slice::from_mut(&mut self.write), std::slice::from_ref(&from.write));
        copy(&mut self.reads.0, &from.reads.0);
        if let Some(strong_writes) = &from.strong_writes {
            copy(&mut self.strong_writes.get_or_insert_default().0, &strong_writes.0);
        }
    }
}

impl Page {
    fn new(shift: u32) -> Page {
        let chunks = std::iter::repeat_with(Chunk::default).take((PAGE_BYTES >> shift) / 32);
        Page { shift, chunks: chunks.collect() }
    }

    /// The same records in narrower cells.
    #[cold]
    fn refined(&self, shift: u32) -> Page {
        let mut page = Page::new(shift);
        for cell in 0..PAGE_BYTES >> shift {
            let wide = cell >> (self.shift - shift);
            page.chunks[cell / 32].inherit(cell % 32, &self.chunks[wide / 32], wide % 32);
        }
        page
    }
}

impl Shadow {
    /// Records an aligned access of up to 16 bytes, with a bit in `changed` for each byte that it
    /// changes. Fails with an earlier access that it races with.
    #[inline(always)]
    pub fn touch(
        &mut self,
        offset: usize,
        len: usize,
        changed: u32,
        by: &Observer<'_>,
    ) -> Result<(), Record> {
        let (index, shift) = (offset / PAGE_BYTES, len.trailing_zeros());
        if index >= self.pages.len() {
            self.pages.resize_with(index + 1, || None);
        }
        let page = self.pages[index].get_or_insert_with(|| Box::new(Page::new(shift)));
        if page.shift > shift {
            **page = page.refined(shift);
        }
        let (first, cell_bytes) =
            ((offset % PAGE_BYTES) >> page.shift, u32::MAX >> (32 - (1 << page.shift)));
        for part in 0..len >> page.shift {
            let (cell, changes) =
                (first + part, (changed >> (part << page.shift)) & cell_bytes != 0);
            page.chunks[cell / 32].touch(cell % 32, changes, by)?;
        }
        Ok(())
    }

    /// Passes knowledge through a strong access: to the warp if it `reads`, from it if it `writes`.
    pub fn exchange(
        &mut self,
        offset: usize,
        order: &mut Order,
        warp: usize,
        reads: bool,
        writes: bool,
    ) {
        for (scope, block) in [(Scope::Device, None), (Scope::Block, Some(order.thread(0, 0)))] {
            for released in order.released(warp, scope) {
                if writes && !released.is_empty() {
                    self.published.entry((offset, block)).or_default().learn(released);
                }
            }
            // After publishing, so that the lanes of one atomic hear from each other.
            if reads && let Some(published) = self.published.get(&(offset, block)) {
                order.acquire(warp, published);
            }
        }
    }

    pub fn clear(&mut self) {
        self.published.clear();
        for page in self.pages.iter_mut().flatten() {
            page.chunks.fill_with(Chunk::default);
        }
    }
}
