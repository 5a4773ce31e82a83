//! What a capture collects besides the commands: the memory and the launches of its graph.

use std::collections::HashMap;
use std::sync::Arc;

use super::allocation::{Allocation, MemoryUse};
use super::conflict::ConflictCheck;
use crate::error::LaunchSite;
use crate::order::Access;

/// What the work in a graph touches.
#[derive(Default)]
pub(super) struct Recording {
    pub uses: HashMap<Access, Option<Arc<Allocation>>>,
    pub sites: Vec<LaunchSite>,
    pub conflicts: ConflictCheck,
}

impl Recording {
    #[cold]
    pub fn add<'a>(&mut self, uses: impl IntoIterator<Item = MemoryUse<'a>>, sites: &[LaunchSite]) {
        self.conflicts.has_work = true;
        for MemoryUse { access, owner } in uses {
            self.uses.entry(access).or_insert_with(|| {
                self.conflicts.add(access);
                owner.cloned()
            });
        }
        for site in sites {
            if !self.sites.contains(site) {
                self.sites.push(*site);
            }
        }
    }
}
