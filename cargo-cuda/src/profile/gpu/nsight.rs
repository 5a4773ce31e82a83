//! Runs Nsight Compute's `ncu`: around the user's programs, and then on the reports that it has left.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use cuda_build::__private::Environment;

use super::report::{self, Pages, Report};
use crate::profile::program::run_to_the_end;
use crate::target::{Runner, does_not_start, exit_code, find_tool, is_option, with_defaults};

/// How many launches of each kernel are measured. Each runs three times, and takes a tenth of a second or more.
pub(super) const LAUNCHES: usize = 10;

/// The options with which a user chooses launches. `--kernel-id` would override some of them.
const FILTERS: [&str; 8] = [
    "--kernel-id",
    "--kernel-name",
    "-k",
    "--kernel-name-base",
    "--launch-count",
    "-c",
    "--launch-skip",
    "-s",
];

/// The options that would take the report or the messages away from this command.
const RESERVED: [&str; 7] = ["--export", "-o", "--import", "-i", "--log-file", "--quiet", "--mode"];

/// The first argument with which this tool starts itself as the runner. It is not for users.
const AS_RUNNER: &str = "__run-nsight";

const REPORT: &str = "ncu-rep";
const LOG: &str = "log";

pub(super) struct Nsight<'a> {
    path: PathBuf,
    /// The user's.
    flags: &'a [String],
    /// For the reports and the logs.
    folder: PathBuf,
}

impl Nsight<'_> {
    pub(super) fn find<'a>(
        environment: &Environment,
        flags: &'a [String],
        folder: PathBuf,
    ) -> Result<Nsight<'a>> {
        if let Some(flag) = flags.iter().find(|it| is_option(it, &RESERVED) || *it == "--metrics") {
            bail!(
                "Nsight Compute cannot get `{flag}`, because this command reads its report\n\
                 help: remove it: the report is kept, and `--flag=--metrics=LIST` adds metrics to it"
            );
        }
        // On Windows, the toolkit puts a batch file of this name on `PATH`.
        let batch_file = || {
            let folders = std::env::split_paths(environment.get("PATH").filter(|_| cfg!(windows))?);
            folders.map(|it| it.join("ncu.bat")).find(|it| it.is_file())
        };
        let path = find_tool(environment, "ncu").or_else(batch_file).context(
            "Nsight Compute's `ncu` is neither on PATH nor in a toolkit\n\
             help: install NVIDIA's CUDA Toolkit, or conda-forge's package nsight-compute\n\
             help: or leave out `--gpu`, and the simulator counts the same things",
        )?;
        Ok(Nsight { path, flags, folder })
    }

    /// How many launches of each kernel are measured, unless the user has chosen them.
    pub(super) fn limit(&self) -> Option<usize> {
        (!self.flags.iter().any(|it| is_option(it, &FILTERS))).then_some(LAUNCHES)
    }

    pub(super) fn runner(&self) -> Result<Runner> {
        let (more, flags): (Vec<_>, Vec<_>) =
            self.flags.iter().cloned().partition(|it| is_option(it, &["--metrics"]));
        let more = more.iter().filter_map(|it| Some(it.split_once('=')?.1));
        let metrics = Vec::from_iter(report::metrics().chain(more)).join(",");
        let mut usual = vec![
            ("--metrics", metrics),
            ("--target-processes", "all".into()),
            // Locked clocks would slow down whatever else uses the GPU.
            ("--clock-control", "none".into()),
        ];
        if let Some(limit) = self.limit() {
            let numbers = Vec::from_iter((1..=limit).map(|it| it.to_string())).join("|");
            // Launches are numbered by name, and the instances of a template differ only in this one.
            usual.push(("--kernel-name-base", "mangled".into()));
            usual.push(("--kernel-id", format!(":::^({numbers})$")));
        }
        let own = [AS_RUNNER.as_ref(), self.folder.as_os_str(), self.path.as_os_str()];
        let own = own.map(|it| it.to_string_lossy().into_owned());
        let flags = own.into_iter().chain(with_defaults(usual, &flags)).collect();
        Ok(Runner { path: std::env::current_exe()?, flags })
    }

    /// The files of one kind, oldest first.
    fn files(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::from_iter(fs::read_dir(&self.folder)?.flatten().map(|it| it.path()));
        paths.retain(|path| path.extension().is_some_and(|it| it == extension));
        paths.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        Ok(paths)
    }

    /// Passes on the logs' errors and warnings, once each. True if there was an error.
    pub(super) fn show_problems(&self) -> Result<bool> {
        // The program's failure is not the tool's, and not every test program launches a kernel.
        let expected =
            ["application returned an error", "unmodified GPU clocks", "No kernels were profiled"];
        let (mut shown, mut has_errors) = (BTreeSet::new(), false);
        for path in self.files(LOG)? {
            for line in String::from_utf8_lossy(&fs::read(path)?).lines() {
                if expected.iter().any(|it| line.contains(it)) || !shown.insert(line.to_owned()) {
                    continue;
                }
                if let Some(warning) = line.strip_prefix("==WARNING== ") {
                    eprintln!("warning: Nsight Compute: {warning}");
                } else if let Some(error) = line.strip_prefix("==ERROR== ") {
                    eprintln!("error: Nsight Compute: {error}");
                    advice(error).iter().for_each(|help| eprintln!("help: {help}"));
                    has_errors = true;
                }
            }
        }
        Ok(has_errors)
    }

    /// Each report that has a launch, with its path.
    pub(super) fn reports(&self) -> Result<Vec<(PathBuf, Report)>> {
        let mut reports = Vec::new();
        for path in self.files(REPORT)? {
            // Each page takes `ncu` a second or more.
            let [times, instructions, lines] = std::thread::scope(|scope| {
                let path = &path;
                let imports =
                    report::PAGES.map(|page| scope.spawn(move || self.import(path, page)));
                imports.map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            });
            let pages = Pages { times: &times?, instructions: &instructions?, lines: &lines? };
            let report = Report::parse(pages).context(
                "Nsight Compute prints its report in a form that is not known here\n\
                 help: use a newer one: 2025.3 is known to work",
            )?;
            reports.extend((!report.launches.is_empty()).then_some((path, report)));
        }
        Ok(reports)
    }

    fn import(&self, report: &Path, page: &[&str]) -> Result<String> {
        let mut command = Command::new(&self.path);
        command.arg("--import").arg(report).args(page).env("LC_ALL", "C");
        command.args(["--csv", "--print-units=base", "--print-kernel-base=mangled"]);
        let output = command.output().with_context(|| does_not_start(&command))?;
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        ensure!(
            output.status.success(),
            "Nsight Compute cannot read its own report: {}{}",
            printed.lines().last().unwrap_or_default(),
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        Ok(printed)
    }
}

/// Runs `ncu` if this process was started as the runner. Cargo starts one for each test program, and each needs a log
/// of its own, for which `ncu` has no option.
pub(crate) fn serve_as_runner() -> Option<Result<ExitCode>> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|it| it == AS_RUNNER)?;
    let stem = Path::new(&words.next()?).join(std::process::id().to_string());
    let [report, log] = [REPORT, LOG].map(|it| stem.with_extension(it).display().to_string());
    let mut command = Command::new(words.next()?);
    // In the name of a report, `%` starts a macro.
    command.arg(format!("--export={}", report.replace('%', "%%")));
    command.arg(format!("--log-file={log}")).args(words);
    Some(run_to_the_end(&mut command).map(exit_code))
}

/// What to do about one of Nsight Compute's errors.
fn advice(error: &str) -> &'static [&'static str] {
    const SIMULATE: &str =
        "or leave out `--gpu`: the simulator counts the same things, and needs no GPU";
    if error.contains("ERR_NVGPUCTRPERM") {
        &[
            "run as root, in a container with `--cap-add SYS_ADMIN`, or load the driver with NVreg_RestrictProfilingToAdminUsers=0",
            SIMULATE,
        ]
    } else if error.contains("driver resource was unavailable") {
        &["stop whatever else reads the GPU's counters, such as DCGM or another profiler", SIMULATE]
    } else if ["CUDA driver", "not supported", "initialize the profiler"]
        .iter()
        .any(|it| error.contains(it))
    {
        &["use a GPU and a driver that this version of Nsight Compute supports", SIMULATE]
    } else {
        &[]
    }
}
