//! Reports a Rust macro, such as `include_str!`, that is written in place of the source. rustc does
//! not expand a macro inside the arguments of another.

use std::path::{Component, Path, PathBuf};

use proc_macro2::TokenTree;

use super::report::Report;
use super::tokens::{flatten, is_punct, string_value};

/// If `source` is a macro call, returns the error and, for the `include` macros, the file that the
/// call names.
pub(super) fn refuse_macro_call(
    source: &[TokenTree],
    rust_file: Option<&Path>,
) -> Option<(Report, Option<String>)> {
    let is_path = |it: &&TokenTree| matches!(it, TokenTree::Ident(_)) || is_punct(it, ':');
    let last = source.iter().take_while(is_path).count().checked_sub(1)?;
    let [TokenTree::Ident(name), bang, TokenTree::Group(arguments), ..] = &source[last..] else {
        return None;
    };
    if !is_punct(bang, '!') {
        return None;
    }
    let file = flatten(arguments.stream()).first().and_then(string_value);
    let file = file
        .filter(|_| name.to_string().starts_with("include"))
        .map(|it| relative_to_manifest(&it, rust_file));
    let help = match &file {
        Some(file) => format!("write `#![file({file:?})]`, whose path starts at Cargo.toml"),
        None => "write the source as tokens or as one string literal, or name a file with `#![file(\"...\")]`".to_owned(),
    };
    let text = format!("`{name}!` is not expanded inside `cuda_kernel!`\nhelp: {help}");
    Some((Report::new(name.span(), text), file))
}

/// Converts a `path` that is relative to the folder of `rust_file` into one that is relative to the
/// crate's Cargo.toml.
fn relative_to_manifest(path: &str, rust_file: Option<&Path>) -> String {
    let folder = rust_file.and_then(Path::parent).unwrap_or(Path::new(""));
    let manifest = folder.ancestors().find(|it| it.join("Cargo.toml").is_file());
    let mut short =
        PathBuf::from(manifest.and_then(|it| folder.strip_prefix(it).ok()).unwrap_or(folder));
    for part in Path::new(path).components().filter(|it| *it != Component::CurDir) {
        if !(part == Component::ParentDir && short.file_name().is_some() && short.pop()) {
            short.push(part);
        }
    }
    short.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
