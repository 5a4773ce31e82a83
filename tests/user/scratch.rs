//! Crates in temporary folders, and commands that must print something.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::release::{ARCHIVES, CHECKOUT, TOOL_FOLDER, WORK};

/// How most crates here depend on the runtime.
pub const RUNTIME: &str = r#"version = "0.1", features = ["sim", "fetch-toolkit"]"#;

/// A change of toolkit rebuilds the macro and the runtime, so builds with none keep to this folder.
pub const TARGET_WITHOUT_TOOLKIT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/user/no-toolkit");

/// The Rust that builds a crate.
#[derive(Clone, Copy)]
pub enum Rust {
    This,
    /// The installation that `OLDEST_RUST` names.
    Oldest,
}

pub struct Crate(tempfile::TempDir);

impl Crate {
    /// A folder in which the project's crates come from their archives.
    pub fn empty() -> Crate {
        let folder = Crate(tempfile::Builder::new().prefix("a user's crate").tempdir().unwrap());
        folder.write(".cargo/config.toml", fs::read(ARCHIVES.join("config.toml")).unwrap());
        folder
    }

    /// `rest` is the manifest from the first dependency on.
    pub fn new(name: &str, rest: &str) -> Crate {
        let folder = Crate::empty();
        let head =
            format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2024\"\n");
        folder.write("Cargo.toml", format!("{head}\n[dependencies]\n{rest}\n"));
        // Every crate gets the same versions of its dependencies.
        folder.write("Cargo.lock", fs::read(Path::new(CHECKOUT).join("Cargo.lock")).unwrap());
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Crate {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(from), "{name} has no {from}");
        self.write(name, text.replace(from, to));
    }

    /// Adds the contents of `folder`, which may be given from the checkout.
    pub fn copy(&self, folder: impl AsRef<Path>) -> &Crate {
        let contents = Path::new(CHECKOUT).join(folder).join(".");
        Command::new("cp").arg("-R").arg(contents).arg(self.0.path()).prints(&[]);
        self
    }

    pub fn cargo(&self, words: &[&str]) -> Command {
        let mut command = cargo(self.0.path());
        command.args(words);
        command
    }

    pub fn cargo_of(&self, rust: Rust, words: &[&str]) -> Command {
        let Rust::Oldest = rust else { return self.cargo(words) };
        let programs =
            Path::new(&std::env::var_os("OLDEST_RUST").expect("OLDEST_RUST")).join("bin");
        Command::new(programs.join("rustc"))
            .arg("--version")
            .prints(&[env!("CARGO_PKG_RUST_VERSION")]);
        let mut command = in_folder(programs.join("cargo").to_str().unwrap(), self.0.path());
        command.env("RUSTC", programs.join("rustc")).env("CARGO", programs.join("cargo"));
        command.env("CARGO_TARGET_DIR", Path::new(WORK).join("oldest")).args(words);
        command
    }

    /// `cargo cuda`, found on `PATH`.
    pub fn tool(&self, words: &[&str]) -> Command {
        let path = format!("{}:{}", TOOL_FOLDER.display(), std::env::var("PATH").unwrap());
        let mut command = self.cargo(&["cuda"]);
        command.args(words).env("PATH", path);
        command
    }
}

pub fn cargo(folder: impl AsRef<Path>) -> Command {
    in_folder(env!("CARGO"), folder)
}

pub fn in_folder(program: &str, folder: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env("CARGO_TARGET_DIR", Path::new(WORK).join("target"));
    command.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    command.env("CARGO_TERM_COLOR", "never").env("CUDA_KERNEL_DEVICE", "sim");
    command
}

pub trait Expect {
    /// Runs the command, which must print each of `parts`. Gives all that it printed.
    #[track_caller]
    fn ends(&mut self, success: bool, parts: &[&str]) -> String;

    #[track_caller]
    fn prints(&mut self, parts: &[&str]) -> String {
        self.ends(true, parts)
    }

    #[track_caller]
    fn fails(&mut self, parts: &[&str]) -> String {
        self.ends(false, parts)
    }

    fn without_toolkit(&mut self) -> &mut Self;
}

impl Expect for Command {
    fn ends(&mut self, success: bool, parts: &[&str]) -> String {
        let output = self.output().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let all = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        let missing: Vec<_> = parts.iter().filter(|part| !all.contains(**part)).collect();
        assert!(
            output.status.success() == success && missing.is_empty(),
            "{self:?}\n{}, lacking {missing:?}\n{all}",
            output.status
        );
        all
    }

    fn without_toolkit(&mut self) -> &mut Command {
        self.env("CUDA_KERNEL_TOOLKIT", "none").env("CARGO_TARGET_DIR", TARGET_WITHOUT_TOOLKIT)
    }
}
