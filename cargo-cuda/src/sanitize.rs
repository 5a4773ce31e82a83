//! `cargo cuda sanitize`: runs a program under NVIDIA's compute-sanitizer, directly or as Cargo's
//! runner.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use cuda_build::__private::{ARCH, Environment, Search};

use crate::package::{cargo, printed};

const SANITIZER: &str = "compute-sanitizer";
const DEVICE: &str = "CUDA_KERNEL_DEVICE";

/// Runs a binary, an example or tests under compute-sanitizer, with findings at .rs lines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo cuda sanitize --example nbody -- 1000
  cargo cuda sanitize --tool racecheck --test kernels
  cargo cuda sanitize ./built-program")]
pub(crate) struct Options {
    /// What to look for
    #[arg(long, default_value = "memcheck", value_parser = ["memcheck", "racecheck", "initcheck", "synccheck"])]
    tool: String,
    /// A further option for compute-sanitizer, such as --flag=--leak-check=full
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    flag: Vec<String>,
    /// Options for `cargo run` or `cargo test`, or the path of a program. Its own arguments follow `--`
    #[arg(value_name = "TARGET", trailing_var_arg = true, allow_hyphen_values = true)]
    target: Vec<OsString>,
}

pub(crate) fn run(options: &Options, for_program: Vec<OsString>) -> Result<ExitCode> {
    let environment = Environment::current();
    let sanitizer = find(&environment).context(
        "compute-sanitizer is neither on PATH nor in a toolkit\n\
         help: install NVIDIA's CUDA Toolkit, or conda-forge's package cuda-sanitizer-api\n\
         help: or run with CUDA_KERNEL_DEVICE=sim and the feature `sim`, which checks memory and races too",
    )?;
    let flags = options.flags();
    let mut command = match options.target.split_first() {
        Some((program, arguments)) if subcommand(&options.target).is_none() => {
            let mut command = Command::new(sanitizer);
            let here = Path::new(program).is_file().then(|| Path::new(".").join(program));
            command.args(flags).arg(here.unwrap_or(program.into())).args(arguments);
            command
        }
        _ => through_cargo(&sanitizer, flags, &options.target)?,
    };
    command.args(for_program);
    // On the simulator, the sanitizer would see nothing and report no errors.
    if environment.get(DEVICE).is_none_or(|it| it == "sim") {
        command.env(DEVICE, "gpu");
    }
    // With this variable set, the prepared kernels of dependencies are compiled again, which gives
    // them line information.
    if environment.get(ARCH).is_none() {
        command.env(ARCH, "native");
    }
    let status = command
        .status()
        .with_context(|| format!("{} does not start", command.get_program().display()))?;
    Ok(status
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .map_or(ExitCode::FAILURE, ExitCode::from))
}

fn find(environment: &Environment) -> Option<PathBuf> {
    let name = format!("{SANITIZER}{}", std::env::consts::EXE_SUFFIX);
    let in_toolkit = || {
        let roots = Search::all(environment).into_iter().map(|(_, toolkit)| toolkit.root);
        let folders = roots.flat_map(|root| [root.join("bin"), root.join(SANITIZER)]);
        folders.map(|folder| folder.join(&name)).find(|path| path.is_file())
    };
    environment.which(SANITIZER).or_else(in_toolkit)
}

impl Options {
    /// The options for compute-sanitizer. A `--flag` replaces the default of the same name.
    fn flags(&self) -> Vec<String> {
        let usual = [
            ("--tool", self.tool.as_str()),
            ("--error-exitcode", "1"),
            // Editors and terminals can follow an absolute path.
            ("--strip-paths", "no"),
            ("--show-backtrace", "device"),
            // The runtime reports these itself, once.
            ("--report-api-errors", "no"),
            // Not every test program uses the GPU.
            ("--require-cuda-init", "no"),
        ];
        // Without a gap, an access past one buffer may land in the next.
        let padding = (self.tool == "memcheck").then_some(("--padding", "256"));
        let is_given = |name: &str| self.flag.iter().any(|it| it.split('=').next() == Some(name));
        let usual = usual.into_iter().chain(padding).filter(|(name, _)| !is_given(name));
        usual.map(|(name, value)| format!("{name}={value}")).chain(self.flag.clone()).collect()
    }
}

/// Cargo's subcommand for `target`, and the options for it. `None` if `target` names a program.
fn subcommand(target: &[OsString]) -> Option<(&OsStr, &[OsString])> {
    let tests = |word: &OsString| {
        let option = word.to_str().and_then(|it| it.split('=').next());
        matches!(option, Some("--test" | "--tests" | "--lib" | "--all-targets"))
    };
    match target.split_first() {
        Some((first, rest)) if first == "run" || first == "test" => Some((first, rest)),
        Some((first, _)) if !first.as_encoded_bytes().starts_with(b"-") => None,
        _ => Some((OsStr::new(if target.iter().any(tests) { "test" } else { "run" }), target)),
    }
}

fn through_cargo(sanitizer: &Path, mut flags: Vec<String>, target: &[OsString]) -> Result<Command> {
    let (subcommand, options) = subcommand(target).unwrap_or_default();
    if options.iter().any(|word| word == "--release" || word == "-r") {
        eprintln!("warning: kernels in a release build have no line information");
    }
    let about = printed(cargo().arg("-vV"))?;
    let host = about
        .lines()
        .find_map(|line| line.strip_prefix("host: "))
        .context("Cargo names no host")?;
    flags.insert(0, sanitizer.to_string_lossy().into_owned());
    let runner = format!("target.'{host}'.runner={}", toml_edit::Array::from_iter(flags));
    let mut command = cargo();
    command.arg(subcommand).args(["--config", &runner]).args(options).arg("--");
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_target_decides_what_runs() {
        for (words, expected) in [
            ("", Some("run")),
            ("--example test", Some("run")),
            ("-p a --test=b", Some("test")),
            ("test name", Some("test")),
            ("./program --test", None),
        ] {
            let words: Vec<OsString> = words.split_whitespace().map(Into::into).collect();
            assert_eq!(subcommand(&words).map(|it| it.0), expected.map(OsStr::new), "{words:?}");
        }
    }
}
