//! Further names for types: typedefs, and enums that the compiler shows as plain integers.

use super::dwarf::{Dwarf, Entry};
use super::mangled;
use super::probe::Answer;
use crate::diagnostic::Place;
use crate::module::{Definition, Item, Shape};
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

/// The whole path of a typedef, unless it is a class's member, or the toolkit's and never spelt out.
pub(super) fn typedef_path(unit: &Unit, dwarf: &Dwarf, entry: &Entry) -> Option<String> {
    let name = mangled::name(&entry.name);
    let scope = match super::place_of(unit, dwarf, entry, &name) {
        Some(ref place @ Place::Text { file, ref range }) => {
            let (file, at) = (&unit.files[file], unit.files[file].tokens_in(range.clone()).start);
            (file.spelling(at) == name && file.outermost()[at])
                .then(|| unit.namespaces_around(place))?
        }
        _ => {
            let is_bare =
                |(file, at): (usize, usize)| unit.files[file].spelling(at.wrapping_sub(1)) != ":";
            unit.occurrences(&name).any(is_bare).then(Vec::new)?
        }
    };
    Some(scope.iter().chain([&name]).flat_map(|part| ["::", part]).collect())
}

/// Whether the source seems to declare an enum without enumerators.
pub(super) fn has_bare_enum(unit: &Unit) -> bool {
    unit.occurrences("enum").any(|(file, at)| {
        let (file, end) = (&unit.files[file], unit.files[file].statement(at).end);
        file.spelling(end - 1) == ";" || file.spelling(end) == "}"
    })
}

/// If `answer` about an integer shows it to be an enum of the user's, a definition that names it.
pub(super) fn bare_enum(unit: &Unit, answer: &Answer) -> Option<Definition> {
    let mut scope = answer.path.clone();
    let name = scope.pop()?;
    let (file, at) = unit.occurrences(&name).find(|&(file, at)| {
        matches!(unit.files[file].spelling(at.wrapping_sub(1)), "enum" | "class" | "struct")
    })?;
    let name = out_of_classes(unit, &mut scope, name);
    Some(Definition {
        item: Item { scope, name, place: unit.place(file, at), comment: String::new() },
        aliases: Vec::new(),
        size: answer.size,
        align: answer.align,
        holds_address: false,
        shape: Shape::Enum { repr: answer.repr(), values: Vec::new() },
    })
}
