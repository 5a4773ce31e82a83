//! A device's own value for each `static` kernel or module, found without a lock.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use crate::error::Result;
use crate::lock;

/// A `static`'s place in every device's table, which it gets on first use.
pub(super) struct Key(OnceLock<usize>);

impl Key {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    fn get(&self) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        *self.0.get_or_init(|| NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

type Shelf<T> = Box<[OnceLock<Box<T>>]>;

/// Shelf `n` holds the keys from `2^n` up to `2^(n + 1)`, so entries never move.
pub(super) struct Table<T> {
    shelves: [OnceLock<Shelf<T>>; usize::BITS as usize],
    making: Mutex<()>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { shelves: [const { OnceLock::new() }; _], making: Mutex::new(()) }
    }
}

impl<T> Table<T> {
    /// The value for `key`. `make` succeeds at most once for it, and a failure is not kept.
    #[inline]
    pub fn get_or_make(&self, key: &Key, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let key = key.get();
        let size = 1 << key.ilog2();
        let shelf = self.shelves[key.ilog2() as usize]
            .get_or_init(|| (0..size).map(|_| OnceLock::new()).collect());
        let slot = &shelf[key - size];
        match slot.get() {
            Some(value) => Ok(value),
            None => self.fill(slot, make),
        }
    }

    #[cold]
    fn fill<'t>(
        &self,
        slot: &'t OnceLock<Box<T>>,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<&'t T> {
        let _making = lock(&self.making);
        if let Some(value) = slot.get() {
            return Ok(value);
        }
        let value = Box::new(make()?);
        Ok(slot.get_or_init(|| value))
    }
}
