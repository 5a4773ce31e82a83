//! rust-analyzer, on calls with directives, from `macro_rules!` and in a function body.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::scratch::{Crate, Expect, RUNTIME, in_folder};

/// The one on `PATH`, or that of the Rust installation in `EDITOR_RUST`. It works only with the
/// Cargo and the compiler of its own version.
fn rust_analyzer(user: &Crate) -> Command {
    let mut editor = in_folder("rust-analyzer", user.path(""));
    if let Some(rust) = env::var_os("EDITOR_RUST").map(PathBuf::from) {
        let bin = rust.join("bin");
        editor.env("PATH", format!("{}:{}", bin.display(), env::var("PATH").unwrap()));
        editor.env("CARGO", bin.join("cargo")).env("RUSTUP_TOOLCHAIN", rust);
        // Cargo puts its own compiler's libraries there, and another rustc of that version would load them.
        editor.env_remove("LD_LIBRARY_PATH");
    }
    editor
}

#[test]
#[ignore = "needs rust-analyzer and rust-src"]
fn only_real_mistakes_are_errors() {
    let user = Crate::new("edited", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    user.write("src/lib.rs", include_str!("editor/lib.rs"));
    user.cargo(&["check"]).prints(&[]);
    // The editor can count arguments only if it knows the launchers.
    let wrong = "unsafe fn main() { edited::squares(); edited::fill(); edited::spread::<f32>(); edited::dot::to(1); }";
    user.write("src/main.rs", wrong);
    let mut editor = rust_analyzer(&user);
    let report = editor.args(["diagnostics", "."]).fails(&[
        "expected 5 arguments, found 0",
        "expected 2 arguments, found 0",
        "expected 4 arguments, found 0",
        "expected 5 arguments, found 1",
    ]);
    // The report also covers the project's own crates.
    let ours = report.split("at crate ").filter(|finding| finding.starts_with("edited,"));
    assert_eq!(ours.filter(|finding| finding.contains(".rs: Error ")).count(), 4, "{report}");
}
