//! Finds the type names that DWARF does not fully describe: typedefs, whose namespaces it omits,
//! and enums without enumerators, which it shows as plain integers.

use cuda_ptx::__private::demangle;

use super::declaration::place_of;
use super::dwarf::{Dwarf, Entry};
use super::probe::TypeInfo;
use crate::diagnostic::Place;
use crate::module::{Alias, Definition, Item, Shape};
use crate::source::Unit;

fn is_class(unit: &Unit, name: &str) -> bool {
    unit.occurrences(name).any(|(file, at)| {
        matches!(unit.files[file].spelling(at.wrapping_sub(1)), "struct" | "class" | "union")
    })
}

/// Moves the classes at the end of `scope` into `name`, so that `Outer::Inner` becomes
/// `Outer_Inner`. Only namespaces become Rust modules.
pub(super) fn prefix_with_classes(
    unit: &Unit,
    scope: &mut Vec<String>,
    mut name: String,
) -> String {
    while let Some(outer) = scope.pop_if(|outer| is_class(unit, outer)) {
        name = format!("{outer}_{name}");
    }
    name
}

/// The alias for a typedef, with its namespaces. `None` for a member of a class, and for a typedef
/// of the toolkit that the source never names without a qualifier.
pub(super) fn scoped_typedef(unit: &Unit, dwarf: &Dwarf, entry: &Entry) -> Option<Alias> {
    let name = demangle::name(&entry.name);
    let scope = match place_of(unit, dwarf, entry, &name) {
        Some(ref place @ Place::Text { file, ref range }) => {
            let (file, at) = (&unit.files[file], unit.files[file].tokens_in(range.clone()).start);
            (file.spelling(at) == name && file.at_namespace_scope()[at])
                .then(|| unit.namespaces_around(place))?
        }
        _ => {
            let is_bare =
                |(file, at): (usize, usize)| unit.files[file].spelling(at.wrapping_sub(1)) != ":";
            unit.occurrences(&name).any(is_bare).then(Vec::new)?
        }
    };
    Some(Alias::Scoped { scope, name })
}

/// Whether the source seems to declare an enum without enumerators.
pub(super) fn has_empty_enum(unit: &Unit) -> bool {
    unit.occurrences("enum").any(|(file, at)| {
        let (file, end) = (&unit.files[file], unit.files[file].statement(at).end);
        file.spelling(end - 1) == ";" || file.spelling(end) == "}"
    })
}

/// The definition of an enum without enumerators, if a probed integer turned out to be one that the
/// user declared.
pub(super) fn empty_enum(unit: &Unit, info: &TypeInfo) -> Option<Definition> {
    let mut scope = info.path.clone();
    let name = scope.pop()?;
    let (file, at) = unit.occurrences(&name).find(|&(file, at)| {
        matches!(unit.files[file].spelling(at.wrapping_sub(1)), "enum" | "class" | "struct")
    })?;
    let name = prefix_with_classes(unit, &mut scope, name);
    Some(Definition {
        item: Item::new(scope, name, unit.place(file, at)),
        id: Some(info.id.clone()),
        aliases: Vec::new(),
        size: info.size,
        align: info.align,
        holds_address: false,
        shape: Shape::EmptyEnum(info.repr()?),
    })
}
