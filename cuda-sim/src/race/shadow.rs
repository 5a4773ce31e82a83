//! What has happened to each place in one allocation or shared variable.
//!
//! Three things keep this small. Pages appear when first touched. A page's cells are as wide as its
//! narrowest access. And where neighbouring threads touch neighbouring cells, the records of 32
//! cells are stored as one.

use super::{Knowledge, Order, Packing, Record, Viewpoint};
use crate::program::{Scope, Site, Strength};
use std::collections::HashMap;
use std::ops::Range;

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
    planes: [Plane; 5],
    /// The cells whose last plain write stored the value that was there already.
    quiet: u32,
}

const WRITE: usize = 0;
const READS: Range<usize> = 1..3;
const STRONG_WRITES: Range<usize> = 3..5;

/// At most one record for each of 32 cells.
#[derive(Default)]
struct Plane {
    present: u32,
    /// Cell `i` holds `base + i`, unless the records are spelled out.
    base: Record,
    spelled: Option<Box<[Record; 32]>>,
}

impl Plane {
    #[inline(always)]
    fn get(&self, cell: usize) -> Option<Record> {
        (self.present & (1 << cell) != 0).then(|| match &self.spelled {
            Some(records) => records[cell % 32],
            None => self.base.wrapping_add(cell as u64),
        })
    }

    #[inline(always)]
    fn set(&mut self, cell: usize, record: Record) {
        let (base, own) = (record.wrapping_sub(cell as u64), self.base);
        match &mut self.spelled {
            Some(records) => records[cell % 32] = record,
            None if base == own || self.present & !(1 << cell) == 0 => self.base = base,
            None => {
                let record_of = |other| {
                    if other == cell {
                        record
                    } else {
                        own.wrapping_add(other as u64)
                    }
                };
                self.spelled = Some(Box::new(std::array::from_fn(record_of)));
            }
        }
        self.present |= 1 << cell;
    }
}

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
        let strengths = [
            self.site.strength,
            self.sites[self.packing.site(earlier)].strength,
        ];
        // Older code has a warp's lanes talk through `volatile`, and not always on both sides.
        let is_in_step =
            self.distance(earlier, self.record) == 1 && strengths.contains(&Strength::Volatile);
        if is_in_step || !strengths.contains(&Strength::Plain) {
            Ok(())
        } else {
            Err(earlier)
        }
    }

    /// 1 within a warp, and more for threads that are further apart.
    #[inline(always)]
    fn distance(&self, a: Record, b: Record) -> u32 {
        ((self.packing.thread(a ^ b) >> 4) | 1).ilog2() + 1
    }
}

impl Chunk {
    #[inline(always)]
    fn check_all(
        &self,
        planes: Range<usize>,
        cell: usize,
        by: &Observer<'_>,
    ) -> Result<(), Record> {
        for plane in &self.planes[planes] {
            by.check(plane.get(cell))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn forget(&mut self, planes: Range<usize>, cell: usize) {
        for plane in &mut self.planes[planes] {
            plane.present &= !(1 << cell);
        }
    }

    /// Keeps the access in one of two planes. It replaces one that it comes after, since whatever
    /// races with that races with it too. Failing that, the two furthest apart stay.
    #[inline(always)]
    fn remember(&mut self, planes: Range<usize>, cell: usize, by: &Observer<'_>) {
        let unordered = |plane: usize| {
            self.planes[plane]
                .get(cell)
                .filter(|&kept| !by.is_after(kept))
        };
        let plane = match unordered(planes.start) {
            None => planes.start,
            Some(first) => match unordered(planes.start + 1) {
                Some(second) if by.distance(first, second) >= by.distance(first, by.record) => {
                    return;
                }
                _ => planes.start + 1,
            },
        };
        self.planes[plane].set(cell, by.record);
    }

    #[inline(always)]
    fn touch(&mut self, cell: usize, changes: bool, by: &Observer<'_>) -> Result<(), Record> {
        let (is_plain, write) = (
            by.site.strength == Strength::Plain,
            self.planes[WRITE].get(cell),
        );
        // A thread that has seen the effect of the strong writes so far is after them. So the one
        // whose `atomicInc` shows it to be the last may reset the counter with a plain write.
        if by.site.observes {
            self.forget(STRONG_WRITES, cell);
        }
        match (changes, is_plain && by.site.writes) {
            (true, true) => {
                self.check_all(WRITE..STRONG_WRITES.end, cell, by)?;
                self.forget(WRITE..STRONG_WRITES.end, cell);
                self.planes[WRITE].set(cell, by.record);
                self.quiet &= !(1 << cell);
            }
            // Storing the same value can upset only a write of another value.
            (false, true) => {
                if write != Some(by.record) {
                    self.planes[WRITE].set(cell, by.record);
                    self.quiet |= 1 << cell;
                }
            }
            (true, false) => {
                self.check_all(WRITE..READS.end, cell, by)?;
                self.remember(STRONG_WRITES, cell, by);
            }
            // A strong write that changes nothing, like a failed compare-and-swap, is a read.
            (false, false) => {
                by.check(write.filter(|_| self.quiet & (1 << cell) == 0))?;
                if is_plain {
                    self.check_all(STRONG_WRITES, cell, by)?;
                }
                self.remember(READS, cell, by);
            }
        }
        Ok(())
    }
}

impl Page {
    fn new(shift: u32) -> Page {
        let chunks = std::iter::repeat_with(Chunk::default).take((PAGE_BYTES >> shift) / 32);
        Page {
            shift,
            chunks: chunks.collect(),
        }
    }

    /// The same records in narrower cells.
    #[cold]
    fn refined(&self, shift: u32) -> Page {
        let mut page = Page::new(shift);
        for cell in 0..PAGE_BYTES >> shift {
            let wide = cell >> (self.shift - shift);
            let (from, to) = (&self.chunks[wide / 32], &mut page.chunks[cell / 32]);
            to.quiet |= ((from.quiet >> (wide % 32)) & 1) << (cell % 32);
            for (from, to) in from.planes.iter().zip(&mut to.planes) {
                if let Some(record) = from.get(wide % 32) {
                    to.set(cell % 32, record);
                }
            }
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
        let (first, cell_bytes) = (
            (offset % PAGE_BYTES) >> page.shift,
            u32::MAX >> (32 - (1 << page.shift)),
        );
        for part in 0..len >> page.shift {
            let (cell, changes) = (
                first + part,
                (changed >> (part << page.shift)) & cell_bytes != 0,
            );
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
        for (scope, block) in [
            (Scope::Device, None),
            (Scope::Block, Some(order.thread(0, 0))),
        ] {
            if reads && let Some(published) = self.published.get(&(offset, block)) {
                order.acquire(warp, published);
            }
            for released in order.released(warp, scope) {
                if writes && !released.is_empty() {
                    self.published
                        .entry((offset, block))
                        .or_default()
                        .learn(released);
                }
            }
        }
    }

    pub fn clear(&mut self) {
        self.published.clear();
        for chunk in self
            .pages
            .iter_mut()
            .flatten()
            .flat_map(|page| &mut page.chunks)
        {
            chunk.planes.iter_mut().for_each(|plane| plane.present = 0);
        }
    }
}
