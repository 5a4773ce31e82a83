//! Sees to it that `cargo package` takes the prepared kernels.
//!
//! Cargo leaves out a folder whose name starts with a dot unless git tracks the package, and any
//! folder that an `include` list does not name.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cuda_build::__private::{FOLDER, prepared_files};
use toml_edit::{Array, DocumentMut, value};

use crate::package::{Package, cargo};

/// Those of `files` that the package's archive would lack. None, if it can have no archive.
pub(crate) fn left_out(package: &Package, files: &[PathBuf]) -> Vec<PathBuf> {
    if package.publish.as_ref().is_some_and(Vec::is_empty) {
        return Vec::new();
    }
    let mut command = cargo();
    command.args([
        "package",
        "--list",
        "--allow-dirty",
        "--package",
        &package.name,
        "--manifest-path",
    ]);
    let listing = command.arg(&package.manifest_path).output().ok();
    let Some(listing) = listing.filter(|it| it.status.success()) else { return Vec::new() };
    let listing = String::from_utf8_lossy(&listing.stdout);
    let listed: BTreeSet<PathBuf> = listing
        .lines()
        .filter_map(|line| package.folder().join(line).canonicalize().ok())
        .collect();
    files
        .iter()
        .filter(|it| it.canonicalize().is_ok_and(|it| !listed.contains(&it)))
        .cloned()
        .collect()
}

/// Amends the manifest if that gets the folder in, and warns of whatever else would be missing.
pub(crate) fn include(package: &Package, inputs: &[PathBuf]) -> Result<()> {
    let prepared = prepared_files(package.folder());
    let missing = left_out(package, &[inputs, &prepared].concat());
    for input in missing.iter().filter(|it| inputs.contains(it)) {
        eprintln!(
            "warning: `cargo package` leaves out {}, without which the prepared kernels are not used",
            input.display()
        );
    }
    if missing.iter().all(|it| inputs.contains(it)) {
        return Ok(());
    }
    let path = &package.manifest_path;
    let write = |text: &str| {
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
    };
    let before = fs::read_to_string(path)?;
    if let Some((after, change)) = amended(&before) {
        write(&after)?;
        if left_out(package, &prepared).is_empty() {
            eprintln!("  added {change} in Cargo.toml, so that `cargo package` takes the folder");
            return Ok(());
        }
        write(&before)?;
    }
    eprintln!(
        "warning: `cargo package` leaves out {FOLDER}\n\
         help: take it out of .gitignore, or add it to the `include` list that the package inherits"
    );
    Ok(())
}

/// The new manifest, and the change in words.
fn amended(manifest: &str) -> Option<(String, String)> {
    let mut document: DocumentMut = manifest.parse().ok()?;
    let package = document.get_mut("package")?.as_table_mut()?;
    let (key, pattern) = if package.contains_key("include") {
        ("include", format!("/{FOLDER}"))
    } else {
        ("exclude", format!("!/{FOLDER}"))
    };
    package.entry(key).or_insert(value(Array::new())).as_array_mut()?.push(&pattern);
    let mut text = document.to_string();
    if manifest.contains("\r\n") {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Some((text, format!("\"{pattern}\" to `{key}`")))
}

#[cfg(test)]
mod tests {
    use super::amended;

    #[test]
    fn one_entry_is_added_and_the_rest_stays() {
        let after =
            |lines: &str| amended(&format!("[package] # mine\n{lines}\n[lib]\n")).map(|it| it.0);
        let expect = |lines: &str| Some(format!("[package] # mine\n{lines}\n[lib]\n"));
        assert_eq!(after("a = 1"), expect("a = 1\nexclude = [\"!/.cuda-kernels\"]"));
        assert_eq!(after("include = [\"src\"]"), expect("include = [\"src\", \"/.cuda-kernels\"]"));
        assert_eq!(after("include.workspace = true"), None);
    }
}
