//! `use` refuses each seeded struct in which one field was moved, resized or retyped.
//! `tests/binding/twins.rs` writes them all into one crate.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::Value;

const CRATE: &str = concat!(env!("OUT_DIR"), "/mutants.rs");

/// The message of each error in the crate, by the number of its line.
fn errors() -> BTreeMap<u64, Vec<String>> {
    let libraries = std::env::current_exe().unwrap().with_file_name("");
    // Cargo has just brought one build of the runtime up to date, so the newest is not stale.
    let runtime = (fs::read_dir(&libraries).unwrap().map(|it| it.unwrap().path()))
        .filter(|it| it.extension().is_some_and(|it| it == "rlib"))
        .filter(|it| it.file_name().unwrap().to_string_lossy().starts_with("libcuda_runtime-"))
        .max_by_key(|it| it.metadata().unwrap().modified().unwrap())
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env!("SUITE_RUSTC"))
        .args([
            CRATE,
            "--crate-type=lib",
            "--edition=2024",
            "--emit=metadata",
            "--error-format=json",
        ])
        .arg(format!("-Ldependency={}", libraries.display()))
        .arg(format!("--extern=cuda_runtime={}", runtime.display()))
        .arg("--out-dir")
        .arg(folder.path())
        .output()
        .unwrap();
    let mut errors: BTreeMap<u64, Vec<String>> = BTreeMap::new();
    for line in String::from_utf8(output.stderr).unwrap().lines() {
        let report: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("{line}"));
        let message = report["message"].as_str().unwrap();
        if report["level"] == "error" && !message.starts_with("aborting due to") {
            let mut span = &report["spans"][0];
            while span["file_name"] != CRATE && !span.is_null() {
                span = &span["expansion"]["span"];
            }
            let line = span["line_start"].as_u64().unwrap_or(0);
            errors.entry(line).or_default().push(message.to_owned());
        }
    }
    errors
}

#[test]
fn each_changed_field_is_one_error_that_names_it() {
    let (mut errors, mut mutants) = (errors(), 0);
    for (number, line) in (1..).zip(fs::read_to_string(CRATE).unwrap().lines()) {
        let Some((_, fields)) = line.split_once("// ").filter(|it| !it.1.is_empty()) else {
            continue;
        };
        let names =
            |text: &str| fields.split(' ').any(|it| text.contains(&format!("the field `{it}` is")));
        let found = errors.remove(&number).unwrap_or_default();
        assert!(matches!(&found[..], [text] if names(text)), "{line}: {found:#?}");
        mutants += 1;
    }
    assert!(errors.is_empty(), "{errors:#?}");
    assert!(mutants > 150, "only {mutants} mutants");
}
