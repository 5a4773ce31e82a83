//! `cargo cuda profile`: says why a program's kernels are slow, from the simulator's counts or Nsight Compute's.
//!
//! Either way the counts end in the runtime's `Tally`, which judges them and words the report.

mod feature;
mod gpu;
mod output;
mod program;
mod simulator;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::target::{CargoOptions, Target, TargetWords, exit_code};
pub(crate) use gpu::serve_as_runner;
use program::Program;

/// Runs a binary, an example or tests, and says which lines make their kernels slow
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo cuda profile --example nbody -- 1000
  cargo cuda profile --json --test kernels
  cargo cuda profile --gpu ./built-program")]
pub(crate) struct Options {
    #[command(flatten)]
    own: OwnOptions,
    #[command(flatten)]
    target: TargetWords,
}

#[derive(clap::Parser)]
#[command(name = "cargo cuda profile", about = None, long_about = None)]
struct OwnOptions {
    /// Measure on a GPU with Nsight Compute, in place of the simulator
    #[arg(long)]
    gpu: bool,
    /// Print one JSON object, and send the program's own output to stderr
    #[arg(long)]
    json: bool,
    /// A further option for Nsight Compute, such as --flag=--set=full
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    flag: Vec<String>,
}

impl OwnOptions {
    /// Takes back those that stand after one of Cargo's, where the parser has stopped looking.
    fn take_from(&mut self, options: &mut CargoOptions) {
        let (own, rest) = options.partition(&["--gpu", "--json"], &["--flag"]);
        let late = <Self as clap::Parser>::parse_from([OsString::new()].into_iter().chain(own));
        (self.gpu, self.json) = (self.gpu || late.gpu, self.json || late.json);
        self.flag.extend(late.flag);
        options.0 = rest;
    }
}

pub(crate) fn run(
    Options { mut own, target }: Options,
    arguments: Vec<OsString>,
) -> Result<ExitCode> {
    let mut target = target.parse();
    if let Target::Cargo { options, .. } = &mut target {
        own.take_from(options);
    }
    ensure!(
        own.gpu || own.flag.is_empty(),
        "`--flag` is for Nsight Compute, which runs only with `--gpu`\nhelp: add `--gpu`, or remove `--flag`"
    );
    let program = Program::new(target, arguments, own.json)?;
    let run = if own.gpu { gpu::run(program, &own.flag)? } else { simulator::run(program)? };
    let mut stdout = std::io::stdout().lock();
    if own.json {
        writeln!(stdout, "{:#}", output::json(&run))?;
    } else if run.profile.launches > 0 {
        write!(stdout, "\n{}", output::text(&run))?;
    }
    let has_failed = run.status.success() && !run.is_whole;
    Ok(if has_failed { ExitCode::FAILURE } else { exit_code(run.status) })
}
