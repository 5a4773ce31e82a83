//! Which host addresses belong to a `Pinned`. The device copies such memory without staging.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::backend::HostBlock;
use crate::lock::lock;

/// Maps the start of each block to its end.
#[derive(Default)]
pub(crate) struct PinnedRanges(Mutex<BTreeMap<usize, usize>>);

impl PinnedRanges {
    pub fn insert(&self, block: HostBlock) {
        lock(&self.0).insert(block.start.addr(), block.start.addr() + block.bytes);
    }

    pub fn remove(&self, block: HostBlock) {
        lock(&self.0).remove(&block.start.addr());
    }

    pub fn contains(&self, start: *const u8, bytes: usize) -> bool {
        lock(&self.0)
            .range(..=start.addr())
            .next_back()
            .is_some_and(|(_, &end)| start.addr() + bytes <= end)
    }
}
