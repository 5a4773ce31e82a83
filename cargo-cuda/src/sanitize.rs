//! `cargo cuda sanitize`: runs a program under NVIDIA's compute-sanitizer, directly or as Cargo's
//! runner.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use cuda_build::__private::Environment;

use crate::target::{
    Runner, Target, TargetWords, does_not_start, exit_code, find_tool, use_gpu, with_defaults,
};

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
    #[command(flatten)]
    target: TargetWords,
}

pub(crate) fn run(options: &Options, for_program: Vec<OsString>) -> Result<ExitCode> {
    let environment = Environment::current();
    let path = find_tool(&environment, "compute-sanitizer").context(
        "compute-sanitizer is neither on PATH nor in a toolkit\n\
         help: install NVIDIA's CUDA Toolkit, or conda-forge's package cuda-sanitizer-api\n\
         help: or run with CUDA_KERNEL_DEVICE=sim and the feature `sim`, which checks memory and races too",
    )?;
    let target = options.target.parse();
    if matches!(&target, Target::Cargo { options, .. } if options.has(&["--release", "-r"])) {
        eprintln!("warning: kernels in a release build have no line information");
    }
    let mut command = target.command(Some(Runner { path, flags: options.flags() }))?;
    use_gpu(command.args(for_program), &environment);
    Ok(exit_code(command.status().with_context(|| does_not_start(&command))?))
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
        with_defaults(usual.into_iter().chain(padding), &self.flag)
    }
}
