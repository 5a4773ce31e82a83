//! Runs the user's program to its end, however that comes.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use cuda_runtime::__private::{LISTING_VARIABLE, Listing};
use tempfile::TempDir;

use crate::target::{Runner, Target, does_not_start};

pub(super) struct Program {
    pub(super) target: Target,
    arguments: Vec<OsString>,
    /// Whether stdout is kept for the JSON.
    prints_to_stderr: bool,
    scratch: TempDir,
}

impl Program {
    pub(super) fn new(target: Target, arguments: Vec<OsString>, is_json: bool) -> Result<Program> {
        let scratch = scratch_folder()?;
        Ok(Program { target, arguments, prints_to_stderr: is_json, scratch })
    }

    /// A new folder that lasts as long as `self`. Its path holds wherever the program runs.
    pub(super) fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = std::path::absolute(self.scratch.path().join(name))?;
        fs::create_dir(&folder)?;
        Ok(folder)
    }

    /// Gives how it ended, and the kernels that it loaded on GPUs.
    pub(super) fn run(
        &self,
        runner: Option<Runner>,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<(ExitStatus, Vec<Listing>)> {
        let (mut command, listings) = (self.target.command(runner)?, self.folder("listings")?);
        prepare(command.args(&self.arguments).env(LISTING_VARIABLE, &listings));
        if self.prints_to_stderr {
            command.stdout(std::io::stderr());
        }
        Ok((run_to_the_end(&mut command)?, Listing::read(&listings)?))
    }
}

pub(super) fn run_to_the_end(command: &mut Command) -> Result<ExitStatus> {
    let mut child = command.spawn().with_context(|| does_not_start(command))?;
    Ok(outliving_interrupts(|| child.wait())?)
}

pub(super) fn scratch_folder() -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("cargo-cuda").tempdir();
    folder.context("there is no usable folder for temporary files")
}

/// Lets Ctrl-C end only the program, which has already started, so that what it has run is reported.
#[cfg(unix)]
fn outliving_interrupts<T>(wait: impl FnOnce() -> T) -> T {
    // SAFETY: ignoring a signal installs no code.
    let before = unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    let result = wait();
    // SAFETY: this program installs no handler, so `before` is the default action or `SIG_IGN`, and installs no code.
    unsafe { libc::signal(libc::SIGINT, before) };
    result
}

#[cfg(not(unix))]
fn outliving_interrupts<T>(wait: impl FnOnce() -> T) -> T {
    wait()
}
