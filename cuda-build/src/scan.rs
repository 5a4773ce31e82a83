//! Finds the `cuda_kernel!` calls in a crate's files, without expanding any macro.

use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use walkdir::{DirEntry, WalkDir};

use crate::call::{Call, is_punct};
use crate::source::{File, Origin};

/// Folders whose code the crate's own build does not compile.
const OTHER_TARGETS: [&str; 4] = ["target", "tests", "examples", "benches"];

/// The Rust files of the library and the programs of the package in `manifest`.
pub fn rust_files(manifest: &Path) -> Vec<PathBuf> {
    rust_files_outside(manifest, &OTHER_TARGETS)
}

/// The Rust files of the crate that holds `call`. Each test and each example is a crate of its own, so
/// only the call's own file counts there.
pub(crate) fn paths_around(call: &Call, manifest: &Path) -> Vec<PathBuf> {
    let paths = rust_files(manifest);
    call.rust_file().filter(|it| !paths.contains(it)).map_or(paths, |own| vec![own])
}

/// The code in those files. The lexer for C++ finds Rust's words too, and never rejects a file.
pub(crate) fn files_around(call: &Call, manifest: &Path) -> Vec<File> {
    let read =
        |path| Some(File::new(String::new(), std::fs::read_to_string(path).ok()?, Origin::Inline));
    paths_around(call, manifest).into_iter().filter_map(read).collect()
}

/// The Rust files of the package in `manifest`, other than those in its `skipped` folders.
pub(crate) fn rust_files_outside(manifest: &Path, skipped: &[&str]) -> Vec<PathBuf> {
    // Hidden folders, other packages and build folders hold none of this package's code.
    let is_foreign = |folder: &DirEntry| {
        let name = folder.file_name().to_string_lossy();
        name.starts_with('.')
            || (folder.depth() == 1 && skipped.contains(&&*name))
            || ["Cargo.toml", "CACHEDIR.TAG"].iter().any(|mark| folder.path().join(mark).exists())
    };
    let mut files: Vec<PathBuf> = WalkDir::new(manifest)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| !(entry.file_type().is_dir() && is_foreign(entry)))
        .filter_map(|entry| Some(entry.ok()?.into_path()))
        .filter(|path| path.extension().is_some_and(|it| it == "rs") && path.is_file())
        .collect();
    files.sort();
    files
}

/// The tokens of a Rust file that has any of the `words`. Other files are not worth parsing.
pub(crate) fn tokens(file: &Path, words: &[impl AsRef<str>]) -> TokenStream {
    let text = std::fs::read_to_string(file).ok();
    let text = text.filter(|text| words.iter().any(|it| text.contains(it.as_ref())));
    // rustc drops a byte order mark and reads CRLF as LF, also inside literals.
    let text = text.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    text.and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// The calls in a file, other than those inside a `macro_rules!`, whose text is not complete yet.
pub fn calls(file: &Path) -> Vec<Call> {
    let mut pending = vec![tokens(file, &["cuda_kernel"])];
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_files_of_the_package_itself_are_found() {
        // The name of a temporary folder starts with a dot, which must not hide the package.
        let package = tempfile::tempdir().unwrap();
        let own = ["build.rs", "src/a/tests/mod.rs", "src/lib.rs"];
        let others = "Cargo.toml src/a.cu tests/a.rs .git/a.rs inner/Cargo.toml inner/a.rs \
                      out/CACHEDIR.TAG out/a.rs";
        for name in own.into_iter().chain(others.split(' ')) {
            let path = package.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        assert_eq!(rust_files(package.path()), own.map(|name| package.path().join(name)));
    }
}
