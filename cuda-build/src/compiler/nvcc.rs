//! Compiles with nvcc, in a scratch folder in which every file has a plain name.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Facts, Goal, Job, Output, Program};
use crate::arch::Arch;

const SOURCE: &str = "kernel.cu";
const PTX: &str = "kernel.ptx";
const CUBIN: &str = "kernel.cubin";

/// Whether it succeeded, and all that it printed.
fn run(command: &mut Command) -> Result<(bool, String), String> {
    // The host compiler's messages are read, so they must be in English.
    let output = command.env("LC_ALL", "C").env("VSLANG", "1033").stdin(Stdio::null()).output();
    let output = output.map_err(|error| error.to_string())?;
    let log = [output.stdout, output.stderr].concat();
    Ok((output.status.success(), String::from_utf8_lossy(&log).replace('\r', "")))
}

pub(super) fn facts(nvcc: &Path) -> Result<Facts, String> {
    let (_, about) = run(Command::new(nvcc).arg("--version"))?;
    let version = about.split_once("release ").and_then(|(_, rest)| {
        let mut numbers = rest.split(['.', ',']).map(|it| it.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    });
    let version = version.ok_or_else(|| format!("`nvcc --version` printed {:?}", about.trim()))?;
    let (_, codes) = run(Command::new(nvcc).arg("--list-gpu-code"))?;
    let mut archs: Vec<u32> =
        codes.split_whitespace().filter_map(Arch::parse).map(|it| it.number).collect();
    archs.sort_unstable();
    archs.dedup();
    Ok(Facts { version, archs })
}

pub(super) fn compile(job: &Job<'_>, program: &Program) -> Result<Output, String> {
    let io = |error: std::io::Error| format!("its scratch folder failed: {error}");
    let scratch = tempfile::Builder::new().prefix("cuda-kernel").tempdir().map_err(io)?;
    let folder = scratch.path();
    fs::write(folder.join(SOURCE), format!("{}{}", program.head, program.body)).map_err(io)?;
    for (name, text) in &program.headers {
        let path = folder.join(name);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(path, text))
            .map_err(io)?;
    }
    let nvcc = |arguments: &[&str]| {
        let mut command = Command::new(job.compiler.path);
        command.current_dir(folder).env("TMPDIR", ".").args(arguments);
        command.args(["-I.", "--expt-relaxed-constexpr", "-Wno-deprecated-gpu-targets"]);
        if !cfg!(windows) {
            // This keeps the toolkit's path out of its headers' `__FILE__`.
            let root = job.compiler.toolkit.root.to_str().filter(|it| super::flags::is_plain(it));
            command.args(root.map(|root| format!("-Xcompiler=-fmacro-prefix-map={root}=cuda")));
        }
        run(command.args(job.options()))
    };

    let (success, log) = nvcc(&["-ptx", SOURCE, "-o", PTX, "-arch", &job.arch.virtual_name()])?;
    let mut output = Output { success, log, ..Output::default() };
    if !success {
        return Ok(output);
    }
    let ptx = fs::read(folder.join(PTX)).map_err(io)?;
    let ptx = super::paths::without_path_hash(&String::from_utf8_lossy(&ptx).replace('\r', ""));
    output.ptx = super::paths::relabel(&ptx, &[folder, &folder.canonicalize().map_err(io)?], job);
    if job.goal == Goal::MachineCode {
        fs::write(folder.join(PTX), &output.ptx).map_err(io)?;
        let (success, log) = nvcc(&["-cubin", PTX, "-o", CUBIN, "-arch", &job.arch.to_string()])?;
        output.success = success;
        output.log.push_str(&log);
        if success {
            output.cubin = fs::read(folder.join(CUBIN)).map_err(io)?;
        }
    }
    Ok(output)
}
