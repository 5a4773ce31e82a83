//! A device's own value for each `static` kernel or module, found without a lock.

use std::sync::{Mutex, OnceLock};

use crate::code::TableKey;
use crate::error::Result;
use crate::lock::lock;

type Bucket<T> = Box<[OnceLock<Box<T>>]>;

/// Bucket `n` holds the keys from `2^n` up to `2^(n + 1)`, so entries never move.
pub(crate) struct Table<T> {
    buckets: [OnceLock<Bucket<T>>; usize::BITS as usize],
    initializing: Mutex<()>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { buckets: [const { OnceLock::new() }; _], initializing: Mutex::new(()) }
    }
}

impl<T> Table<T> {
    /// The value for `key`. `make` succeeds at most once for it, and a failure is not kept.
    #[inline]
    pub fn get_or_try_init(&self, key: &TableKey, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let key = key.get();
        let size = 1 << key.ilog2();
        let bucket = self.buckets[key.ilog2() as usize]
            .get_or_init(|| (0..size).map(|_| OnceLock::new()).collect());
        let slot = &bucket[key - size];
        match slot.get() {
            Some(value) => Ok(value),
            None => self.fill(slot, make),
        }
    }

    /// The value for the key with this number, if there is one.
    pub fn get(&self, key: usize) -> Option<&T> {
        let bucket = key.checked_ilog2()?;
        self.buckets[bucket as usize].get()?[key - (1 << bucket)].get().map(|value| &**value)
    }

    #[cold]
    fn fill<'t>(
        &self,
        slot: &'t OnceLock<Box<T>>,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<&'t T> {
        let _initializing = lock(&self.initializing);
        if let Some(value) = slot.get() {
            return Ok(value);
        }
        let value = Box::new(make()?);
        Ok(slot.get_or_init(|| value))
    }
}
