//! Each crate's imports agree with its table of layers in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

const CRATES: [&str; 8] = [
    "cuda-ptx",
    "cuda-check",
    "cuda-build",
    "cuda-macros",
    "cuda-sim",
    "cuda-runtime",
    "cuda-algorithms",
    "cargo-cuda",
];

/// The row of each module in the table of the crate `name`.
fn rows(name: &str) -> BTreeMap<&'static str, usize> {
    let page = include_str!("../docs/architecture.md").lines();
    let section = page.skip_while(|line| line.strip_prefix("### ") != Some(name)).skip(1);
    let cells =
        section.take_while(|line| !line.starts_with('#')).filter_map(|it| it.split('|').nth(1));
    let modules = |(row, cell): (usize, &'static str)| {
        cell.split('`').skip(1).step_by(2).map(move |module| (module, row))
    };
    cells.enumerate().flat_map(modules).collect()
}

/// The first name of each path in `code` that starts with `root`, also within `root{a, b::c}`.
fn names_after<'a>(code: &'a str, root: &'a str) -> impl Iterator<Item = &'a str> {
    // `$crate::` in a macro is a path for the user's crate.
    let uses = code.match_indices(root).filter(|(at, _)| !code[..*at].ends_with('$'));
    let paths = uses.flat_map(|(at, _)| {
        let rest = &code[at + root.len()..];
        let list = rest.strip_prefix('{').and_then(|list| list.split_once('}'));
        list.map_or(vec![rest], |(list, _)| list.split(',').collect())
    });
    paths.filter_map(|it| it.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

#[test]
fn a_module_uses_only_the_rows_above_its_own() {
    let mut faults = Vec::new();
    for name in CRATES {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(name).join("src");
        let (rows, mut found) = (rows(name), BTreeSet::new());
        for file in WalkDir::new(&source).into_iter().map(Result::unwrap) {
            let path = file.path().strip_prefix(&source).unwrap();
            let module = path.iter().next().and_then(|it| Path::new(it).file_stem()?.to_str());
            let is_rust = path.extension().is_some_and(|it| it == "rs");
            let Some(module) = module.filter(|it| is_rust && !["lib", "main"].contains(it)) else {
                continue;
            };
            found.insert(module.to_owned());
            let text = fs::read_to_string(file.path()).unwrap();
            // A link in a comment or in a `doc` attribute is no import.
            let lines = text.lines().filter(|line| !line.trim_start().starts_with("#[doc"));
            let code: String = lines.filter_map(|line| line.split("//").next()).collect();
            // A name that the root exports has no row, and so cannot hide where it comes from.
            let is_lower = |used| rows.get(used).is_some_and(|row| Some(row) < rows.get(module));
            let upward = names_after(&code, "crate::").filter(|&it| it != module && !is_lower(it));
            faults
                .extend(upward.map(|used| format!("{name}/src/{} uses `{used}`", path.display())));
        }
        assert_eq!(
            Vec::from_iter(found),
            Vec::from_iter(rows.into_keys()),
            "the modules of {name}"
        );
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
