//! At most one record for each of 32 cells, in as little memory as they allow.

use super::Record;

#[derive(Default)]
pub(super) struct Plane {
    present: u32,
    /// While neighbouring threads touch neighbouring cells, cell `i` holds `base + i`.
    base: Record,
    spelled: Option<Box<Spelled>>,
}

/// The halves of each record. The upper ones hold the time, and so are often all those of the base.
struct Spelled {
    lower: [u32; 32],
    upper: Option<Box<[u32; 32]>>,
}

fn upper(record: Record) -> u32 {
    (record >> 32) as u32
}

impl Spelled {
    #[inline(always)]
    fn set(&mut self, cell: usize, record: Record, base: Record) {
        self.lower[cell % 32] = record as u32;
        if self.upper.is_some() || upper(record) != upper(base) {
            self.upper.get_or_insert_with(|| Box::new([upper(base); 32]))[cell % 32] =
                upper(record);
        }
    }
}

impl Plane {
    #[inline(always)]
    pub fn get(&self, cell: usize) -> Option<Record> {
        if self.present & (1 << cell) == 0 {
            return None;
        }
        let Some(spelled) = &self.spelled else {
            return Some(self.base.wrapping_add(cell as u64));
        };
        let upper = spelled.upper.as_ref().map_or(upper(self.base), |halves| halves[cell % 32]);
        Some((u64::from(upper) << 32) | u64::from(spelled.lower[cell % 32]))
    }

    #[inline(always)]
    pub fn set(&mut self, cell: usize, record: Record) {
        let base = record.wrapping_sub(cell as u64);
        match &mut self.spelled {
            Some(spelled) => spelled.set(cell, record, self.base),
            None if base == self.base || self.present & !(1 << cell) == 0 => self.base = base,
            None => self.spell_out(cell, record),
        }
        self.present |= 1 << cell;
    }

    #[inline(never)]
    fn spell_out(&mut self, cell: usize, record: Record) {
        let mut spelled = Box::new(Spelled { lower: [0; 32], upper: None });
        for other in crate::lanes::members(self.present) {
            spelled.set(other, self.base.wrapping_add(other as u64), record);
        }
        spelled.set(cell, record, record);
        (self.base, self.spelled) = (record, Some(spelled));
    }

    /// Gives `cell` the record of a cell of another plane, if that has one.
    pub fn inherit(&mut self, cell: usize, from: &Plane, from_cell: usize) {
        if let Some(record) = from.get(from_cell) {
            self.set(cell, record);
        }
    }

    /// Forgets the cells whose bits are set.
    #[inline(always)]
    pub fn forget(&mut self, cells: u32) {
        self.present &= !cells;
        if self.present == 0 && self.spelled.is_some() {
            self.spelled = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_survive_each_change_of_form() {
        let (mut plane, mut model) = (Plane::default(), [None; 32]);
        let in_line = (4..20).map(|cell| (cell, (1 << 32) - 10 + cell as u64));
        for (cell, record) in in_line.chain([(0, 5), (7, 1 << 32), (31, u64::MAX), (31, 0)]) {
            plane.set(cell, record);
            model[cell] = Some(record);
            assert_eq!(std::array::from_fn(|cell| plane.get(cell)), model);
        }
        plane.forget(!(1 << 7));
        assert_eq!([plane.get(0), plane.get(7)], [None, Some(1 << 32)]);
    }
}
