//! What `sanitize` and `profile` run: a built program, or whatever `cargo run` or `cargo test` builds.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use cuda_build::__private::{ARCH, Environment, Search};

use crate::package::{cargo, printed};

/// The variable by which `Device::auto` chooses a device.
pub(crate) const DEVICE: &str = "CUDA_KERNEL_DEVICE";

#[derive(clap::Args)]
pub(crate) struct TargetWords {
    /// Options for `cargo run` or `cargo test`, or the path of a program. Its own arguments follow `--`
    #[arg(value_name = "TARGET", trailing_var_arg = true, allow_hyphen_values = true)]
    target: Vec<OsString>,
}

pub(crate) enum Target {
    Program { path: PathBuf, arguments: Vec<OsString> },
    Cargo { subcommand: Subcommand, options: CargoOptions },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subcommand {
    Run,
    Test,
}

/// One of NVIDIA's tools, which takes a program's command line after its own flags.
pub(crate) struct Runner {
    pub(crate) path: PathBuf,
    pub(crate) flags: Vec<String>,
}

impl TargetWords {
    pub(crate) fn parse(&self) -> Target {
        let cargo = |subcommand, options: &[OsString]| Target::Cargo {
            subcommand,
            options: CargoOptions(options.to_vec()),
        };
        let all = CargoOptions(self.target.clone());
        match self.target.split_first() {
            Some((first, rest)) if first == "run" => cargo(Subcommand::Run, rest),
            Some((first, rest)) if first == "test" => cargo(Subcommand::Test, rest),
            Some((first, rest)) if !first.as_encoded_bytes().starts_with(b"-") => {
                let here = Path::new(first).is_file().then(|| Path::new(".").join(first));
                Target::Program { path: here.unwrap_or(first.into()), arguments: rest.to_vec() }
            }
            _ if all.has(&["--test", "--tests", "--lib", "--all-targets"]) => {
                cargo(Subcommand::Test, &all.0)
            }
            _ => cargo(Subcommand::Run, &all.0),
        }
    }
}

impl Target {
    /// The command that runs the target, under `runner` if there is one. Any further arguments go to the program.
    pub(crate) fn command(&self, runner: Option<Runner>) -> Result<Command> {
        match self {
            Target::Program { path, arguments } => {
                let mut command = Command::new(runner.as_ref().map_or(path, |it| &it.path));
                if let Some(runner) = runner {
                    command.args(runner.flags).arg(path);
                }
                command.args(arguments);
                Ok(command)
            }
            Target::Cargo { subcommand, options } => {
                let mut command = cargo();
                command.arg(if *subcommand == Subcommand::Run { "run" } else { "test" });
                if let Some(Runner { path, mut flags }) = runner {
                    flags.insert(0, path.to_string_lossy().into_owned());
                    let words = toml_edit::Array::from_iter(flags);
                    command.args(["--config", &format!("target.'{}'.runner={words}", host()?)]);
                }
                command.args(&options.0).arg("--");
                Ok(command)
            }
        }
    }
}

/// The user's options for Cargo, which may be any that it knows.
pub(crate) struct CargoOptions(pub(crate) Vec<OsString>);

impl CargoOptions {
    /// Whether any of the options `names` is given.
    pub(crate) fn has(&self, names: &[&str]) -> bool {
        self.0.iter().any(|word| is_option(word, names))
    }

    /// The value of the long option `name`.
    pub(crate) fn value(&self, name: &str) -> Option<OsString> {
        match &self.select(&[], &[name])[..] {
            [word] => Some(word.to_str()?.split_once('=')?.1.into()),
            words => words.get(1).cloned(),
        }
    }

    /// Adds options, which the user's own may override.
    pub(crate) fn prepend(&mut self, words: impl IntoIterator<Item = OsString>) {
        self.0.splice(..0, words);
    }

    /// The words of these options, with their values, to pass on to another of Cargo's commands.
    pub(crate) fn select(&self, switches: &[&str], with_value: &[&str]) -> Vec<OsString> {
        self.partition(switches, with_value).0
    }

    /// As `select`, and then all the other words.
    pub(crate) fn partition(
        &self,
        switches: &[&str],
        with_value: &[&str],
    ) -> (Vec<OsString>, Vec<OsString>) {
        let mut is_value = false;
        self.0.iter().cloned().partition(|word| {
            let is_chosen = is_value || is_option(word, switches) || is_option(word, with_value);
            is_value = !is_value && with_value.iter().any(|name| word == name);
            is_chosen
        })
    }
}

/// Whether `word` is one of the options `names`, alone or as in `--name=value` and `-nvalue`.
pub(crate) fn is_option(word: impl AsRef<OsStr>, names: &[&str]) -> bool {
    names.iter().any(|name| {
        let rest = word.as_ref().as_encoded_bytes().strip_prefix(name.as_bytes());
        rest.is_some_and(|rest| matches!(rest, [] | [b'=', ..]) || !name.starts_with("--"))
    })
}

/// The `usual` options of a tool, and then the user's `flags`, each of which replaces the usual one of its name.
pub(crate) fn with_defaults<'a>(
    usual: impl IntoIterator<Item = (&'a str, impl Display)>,
    flags: &[String],
) -> Vec<String> {
    let usual =
        usual.into_iter().filter(|(name, _)| !flags.iter().any(|it| is_option(it, &[name])));
    usual.map(|(name, value)| format!("{name}={value}")).chain(flags.iter().cloned()).collect()
}

/// The target triple of this machine.
pub(crate) fn host() -> Result<String> {
    let about = printed(cargo().arg("-vV"))?;
    let host = about.lines().find_map(|line| line.strip_prefix("host: "));
    host.map(str::to_owned).context("Cargo names no host")
}

/// Where `PATH` or a toolkit has one of NVIDIA's tools.
pub(crate) fn find_tool(environment: &Environment, tool: &str) -> Option<PathBuf> {
    let name = format!("{tool}{}", std::env::consts::EXE_SUFFIX);
    let in_toolkit = || {
        let roots = Search::all(environment).into_iter().map(|(_, toolkit)| toolkit.root);
        let folders = roots.flat_map(|root| [root.join("bin"), root.join(tool)]);
        folders.map(|folder| folder.join(&name)).find(|path| path.is_file())
    };
    environment.which(tool).or_else(in_toolkit)
}

/// Sets the variables with which `command` builds for this machine's GPU, and runs on it.
pub(crate) fn use_gpu(command: &mut Command, environment: &Environment) {
    // On the simulator, NVIDIA's tools would see nothing.
    if environment.get(DEVICE).is_none_or(|it| it == "sim") {
        command.env(DEVICE, "gpu");
    }
    // With this variable set, the prepared kernels of dependencies are compiled again, which gives
    // them line information.
    if environment.get(ARCH).is_none() {
        command.env(ARCH, "native");
    }
}

/// The context of an error from starting `command`.
pub(crate) fn does_not_start(command: &Command) -> String {
    format!("{} does not start", command.get_program().display())
}

/// The exit code that passes `status` on.
pub(crate) fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split_whitespace().map(Into::into).collect()
    }

    #[test]
    fn the_target_decides_what_runs() {
        for (line, expected) in [
            ("", Some(Subcommand::Run)),
            ("--example test", Some(Subcommand::Run)),
            ("-p a --test=b", Some(Subcommand::Test)),
            ("test name", Some(Subcommand::Test)),
            ("./program --test", None),
        ] {
            let found = match (TargetWords { target: words(line) }).parse() {
                Target::Cargo { subcommand, .. } => Some(subcommand),
                Target::Program { .. } => None,
            };
            assert_eq!(found, expected, "{line}");
        }
    }

    #[test]
    fn options_are_selected_with_their_values_in_each_spelling() {
        let options = CargoOptions(words("-p a --bin b -pc --package=d --locked --packages e"));
        let (chosen, rest) = options.partition(&["--locked"], &["-p", "--package"]);
        assert_eq!(chosen, words("-p a -pc --package=d --locked"));
        assert_eq!(rest, words("--bin b --packages e"));
    }
}
