//! Compiles with nvcc, in a scratch folder. Every file there has a generated name, so that none of
//! the user's paths reaches the shell through which nvcc starts its tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::command::{self, run};
use super::{Capabilities, Deadline, Goal, Job, Output, Program, dialect, stage};
use crate::arch::Arch;
use crate::environment::NVCC_VARIABLES;

const SOURCE: &str = "kernel.cu";
const PTX: &str = "kernel.ptx";
const CUBIN: &str = "kernel.cubin";
/// Makes the host's preprocessor print each file that it opens.
const LIST_HEADERS: &str = if cfg!(windows) { "-Xcompiler=/showIncludes" } else { "-Xcompiler=-H" };

pub(super) fn capabilities(nvcc: &Path, deadline: Deadline) -> Result<Capabilities, String> {
    let version = command::version(nvcc, deadline)?;
    let (_, codes) = run(Command::new(nvcc).arg("--list-gpu-code"), deadline)?;
    let mut archs: Vec<u32> =
        codes.split_whitespace().filter_map(Arch::parse).map(|it| it.number).collect();
    archs.sort_unstable();
    archs.dedup();
    Ok(Capabilities { version, archs })
}

pub(super) fn compile(
    job: &Job<'_>,
    program: &Program,
    deadline: Deadline,
) -> Result<Output, String> {
    let io = |error: std::io::Error| format!("its scratch folder failed: {error}");
    let scratch = stage::scratch_folder().map_err(io)?;
    let folder = scratch.path();
    fs::write(folder.join(SOURCE), format!("{}{}", program.head, program.body)).map_err(io)?;
    stage::write(folder, &program.headers).map_err(io)?;
    let nvcc = |arguments: &[&str]| {
        let mut command = Command::new(job.compiler.path);
        command.current_dir(folder).env("TMPDIR", ".").args(arguments);
        command.args(["-I.", "-Wno-deprecated-gpu-targets"]);
        command.args(["--expt-relaxed-constexpr", "--extended-lambda"]);
        // nvcc must see the values that the cache key has, which come from the same snapshot.
        let environment = &job.compiler.context.environment;
        command.envs(NVCC_VARIABLES.iter().filter_map(|name| Some((name, environment.get(name)?))));
        let has_own =
            |name| environment.get(name).is_some_and(|it| dialect::is_in(&it.to_string_lossy()));
        let year = job
            .dialect()
            .filter(|_| !["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].into_iter().any(has_own));
        command.args(year.map(|year| format!("-std=c++{year}")));
        if !cfg!(windows) {
            // `-std` alone would turn off the host compiler's extensions, which are on by default.
            command.args(year.map(|year| format!("-Xcompiler=-std=gnu++{year}")));
            // `char` binds as `i8`, and is unsigned by default on aarch64. nvcc probes the host
            // compiler without `-Xcompiler` flags, so its own front end must be told too.
            command.args(["-Xcompiler=-fsigned-char", "-Xcicc=--signed_chars"]);
            // This keeps the toolkit's path out of its headers' `__FILE__`.
            let root = job.compiler.toolkit.root.to_str().filter(|it| super::flags::is_plain(it));
            command.args(root.map(|root| format!("-Xcompiler=-fmacro-prefix-map={root}=cuda")));
        }
        run(command.args(job.options()), deadline)
    };

    let (success, log) =
        nvcc(&["-ptx", SOURCE, "-o", PTX, "-arch", &job.arch.virtual_name(), LIST_HEADERS])?;
    let (log, host_headers) = without_headers(&log, job);
    let mut output = Output { success, log, host_headers, ..Output::default() };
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

/// Takes the output of [`LIST_HEADERS`] out of `log`. Gives the rest of the log, and the headers
/// that the user's source includes and that are neither staged files nor part of the toolkit.
fn without_headers(log: &str, job: &Job<'_>) -> (String, Vec<PathBuf>) {
    fn header(line: &str) -> Option<&str> {
        let depth = line
            .split_once(' ')
            .filter(|(dots, _)| !dots.is_empty() && dots.bytes().all(|it| it == b'.'));
        depth
            .map(|(_, path)| path)
            .or_else(|| line.strip_prefix("Note: including file:"))
            .map(str::trim)
    }
    let listed: Vec<&str> = log.lines().filter_map(header).collect();
    let is_listing = |line: &str| {
        header(line).is_some()
            || listed.contains(&line)
            || line.starts_with("Multiple include guards")
    };
    let rest = log.split_inclusive('\n').filter(|line| !is_listing(line.trim_end())).collect();
    let toolkit: Vec<PathBuf> =
        job.compiler.toolkit.includes.iter().filter_map(|it| it.canonicalize().ok()).collect();
    // A distribution puts the toolkit's headers in `/usr/include`, beside those of other libraries.
    let is_toolkits = |path: &Path| {
        let holds =
            |folder: &PathBuf| path.starts_with(folder) && folder != Path::new("/usr/include");
        toolkit.iter().any(holds)
    };
    let reached = listed
        .iter()
        .skip_while(|path| !path.contains("__ck") || path.contains(super::operations::FOLDER))
        .filter(|path| !path.contains("__ck"));
    let outside = reached.map(PathBuf::from).filter(|path| {
        path.is_absolute() && path.canonicalize().is_ok_and(|real| !is_toolkits(&real))
    });
    (rest, outside.collect())
}
