//! The checkout as it would be published: the archives of `cargo package`, and the tool from them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::scratch::{Expect, cargo};

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
pub const WORK: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/user");
pub const CRATES: [&str; 8] = [
    "cargo-cuda",
    "cuda-algorithms",
    "cuda-build",
    "cuda-check",
    "cuda-macros",
    "cuda-ptx",
    "cuda-runtime",
    "cuda-sim",
];

/// Holds each archive unpacked, and a Cargo configuration that puts them in place of the registry's.
pub static ARCHIVES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(WORK).join("archives");
    let packages = CRATES.map(|name| format!("--package={name}"));
    cargo(CHECKOUT)
        .args(["package", "--no-verify", "--allow-dirty", "--exclude-lockfile"])
        .args(packages)
        .prints(&[]);
    let mut patches = String::from("[patch.crates-io]\n");
    for name in CRATES {
        let archive = archive(name, env!("CARGO_PKG_VERSION"));
        let (unpacked, kept) = (folder.join(name), folder.join(format!("{name}.crate")));
        // Unpacking makes Cargo rebuild the crate, so do it only if the archive has changed.
        if fs::read(&kept).ok() != fs::read(&archive).ok() {
            unpack(&archive, &unpacked);
            fs::copy(archive, kept).unwrap();
        }
        // Cargo warns of a patch that a crate does not use.
        if !matches!(name, "cargo-cuda" | "cuda-algorithms") {
            patches += &format!("{name}.path = {unpacked:?}\n");
        }
    }
    fs::write(folder.join("config.toml"), patches).unwrap();
    folder
});

/// Where `cargo install` has put the tool, on a machine with no toolkit.
pub static TOOL_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = crate::scratch::Crate::empty();
    source.copy(ARCHIVES.join("cargo-cuda"));
    // `cargo install` takes a lock file only if it is exact, and `cargo update` trims this one.
    source.write("Cargo.lock", fs::read(Path::new(CHECKOUT).join("Cargo.lock")).unwrap());
    source.cargo(&["update", "--workspace"]).prints(&[]);
    let root = Path::new(WORK).join("installed");
    source
        .cargo(&["install", "--debug", "--force", "--locked", "--path=."])
        .arg("--root")
        .arg(&root)
        .without_toolkit()
        .prints(&["Install"]);
    root.join("bin")
});

pub fn archive(name: &str, version: &str) -> PathBuf {
    Path::new(WORK).join(format!("target/package/{name}-{version}.crate"))
}

pub fn unpack(archive: &Path, folder: &Path) {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder).unwrap();
    Command::new("tar")
        .args(["-m", "--strip-components=1", "-xzf"])
        .arg(archive)
        .arg("-C")
        .arg(folder)
        .prints(&[]);
}

#[test]
fn each_archive_has_its_licences_and_a_readme() {
    for name in CRATES {
        let read = |file: &str| fs::read_to_string(ARCHIVES.join(name).join(file)).unwrap();
        for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
            assert_eq!(
                read(licence),
                fs::read_to_string(Path::new(CHECKOUT).join(licence)).unwrap()
            );
        }
        let manifest = read("Cargo.toml");
        let value = |key: &str| {
            manifest.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(" = "))
        };
        for key in ["description", "license", "rust-version", "keywords", "categories"] {
            assert!(value(key).is_some(), "{name} has no {key}");
        }
        assert!(read(value("readme").unwrap().trim_matches('"')).contains("cuda"));
    }
}
