//! The index under which each device keeps its loaded copy of a `static` kernel or module.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A `static`'s index in every device's `Table`. It is assigned on first use, and is never 0.
pub(crate) struct TableKey(OnceLock<usize>);

impl TableKey {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub fn get(&self) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        *self.0.get_or_init(|| NEXT.fetch_add(1, Ordering::Relaxed))
    }
}
