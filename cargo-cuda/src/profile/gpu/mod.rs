//! Profiles a program on a GPU.
//!
//! `nsight` runs Nsight Compute, which leaves a report for each program. `report` reads what it prints of a report,
//! `source` finds the user's line of each instruction, and `sass` turns the instruction's metrics into counters.

mod nsight;
mod report;
mod sass;
mod source;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use cuda_build::__private::{Environment, LINE_INFO};
use cuda_runtime::__private::profile::{Place, Tally};
use cuda_runtime::Device;
use serde::Deserialize;

use super::output::{KernelTime, Measurements, Run};
use super::program::{Program, scratch_folder};
use crate::package::{cargo, printed};
use crate::target::{CargoOptions, Target, use_gpu};
use nsight::Nsight;
pub(crate) use nsight::serve_as_runner;
use report::Report;
use source::Sources;

/// The kernels with which the runtime fills buffers and holds up a stream.
const RUNTIME_KERNELS: [&str; 2] = ["repeat", "cuda_runtime_delay"];

pub(super) fn run(mut program: Program, flags: &[String]) -> Result<Run> {
    let environment = Environment::current();
    let nsight = Nsight::find(&environment, flags, program.folder("nsight")?)?;
    let build_folder = match &mut program.target {
        Target::Cargo { options, .. } => Some(build_apart(options)?),
        Target::Program { .. } => None,
    };
    let (status, listings) = program.run(Some(nsight.runner()?), |command| {
        use_gpu(command.env(LINE_INFO, "1"), &environment)
    })?;
    let has_errors = nsight.show_problems()?;
    let reports = nsight.reports()?;

    let mut sums = Sums::default();
    let sources = Sources::of(&listings);
    reports.iter().for_each(|(_, report)| sums.add(report, &sources));
    if sums.tally.launches == 0 && !has_errors {
        // Asking earlier would keep this process on the GPU, beside the program.
        match Device::gpu(0) {
            Ok(_) => eprintln!("error: Nsight Compute saw no launch of a kernel on a GPU"),
            Err(error) => eprintln!(
                "error: `--gpu` needs a GPU: {}\n\
                 help: `cargo cuda doctor` says more, and without `--gpu` the simulator counts the same things",
                error.to_string().lines().next().unwrap_or_default()
            ),
        }
    }
    if let Some(name) = &sums.without_lines {
        eprintln!(
            "warning: some kernels, such as `{name}`, have no line information\n\
             help: profile a debug build, or let this command build the program, with a toolkit installed"
        );
    }
    let limit = nsight.limit().filter(|_| sums.most_launches >= nsight::LAUNCHES);
    let kernels = sums.times();
    let gpu = Some(Measurements { kernels, limit, reports: keep(&reports, build_folder)? });
    let profile = sums.tally.into_profile();
    Ok(Run { is_whole: profile.launches > 0 && !has_errors, status, profile, gpu })
}

/// Asks for an optimised build in a folder of its own, which it returns. Its kernels differ from a release build's in
/// their lines and architectures, so in the usual folder each kind of build would replace the other.
fn build_apart(options: &mut CargoOptions) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Metadata {
        target_directory: PathBuf,
    }
    let folder = match options.value("--target-dir") {
        Some(folder) => PathBuf::from(folder).join("cuda-profile"),
        None => {
            let mut metadata = cargo();
            metadata.args(["metadata", "--no-deps", "--format-version=1"]);
            metadata.args(options.select(&[], &["--manifest-path", "--config"]));
            let metadata: Metadata = serde_json::from_str(&printed(&mut metadata)?)?;
            let folder = metadata.target_directory.join("cuda-profile");
            options.prepend(["--target-dir".into(), folder.clone().into()]);
            folder
        }
    };
    if !options.has(&["--release", "-r", "--profile"]) {
        options.prepend(["--release".into()]);
    }
    Ok(folder)
}

/// Copies the reports to where they outlast this command, each named after its program.
fn keep(reports: &[(PathBuf, Report)], build_folder: Option<PathBuf>) -> Result<Vec<PathBuf>> {
    if reports.is_empty() {
        return Ok(Vec::new());
    }
    let folder = match build_folder {
        Some(folder) => folder,
        None => scratch_folder()?.keep(),
    };
    let mut kept: Vec<PathBuf> = Vec::new();
    for (path, Report { program, .. }) in reports {
        let name = program.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        let mut copy = folder.join(format!("{name}.ncu-rep"));
        if kept.contains(&copy) {
            copy = folder.join(format!("{name}.{}.ncu-rep", kept.len()));
        }
        let copied = fs::create_dir_all(&folder).and_then(|()| fs::copy(path, &copy));
        copied.with_context(|| format!("{} cannot be written", copy.display()))?;
        kept.push(copy);
    }
    Ok(kept)
}

/// What all reports add up to.
#[derive(Default)]
struct Sums {
    tally: Tally,
    times: BTreeMap<String, Vec<Duration>>,
    /// The most launches that one report has of one symbol.
    most_launches: usize,
    /// One of the user's kernels that has no line information.
    without_lines: Option<String>,
}

impl Sums {
    fn add(&mut self, report: &Report, sources: &Sources) {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for launch in &report.launches {
            let has_lines = launch.instructions.iter().any(|it| !it.lines.is_empty());
            let listed = sources.find(launch);
            if listed.is_none() && RUNTIME_KERNELS.contains(&launch.symbol.as_str()) {
                continue;
            }
            let count = counts.entry(&launch.symbol).or_default();
            *count += 1;
            self.most_launches = self.most_launches.max(*count);
            let foreign = source::Kernel::foreign(&launch.symbol);
            let kernel = listed.unwrap_or(&foreign);
            self.tally.launches += 1;
            self.times.entry(kernel.name.clone()).or_default().extend(launch.duration);
            // Nothing can be done about a library's kernel, such as one of cuBLAS.
            if listed.is_none() && !has_lines && !sources.is_empty() {
                continue;
            }
            if !has_lines {
                self.without_lines.get_or_insert_with(|| kernel.name.clone());
            }
            for (source, counters) in
                kernel.lines(launch).into_iter().zip(sass::count(launch, kernel))
            {
                if let Some(mut counters) = counters {
                    if kernel.author.is_library(source.is_some()) {
                        counters.library_instructions = counters.instructions;
                    }
                    self.tally.add(Place { kernel: kernel.name.clone(), source }, counters);
                }
            }
        }
    }

    fn times(&self) -> Vec<KernelTime> {
        let time = |(name, times): (&String, &Vec<Duration>)| {
            let mut times = times.clone();
            times.sort_unstable();
            let median = *times.get(times.len() / 2)?;
            Some(KernelTime { name: name.clone(), launches: times.len(), median })
        };
        let mut kernels = Vec::from_iter(self.times.iter().filter_map(time));
        kernels.sort_by_key(|it| std::cmp::Reverse(it.median.as_nanos() * it.launches as u128));
        kernels
    }
}
