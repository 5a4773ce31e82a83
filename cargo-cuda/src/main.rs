//! `cargo cuda`: installs and checks a CUDA set-up, and works on a crate's kernels.

mod archive;
mod doctor;
mod inspect;
mod package;
mod prepare;
mod profile;
mod sanitize;
mod setup;
mod target;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

/// Installs and checks a CUDA set-up, and works on the kernels of a crate that uses `cuda_kernel!`
#[derive(Parser)]
#[command(name = "cargo-cuda", bin_name = "cargo cuda", version)]
enum Command {
    Doctor(doctor::Options),
    Setup(setup::Options),
    Inspect(inspect::Options),
    Prepare(prepare::Options),
    Sanitize(sanitize::Options),
    Profile(profile::Options),
}

fn main() -> ExitCode {
    if cuda_build::__private::serve_nvrtc() {
        return ExitCode::SUCCESS;
    }
    let outcome = profile::serve_as_runner().unwrap_or_else(run);
    outcome.unwrap_or_else(|error| {
        let reader_left = error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|it| it.kind() == ErrorKind::BrokenPipe);
        if !reader_left {
            eprintln!("error: {error:#}");
        }
        ExitCode::FAILURE
    })
}

fn run() -> anyhow::Result<ExitCode> {
    let (words, for_program) = split(std::env::args_os().collect());
    match Command::parse_from(words) {
        Command::Doctor(options) => doctor::run(&options),
        Command::Setup(options) => setup::run(&options),
        Command::Inspect(options) => inspect::run(&options),
        Command::Prepare(options) => prepare::run(&options),
        Command::Sanitize(options) => sanitize::run(&options, for_program),
        Command::Profile(options) => profile::run(options, for_program),
    }
}

/// Splits the command line into the arguments for this tool, and those for the program that
/// `sanitize` or `profile` runs.
fn split(mut words: Vec<OsString>) -> (Vec<OsString>, Vec<OsString>) {
    // Cargo passes the subcommand's name along.
    if words.get(1).is_some_and(|word| word == "cuda") {
        words.remove(1);
    }
    // clap would drop a leading `--`, which tells the program's arguments from Cargo's.
    let runs_program = words.get(1).is_some_and(|word| word == "sanitize" || word == "profile");
    let dashes = words.iter().position(|word| runs_program && word == "--");
    let for_program = words.split_off(dashes.unwrap_or(words.len())).into_iter().skip(1).collect();
    (words, for_program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_released_command_line_is_understood() {
        let list = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/released/ca47543/commands.txt");
        for line in std::fs::read_to_string(list).unwrap().lines() {
            let (words, _) = split(line.split(' ').map(OsString::from).collect());
            let refusal = Command::try_parse_from(words).err().filter(clap::Error::use_stderr);
            assert!(refusal.is_none(), "{line}: {refusal:?}");
        }
    }
}
