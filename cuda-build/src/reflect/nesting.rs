//! Refuses types that nest too deeply for rustc.

use std::collections::HashMap;

use gimli::constants as dw;

use super::dwarf::{Dwarf, Id};
use super::layout;

/// rustc's own limit is 128, and the runtime's wrappers take a few of those levels.
pub(super) const MAX_LEVELS: usize = 120;

/// A cache of each type's nesting depth, in which a struct and an array dimension each count as one
/// level.
#[derive(Default)]
pub(super) struct Nesting(HashMap<Id, usize>);

impl Nesting {
    pub(super) fn allows(&mut self, dwarf: &Dwarf, id: Id) -> bool {
        self.levels(dwarf, id, MAX_LEVELS).is_some()
    }

    /// The nesting depth of the type `id`, or `None` if it exceeds `limit`.
    fn levels(&mut self, dwarf: &Dwarf, id: Id, limit: usize) -> Option<usize> {
        let id = dwarf.underlying(id);
        if let Some(&known) = self.0.get(&id) {
            return (known <= limit).then_some(known);
        }
        let (own, inner) = match dwarf[id].tag() {
            dw::DW_TAG_array_type => (dwarf.dimensions(id).len(), vec![dwarf[id].ty]),
            _ if layout::is_aggregate(&dwarf[id]) => {
                (1, layout::members(dwarf, id).iter().map(|(_, member)| member.ty).collect())
            }
            _ => return Some(0),
        };
        let limit = limit.checked_sub(own)?;
        let deepest = inner
            .into_iter()
            .try_fold(0, |most, it| Some(most.max(self.levels(dwarf, it, limit)?)))?;
        self.0.insert(id, own + deepest);
        Some(own + deepest)
    }
}
