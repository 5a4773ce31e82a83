//! `cargo cuda prepare`: fills or checks a crate's `.cuda-kernels`, from the answers to a query.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use cuda_build::__private::{FOLDER, Purpose, prepared_files};

use crate::archive;
use crate::package::{self, Answers, Package, Selection};

/// Stores the crate's compiled kernels in .cuda-kernels, so that it builds with no toolkit
#[derive(clap::Args)]
pub(crate) struct Options {
    /// Change nothing, and fail unless the folder fits the source. This needs no toolkit
    #[arg(long)]
    check: bool,
    /// The machine code that a trailing `..` adds: `all`, `native`, or a list such as `sm_86,sm_90`
    #[arg(long, value_name = "LIST", default_value = "all", value_parser = package::architectures)]
    arch: String,
    #[command(flatten)]
    selection: Selection,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let packages = options.selection.packages()?;
    let purpose = if options.check { Purpose::Check } else { Purpose::Prepare };
    let (mut any, mut fits) = (false, true);
    for package in &packages {
        let answers = options.selection.query(package, purpose, &options.arch)?;
        if answers.records.is_empty() && prepared_files(package.folder()).is_empty() {
            continue;
        }
        any = true;
        if options.check {
            fits &= check(package, &answers)?;
        } else {
            store(package, &answers)?;
        }
    }
    if !any {
        return Err(package::no_calls(&packages));
    }
    Ok(if fits { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The files in the package's folder that belong to no call.
fn unused(package: &Package, answers: &Answers) -> Vec<PathBuf> {
    let mut files = prepared_files(package.folder());
    files.retain(|path| !answers.records.iter().any(|record| path.ends_with(&record.name)));
    files
}

/// Prints what is wrong with the package's prepared kernels. True if nothing is.
fn check(package: &Package, answers: &Answers) -> Result<bool> {
    let stale = answers.records.iter().filter_map(|record| {
        Some(format!("{}:{}: {}", record.place.0, record.place.1, record.problem.as_ref()?))
    });
    let mut problems: Vec<String> = stale.collect();
    if problems.is_empty() {
        let unused = unused(package, answers);
        problems.extend(unused.iter().map(|path| format!("no call uses {}", path.display())));
    }
    problems.dedup();
    if problems.is_empty() {
        let left_out = archive::left_out(package, &prepared_files(package.folder()))?;
        problems
            .extend((!left_out.is_empty()).then(|| format!("`cargo package` leaves out {FOLDER}")));
    }
    for problem in &problems {
        eprintln!("error: {}: {problem}", package.name);
    }
    if problems.is_empty() {
        eprintln!("{}: {FOLDER} is up to date", package.name);
    } else {
        eprintln!("help: run `cargo cuda prepare`");
    }
    Ok(problems.is_empty())
}

/// Copies the new prepared files into the package, and removes those that no call uses.
fn store(package: &Package, answers: &Answers) -> Result<()> {
    let folder = package.folder().join(FOLDER);
    let failed = || format!("cannot write to {}", folder.display());
    fs::create_dir_all(&folder).with_context(failed)?;
    let names: BTreeSet<&str> = answers.records.iter().map(|it| it.name.as_str()).collect();
    let mut size = 0;
    for name in &names {
        let (path, bytes) = (folder.join(name), fs::read(answers.folder.path().join(name))?);
        size += bytes.len();
        if fs::read(&path).ok().as_ref() != Some(&bytes) {
            let scratch = path.with_extension("new.kernels");
            fs::write(&scratch, bytes)
                .and_then(|()| fs::rename(&scratch, &path))
                .with_context(failed)?;
        }
    }
    for path in unused(package, answers) {
        fs::remove_file(path).with_context(failed)?;
    }

    let list = |items: Vec<String>| {
        let mut seen = BTreeSet::new();
        items.into_iter().filter(|it| seen.insert(it.clone())).collect::<Vec<_>>().join(", ")
    };
    let records = &answers.records;
    eprintln!(
        "{}: {FOLDER} holds {} call{} in {} KiB",
        package.name,
        names.len(),
        if names.len() == 1 { "" } else { "s" },
        size.div_ceil(1024)
    );
    if records.is_empty() {
        return Ok(());
    }
    let compilers = list(records.iter().map(|it| it.compiler.to_string()).collect());
    let archs = list(records.iter().flat_map(|it| &it.code).map(|it| it.arch.clone()).collect());
    eprintln!("  made by {compilers} for {archs}");
    if records.iter().any(|it| it.compiler.major > 12) {
        eprintln!(
            "note: drivers for CUDA 12 cannot load this code; to serve them too, prepare with the toolkit of `cargo cuda setup --cuda 12`"
        );
    }
    let inputs: BTreeSet<&PathBuf> = records.iter().flat_map(|it| &it.inputs).collect();
    archive::include(package, &inputs.into_iter().cloned().collect::<Vec<_>>())
}
