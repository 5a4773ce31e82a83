//! Programs that were written against a release, and that every later release must build and run.
//!
//! Each folder is named after the commit that was released, and its files are never edited. If one
//! stops compiling or passing, the product has broken its promise, and the product is what to mend.
//! To cover more, add a file, name it below, and give it the line in `frozen.txt` that the test asks for.

use std::collections::BTreeMap;
use std::path::Path;

/// Declares the programs, and embeds every frozen file, because this binary also runs on machines
/// that have no checkout. rustfmt does not follow modules that a macro declares, so no change of
/// style reaches them.
macro_rules! releases {
    ($($release:ident { programs: $($program:ident),*; files: $($file:literal),*; })*) => {
        $(
            #[allow(warnings, deprecated, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
            mod $release { $(mod $program;)* }
        )*

        const EMBEDDED: &[(&str, &str)] = &[$(
            $(embed!(concat!(stringify!($release), "/", stringify!($program), ".rs")),)*
            $(embed!(concat!(stringify!($release), "/", $file)),)*
        )*];
    };
}

macro_rules! embed {
    ($path:expr) => {
        // If this cannot be read, a frozen file is gone: restore it.
        ($path, include_str!($path))
    };
}

releases! {
    ca47543 {
        programs: devices, elements, errors, interop, launches, layouts, memory, simulator, sources,
            textures, traits;
        files: "commands.txt", "kernels/include/step.cuh", "kernels/ramp.cu", "consumer/build.rs",
            "consumer/dependencies.toml", "consumer/examples/nvcc.rs", "consumer/kernels/squares.cu",
            "consumer/src/main.rs";
    }
}

/// 64-bit FNV-1a, with CRLF read as LF because git may check files out either way.
fn digest(text: &str) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.replace("\r\n", "\n").bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

/// The files below `root/folder`, as `frozen.txt` spells them. There are none without a checkout.
fn files_below(root: &Path, folder: &str) -> Vec<String> {
    let mut files = Vec::new();
    for entry in root.join(folder).read_dir().into_iter().flatten() {
        let path = format!("{folder}{}", entry.unwrap().file_name().display());
        if root.join(&path).is_dir() {
            files.extend(files_below(root, &format!("{path}/")));
        } else if !folder.is_empty() {
            files.push(path);
        }
    }
    files
}

#[test]
fn frozen_files_are_listed_and_unchanged() {
    let mut listed: BTreeMap<&str, &str> = include_str!("frozen.txt")
        .lines()
        .map(|line| line.split_once(' ').expect("a line of frozen.txt is a path and a digest"))
        .collect();
    let mut problems = Vec::new();
    for (path, text) in EMBEDDED {
        let digest = digest(text);
        match listed.remove(path) {
            Some(frozen) if frozen == digest => {}
            Some(_) => problems.push(format!("{path} was edited: restore it, and add a new file")),
            None => {
                problems.push(format!("frozen.txt lacks a file: add the line `{path} {digest}`"))
            }
        }
    }
    problems.extend(listed.keys().map(|path| format!("{path} is gone from main.rs: restore it")));
    for path in files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released"), "") {
        if !EMBEDDED.iter().any(|(embedded, _)| *embedded == path) {
            problems.push(format!("{path} is not listed: name it in main.rs and in frozen.txt"));
        }
    }
    assert!(
        problems.is_empty(),
        "the files of tests/released stand for users' programs, which no release can edit:\n{}",
        problems.join("\n")
    );
}
