//! Follows docs/tutorial.md as a reader would, so that its code and its outputs cannot go stale.
//!
//! The code blocks of the page are carried out in order. The words after the opening fence say how:
//!
//! | Block | Meaning |
//! |---|---|
//! | `sh` | `cargo new`, which the scratch crate stands in for |
//! | `toml Cargo.toml` | The dependencies of the crate |
//! | `rust PATH` | The whole contents of a file |
//! | `diff PATH` | One change to a file |
//! | `console`, `console fails` | A Cargo command and whole lines of its output, with `...` for a gap |

use crate::scratch::{Crate, Expect};

const PAGE: &str = include_str!("../../docs/tutorial.md");

#[test]
fn each_step_prints_what_the_page_shows() {
    let mut blocks = PAGE.split("```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap());
    let (Some(("sh", commands)), Some(("toml Cargo.toml", manifest))) =
        (blocks.next(), blocks.next())
    else {
        panic!("the page starts with `cargo new` and the dependencies");
    };
    let user = new_crate(commands, manifest);
    for (label, text) in blocks {
        match label.split(' ').collect::<Vec<_>>()[..] {
            ["rust", path] => _ = user.write(path, text),
            ["diff", path] => user.edit(path, &side_of(text, '-'), &side_of(text, '+')),
            ["console"] => run(&user, text, true),
            ["console", "fails"] => run(&user, text, false),
            _ => panic!("a block labelled `{label}` would go untested"),
        }
    }
}

/// The runtime comes from its archive in place of the page's path, to share the other tests' build.
fn new_crate(commands: &str, manifest: &str) -> Crate {
    let name = commands.lines().find_map(|line| line.strip_prefix("cargo new ")).unwrap();
    let dependencies = manifest.strip_prefix("[dependencies]\n").unwrap();
    let path = r#"path = "../checkout/cuda-runtime""#;
    let user = Crate::new(name, &dependencies.replace(path, r#"version = "0.1""#));
    user.write("src/main.rs", "fn main() {}\n");
    user
}

/// The text before (`-`) or after (`+`) a change.
fn side_of(diff: &str, sign: char) -> String {
    diff.split_inclusive('\n').filter_map(|line| line.strip_prefix([' ', sign])).collect()
}

fn run(user: &Crate, transcript: &str, succeeds: bool) {
    let (command, shown) = transcript.split_once('\n').unwrap();
    // Every scratch crate runs on the simulator already.
    let command = command.replace("CUDA_KERNEL_DEVICE=sim ", "");
    let arguments: Vec<&str> = command.strip_prefix("$ cargo ").unwrap().split(' ').collect();
    // With a line break at each end, a passage matches only whole lines.
    let passages: Vec<String> = shown.split("...\n").map(|lines| format!("\n{lines}")).collect();
    let passages: Vec<&str> = passages.iter().map(String::as_str).collect();
    let mut command = match arguments.split_first() {
        Some((&"cuda", rest)) => user.tool(rest),
        _ => user.cargo(&arguments),
    };
    let output = command.ends(succeeds, &passages);
    // Cargo itself may warn when a build fails.
    assert!(!succeeds || !output.contains("warning"), "the reader would see a warning:\n{output}");
}
