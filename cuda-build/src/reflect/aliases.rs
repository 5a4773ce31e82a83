//! Further names for types: typedefs, and enums that the compiler shows as plain integers.

use cuda_ptx::__private::demangle;

use super::dwarf::{Dwarf, Entry};
use super::probe::Answer;
use crate::diagnostic::Place;
use crate::module::{Alias, Definition, Item, Shape};
use crate::source::Unit;

fn is_class(unit: &Unit, name: &str) -> bool {
    unit.occurrences(name).any(|(file, at)| {
        matches!(unit.files[file].spelling(at.wrapping_sub(1)), "struct" | "class" | "union")
    })
}

/// A class is no module, so what it holds is named after it. Moves the classes at the end of `scope`
/// into `name`.
pub(super) fn out_of_classes(unit: &Unit, scope: &mut Vec<String>, mut name: String) -> String {
    while let Some(outer) = scope.pop_if(|outer| is_class(unit, outer)) {
        name = format!("{outer}_{name}");
    }
    name
}

/// A typedef with its namespaces. `None` for a class's member, and for a typedef of the toolkit that
/// the source never spells out.
pub(super) fn scoped_typedef(unit: &Unit, dwarf: &Dwarf, entry: &Entry) -> Option<Alias> {
    let name = demangle::name(&entry.name);
    let scope = match super::place_of(unit, dwarf, entry, &name) {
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

/// The definition of what DWARF shows as an integer, if the probe found it to be the user's enum.
pub(super) fn empty_enum(unit: &Unit, answer: &Answer) -> Option<Definition> {
    let mut scope = answer.path.clone();
    let name = scope.pop()?;
    let (file, at) = unit.occurrences(&name).find(|&(file, at)| {
        matches!(unit.files[file].spelling(at.wrapping_sub(1)), "enum" | "class" | "struct")
    })?;
    let name = out_of_classes(unit, &mut scope, name);
    Some(Definition {
        item: Item::new(scope, name, unit.place(file, at)),
        id: Some(answer.id.clone()),
        aliases: Vec::new(),
        size: answer.size,
        align: answer.align,
        holds_address: false,
        shape: Shape::EmptyEnum(answer.repr()?),
    })
}
