//! Makes sure that `cargo package` includes the prepared kernels.
//!
//! Cargo leaves out a folder whose name starts with a dot unless git tracks the package, and any
//! folder that an `include` list does not name.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cuda_build::__private::{FOLDER, prepared_files};
use tempfile::NamedTempFile;
use toml_edit::{Array, DocumentMut, value};

use crate::package::{Package, cargo};

/// Those of `files` that the package's archive would lack. Empty with `publish = false`.
pub(crate) fn left_out(package: &Package, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if package.publish.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Vec::new());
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
    let listing = command.arg(&package.manifest_path).output().context("cannot run Cargo")?;
    ensure!(
        listing.status.success(),
        "cannot tell whether `cargo package` takes {FOLDER}, because it fails:\n{}\n\
         help: mend that, or set `publish = false` if the crate is never packaged",
        String::from_utf8_lossy(&listing.stderr).trim()
    );
    let listing = String::from_utf8_lossy(&listing.stdout);
    let listed: BTreeSet<PathBuf> = listing
        .lines()
        .filter_map(|line| package.folder().join(line).canonicalize().ok())
        .collect();
    let is_missing = |file: &&PathBuf| file.canonicalize().is_ok_and(|it| !listed.contains(&it));
    Ok(files.iter().filter(is_missing).cloned().collect())
}

/// Amends the manifest if that gets `.cuda-kernels` into the archive. Warns if the folder, or one
/// of the kernels' `inputs`, would still be missing.
pub(crate) fn include(package: &Package, inputs: &[PathBuf]) -> Result<()> {
    let prepared = prepared_files(package.folder());
    // A failure is only a warning: the kernels are stored by now, and work without packaging.
    let missing = left_out(package, &[inputs, &prepared].concat()).unwrap_or_else(|error| {
        eprintln!("warning: {error:#}");
        Vec::new()
    });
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
        replace(path, text).with_context(|| format!("cannot write {}", path.display()))
    };
    let before = fs::read_to_string(path)?;
    if let Some((after, change)) = amended(&before) {
        write(&after)?;
        if left_out(package, &prepared).is_ok_and(|it| it.is_empty()) {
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

/// Changes a file in one step, so that a full disk or a kill leaves it whole. A link stays a link.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    let mut new = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}

/// The manifest with `.cuda-kernels` added to the package, and a description of the change.
fn amended(manifest: &str) -> Option<(String, String)> {
    let mut document: DocumentMut = manifest.parse().ok()?;
    let package = document.get_mut("package")?.as_table_mut()?;
    // To Cargo an empty list is no list, and an entry in it would drop every other file.
    let include = package.get("include").filter(|it| !it.as_array().is_some_and(Array::is_empty));
    let (key, pattern) = if include.is_some() {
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
        assert_eq!(after("include = []"), expect("include = []\nexclude = [\"!/.cuda-kernels\"]"));
        assert_eq!(after("include.workspace = true"), None);
    }
}
