//! Explains a name that is a constant only on the other side: in Rust, or in CUDA.

use std::path::Path;

use super::rules::cuda_type;
use crate::call::Call;
use crate::diagnostic::{Diagnostic, Setting};
use crate::scan;
use crate::source::Unit;

/// What to say about `name`, if it is a constant of the Rust crate around `call`.
fn in_rust(call: &Call, manifest: &Path, name: &str) -> Option<[String; 2]> {
    let files = scan::files_around(call, manifest);
    let [ty, equals, value, end] = files.iter().find_map(|file| {
        let declares = |&at: &usize| {
            matches!(file.spelling(at.wrapping_sub(1)), "const" | "static")
                && file.spelling(at + 1) == ":"
                && file.spelling(at + 2) != ":"
        };
        let at = file.occurrences(name).find(declares)?;
        Some([2, 3, 4, 5].map(|step| file.spelling(at + step)))
    })?;
    let value = value.replace('_', "");
    let is_plain = (equals, end) == ("=", ";")
        && value.parse::<f64>().is_ok()
        && value.starts_with(char::is_numeric);
    let definition = match cuda_type(ty).filter(|_| is_plain) {
        Some(ty) => format!("`constexpr {ty} {name} = {value};`"),
        None => "a `constexpr`".to_owned(),
    };
    Some([
        format!(
            "note: `{name}` is a Rust constant, and the call is compiled before Rust's constants have values"
        ),
        format!(
            "help: move it into the CUDA source as {definition}, and give it to Rust with `#![export({name})]`"
        ),
    ])
}

/// Rewrites the advice of `error`, if it is about a name that only Rust defines.
pub fn explain_rust_constant(call: &Call, manifest: &Path, error: &mut Diagnostic) {
    let Some(name) = &error.undefined else { return };
    let Some(lines) = in_rust(call, manifest, name) else { return };
    // The compiler blames the use of a macro, and not its definition.
    let mentions =
        |value: &str| value.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == name);
    if let Some(index) = call.request.defines.iter().position(|it| mentions(&it.1)) {
        error.place = Setting::Define(index).into();
    }
    error.details = lines.into();
}

/// The advice for a condition that uses `path`, if that is a constant which the call does not export.
pub fn unexported_constant(
    call: &Call,
    unit: &Unit,
    manifest: &Path,
    path: &str,
) -> Option<String> {
    let name = path.rsplit("::").next()?;
    let declares = |(file, at): (usize, usize)| {
        let file = &unit.files[file];
        let starts_with = |words: &[&str]| {
            (file.declaration(at).start..at).any(|it| words.contains(&file.spelling(it)))
        };
        file.spelling(at.wrapping_sub(1)) == "define"
            || file.spelling(file.declaration(at).start) == "enum"
            || file.spelling(at + 1) == "="
                && starts_with(&["constexpr", "const"])
                && !starts_with(&["__global__"])
    };
    if call.request.defines.iter().any(|it| it.0 == name) || unit.occurrences(name).any(declares) {
        return Some(format!(
            "help: a condition sees only exported constants, so add `#![export({path})]`"
        ));
    }
    in_rust(call, manifest, name).map(|it| it.join("\n"))
}
