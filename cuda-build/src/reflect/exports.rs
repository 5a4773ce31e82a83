//! Turns the compiler's answers about the `export` option into [`Export`]s.

use gimli::constants as dw;

use super::builtin;
use super::debug_info::DebugInfo;
use super::dwarf::{Dwarf, Id};
use super::types::{Converter, is_unnamed};
use crate::diagnostic::{Diagnostic, Place, Setting};
use crate::module::{Export, Item, Scalar, Type};
use crate::source::Unit;

/// One export for each of the option's `entries`.
pub(super) fn read(
    unit: &Unit,
    entries: &[String],
    debug_info: &DebugInfo,
    converter: &mut Converter<'_>,
) -> Result<Vec<Export>, Diagnostic> {
    let export = |(index, spelling): (usize, &String)| {
        let error = |why: &str| {
            let message = format!("`{spelling}` cannot be exported, because it is {why}");
            Diagnostic::new(Setting::Export(index), message)
                .help("export numbers, enums, structs and arrays of them")
        };
        let item = item(unit, spelling);
        let (id, is_constant) = debug_info
            .answers
            .export(index, spelling)
            .ok_or_else(|| error("missing from the debug information"))?;
        let ty = match integer_of_unnamed_enum(&debug_info.dwarf, id).filter(|_| is_constant) {
            Some(integer) => Type::Scalar(integer),
            None => converter.convert(id, &item.name).map_err(error)?,
        };
        let ty = declared_integer(unit, &item.place, &ty).unwrap_or(ty);
        let bytes = debug_info.answers.values.get(&index).filter(|_| !converter.holds_address(id));
        let value = is_constant.then(|| bytes.cloned().ok_or_else(|| error("or holds an address")));
        Ok(Export { item, spelling: spelling.clone(), ty, value: value.transpose()? })
    };
    entries.iter().enumerate().map(export).collect()
}

/// Only namespaces become modules. So `Traits::SIZE` is `Traits_SIZE`, as a nested type would be.
fn item(unit: &Unit, spelling: &str) -> Item {
    let is_type = |name: &mut String| {
        unit.occurrences(name).any(|(file, at)| {
            let before = unit.files[file].spelling(at.wrapping_sub(1));
            matches!(before, "struct" | "class" | "union" | "enum" | "using")
        })
    };
    let (path, arguments) = spelling.split_at(spelling.find('<').unwrap_or(spelling.len()));
    let mut scope: Vec<String> = path.split("::").map(|it| it.trim().to_owned()).collect();
    let own = scope.pop().unwrap_or_default();
    let place =
        unit.occurrences(&own).next().map_or(Place::Call, |(file, at)| unit.place(file, at));
    let mut name = own + arguments;
    while let Some(outer) = scope.pop_if(is_type) {
        name = format!("{outer}_{name}");
    }
    Item::new(scope, name, place)
}

/// `usize` for `constexpr size_t N`, and so on: `decltype` drops the typedef of an integer `ty`.
fn declared_integer(unit: &Unit, place: &Place, ty: &Type) -> Option<Type> {
    let Place::Text { file, range } = place else { return None };
    let file = &unit.files[*file];
    let mut before = (0..file.tokens_in(range.clone()).start).rev().map(|at| file.spelling(at));
    let declared = builtin::typedef(before.find(|it| !it.starts_with("const"))?, 8)?;
    Some(declared).filter(|it| it.canonical() == ty.canonical())
}

/// For `enum { SIZE = 4 }`, the integer that C++ makes of its enumerators in arithmetic.
fn integer_of_unnamed_enum(dwarf: &Dwarf, id: Id) -> Option<Scalar> {
    let id = dwarf.underlying(id);
    let entry = &dwarf[id];
    let values = || dwarf.children(id, dw::DW_TAG_enumerator).map(|it| it.value);
    let fits = values().all(|it| i128::from(it) < 1 << (entry.size.clamp(1, 8) * 8 - 1));
    let integer = Scalar::integer(fits, entry.size);
    integer.filter(|_| entry.tag() == dw::DW_TAG_enumeration_type && is_unnamed(entry))
}
