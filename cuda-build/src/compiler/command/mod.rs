//! Runs one of the toolkit's programs, nvcc or ptxas, under a deadline.

mod group;

use std::path::Path;
use std::process::{Command, Stdio};

use super::Deadline;
use group::Group;

/// Runs `command`. Gives whether it succeeded, and all that it printed.
pub(super) fn run(command: &mut Command, deadline: Deadline) -> Result<(bool, String), String> {
    let io = |error: std::io::Error| error.to_string();
    // The host compiler's messages are read, so they must be in English.
    command.env("LC_ALL", "C").env("VSLANG", "1033");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let group = Group::new().map_err(io)?;
    let child = group.spawn(command).map_err(io)?;
    let output = deadline.wait(|| child.wait_with_output())?.map_err(io)?;
    let log = [output.stdout, output.stderr].concat();
    Ok((output.status.success(), String::from_utf8_lossy(&log).replace('\r', "")))
}

/// The major and minor version of the CUDA that `program` belongs to.
pub(super) fn version(program: &Path, deadline: Deadline) -> Result<(u32, u32), String> {
    let (_, about) = run(Command::new(program).arg("--version"), deadline)?;
    let version = about.split_once("release ").and_then(|(_, rest)| {
        let mut numbers = rest.split(['.', ',']).map(|it| it.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    });
    let name = program.file_stem().unwrap_or_default().display();
    version.ok_or_else(|| format!("`{name} --version` printed {:?}", about.trim()))
}
