//! One mistake is one error, whichever Rust builds it. `tests/compile` has the words of each.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::release::CHECKOUT;
use crate::scratch::{Crate, Expect, RUNTIME, Rust};

/// These name a source that cannot be read. To silence every unknown name, Rust 1.95 needs their
/// error in a second place, which it does not show and Cargo counts.
const UNREAD: [&str; 2] = ["include_str_as_the_source", "missing_file_whose_kernel_is_used"];

fn cases() -> Vec<PathBuf> {
    let list =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let files = list(&Path::new(CHECKOUT).join("tests/compile")).flat_map(|folder| list(&folder));
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

fn each_mistake_is_one_error(rust: Rust) {
    let name = |case: &Path| case.file_stem().unwrap().to_str().unwrap().to_owned();
    let mut manifest = format!("cuda-runtime = {{ {RUNTIME} }}\n");
    for case in cases() {
        writeln!(manifest, "[[bin]]\nname = {:?}\npath = {case:?}", name(&case)).unwrap();
    }
    let user = Crate::new("mistakes", &manifest);
    let output =
        user.cargo_of(rust, &["check", "--keep-going", "--message-format=short"]).fails(&[]);
    assert!(cases().len() > 40);
    for case in cases() {
        let expected = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let expected = expected.lines().filter(|line| line.starts_with("error")).count();
        let is_own =
            |line: &&str| line.starts_with(case.to_str().unwrap()) && line.contains(": error");
        let shown: Vec<&str> = output.lines().filter(is_own).collect();
        assert_eq!(shown.len(), expected, "{case:?}: {shown:#?}");
        let counted =
            |count| output.contains(&format!("(bin {:?}) due to {count} previous", name(&case)));
        assert!(
            counted(expected) || UNREAD.contains(&&*name(&case)) && counted(2),
            "{case:?}\n{output}"
        );
    }
}

#[test]
fn on_this_rust() {
    each_mistake_is_one_error(Rust::This);
}

#[test]
#[ignore = "needs the oldest supported Rust, in OLDEST_RUST"]
fn on_the_oldest_rust() {
    each_mistake_is_one_error(Rust::Oldest);
}
