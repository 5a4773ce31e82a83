//! Finds where in the user's files a DWARF entry is declared.

use cuda_ptx::__private::{TOOLKIT_PREFIX, demangle};

use super::dwarf::{Dwarf, Entry};
use crate::diagnostic::Place;
use crate::module::Item;
use crate::source::Unit;

/// Where `entry` is declared, if that is in one of the user's files.
pub(super) fn place_of(unit: &Unit, dwarf: &Dwarf, entry: &Entry, name: &str) -> Option<Place> {
    let label = dwarf.files.get(&entry.file).filter(|label| !label.starts_with(TOOLKIT_PREFIX))?;
    unit.place_on_line(label, entry.line, name)
}

/// The name, namespaces and place of a function or a variable. `None` if it belongs to the toolkit.
pub(super) fn item_of(unit: &Unit, dwarf: &Dwarf, entry: &Entry) -> Option<Item> {
    let mut scope = demangle::path(&entry.symbol);
    let name = scope.pop().filter(|name| !name.is_empty())?;
    // After a `#line` directive that the user wrote, DWARF names a file that is neither in the unit
    // nor in the toolkit.
    let in_toolkit =
        dwarf.files.get(&entry.file).is_none_or(|label| label.starts_with(TOOLKIT_PREFIX));
    let place = place_of(unit, dwarf, entry, &name).or((!in_toolkit).then_some(Place::Call))?;
    if name == entry.symbol {
        scope = unit.namespaces_around(&place);
    }
    Some(Item::new(scope, name, place))
}
