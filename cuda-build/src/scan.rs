//! Finds the `cuda_kernel!` calls in a crate's files, without expanding any macro.

use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

use crate::call::{Call, is_punct};

/// Folders whose code the crate's own build does not compile.
const OTHER_TARGETS: [&str; 4] = ["target", "tests", "examples", "benches"];

/// The Rust files of the library and the programs of the package in `manifest`.
pub fn rust_files(manifest: &Path) -> Vec<PathBuf> {
    rust_files_outside(manifest, &OTHER_TARGETS)
}

/// The Rust files of the package in `manifest`, other than those in its `skipped` folders.
pub(crate) fn rust_files_outside(manifest: &Path, skipped: &[&str]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = vec![manifest.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let foreign = name.starts_with('.')
                    || (folder == manifest && skipped.contains(&&*name))
                    || ["Cargo.toml", "CACHEDIR.TAG"].iter().any(|mark| path.join(mark).exists());
                folders.extend((!foreign).then_some(path));
            } else if path.extension().is_some_and(|it| it == "rs") && path.is_file() {
                files.push(path);
            }
        }
    }
    files.sort();
    files
}

/// The calls in a file, other than those that wait for a `macro_rules!` to fill them in.
pub fn calls(file: &Path) -> Vec<Call> {
    let text = std::fs::read_to_string(file).ok().filter(|text| text.contains("cuda_kernel"));
    // rustc drops a byte order mark and reads CRLF as LF, also inside literals.
    let text = text.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    let mut pending: Vec<TokenStream> =
        text.and_then(|text| text.parse().ok()).into_iter().collect();
    let mut calls = Vec::new();
    while let Some(stream) = pending.pop() {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            match &tokens[..index] {
                [.., TokenTree::Ident(name), bang]
                    if name == "cuda_kernel" && is_punct(bang, '!') =>
                {
                    calls.push(Call::parse(group.stream(), Some(file)));
                }
                [.., TokenTree::Ident(rules), _, _] if rules == "macro_rules" => {}
                _ => pending.push(group.stream()),
            }
        }
    }
    calls
}
