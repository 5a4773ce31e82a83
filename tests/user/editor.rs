//! rust-analyzer, on calls with directives, from `macro_rules!` and in a function body.

use crate::scratch::{Crate, Expect, RUNTIME, in_folder};

#[test]
#[ignore = "needs rust-analyzer and rust-src"]
fn only_real_mistakes_are_errors() {
    let user = Crate::new("edited", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    user.write("src/lib.rs", include_str!("editor/lib.rs"));
    user.cargo(&["check"]).prints(&[]);
    // The editor can count arguments only if it knows the launchers.
    let wrong = "unsafe fn main() { edited::squares(); edited::fill(); }";
    user.write("src/main.rs", wrong);
    let program = std::env::var("RUST_ANALYZER").unwrap_or("rust-analyzer".into());
    let mut editor = in_folder(&program, user.path(""));
    let report = editor
        .args(["diagnostics", "."])
        .fails(&["expected 5 arguments, found 0", "expected 2 arguments, found 0"]);
    assert_eq!(
        report.matches("Error Rustc").count() + report.matches("Error Ra").count(),
        2,
        "{report}"
    );
}
