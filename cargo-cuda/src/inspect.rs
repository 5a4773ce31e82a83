//! `cargo cuda inspect`: prints the signatures, the resources, the checks or the PTX of a crate's kernels.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cuda_build::__private::{CheckCount, Code, Purpose, Record, closest};

use crate::package::{self, Selection};

/// Lists the crate's kernels with their Rust signatures, registers, shared memory, spills and checks
#[derive(clap::Args)]
pub(crate) struct Options {
    /// Only the kernels whose names contain this
    #[arg(value_name = "KERNEL")]
    filter: Option<String>,
    /// Print the PTX of the calls that hold them, for each named architecture and each in --arch
    #[arg(long)]
    ptx: bool,
    /// What a trailing `..` adds: `all`, `native`, or a list such as `sm_86,sm_90` [default: all]
    #[arg(long, value_name = "LIST", value_parser = package::architectures)]
    arch: Option<String>,
    #[command(flatten)]
    selection: Selection,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let packages = options.selection.packages()?;
    let newer = options.arch.as_deref().unwrap_or(if options.ptx { "" } else { "all" });
    let mut records = Vec::new();
    for package in &packages {
        let answers = options.selection.query(package, Purpose::Inspect, newer)?;
        records.extend(answers.records.into_iter().map(|record| (package, record)));
    }
    if records.is_empty() {
        return Err(package::no_calls(&packages));
    }
    let filter = options.filter.as_deref().unwrap_or_default();
    let names = records.iter().flat_map(|(_, record)| &record.kernels).map(|it| it.name.as_str());
    ensure!(
        names.clone().any(|name| name.contains(filter)),
        "no kernel has `{filter}` in its name\nhelp: {}",
        closest(filter, names)
            .map_or("leave the name out to list all".into(), |it| format!("write `{it}`"))
    );

    let out = &mut io::stdout().lock();
    for (package, record) in &mut records {
        record.kernels.retain(|kernel| kernel.name.contains(filter));
        if record.kernels.is_empty() {
            continue;
        }
        let (file, line) = &record.place;
        let heading = format!("{}: {file}:{line} ({})", package.name, record.compiler);
        if options.ptx {
            for Code { arch, ptx, .. } in &record.code {
                writeln!(out, "// {heading}, {arch}\n{ptx}")?;
            }
        } else {
            writeln!(out, "{heading}")?;
            write_kernels(out, record)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn write_kernels(out: &mut impl Write, record: &Record) -> io::Result<()> {
    for kernel in &record.kernels {
        // The signature of a generic's instance names the instance, with its namespaces.
        let scope = kernel.name.rsplit_once("::").filter(|_| !kernel.name.contains('<'));
        let scope = scope.map(|(scope, _)| format!("  // in {scope}"));
        writeln!(out, "\n  {}{}", kernel.signature, scope.unwrap_or_default())?;
        write_resources(out, &record.code, &kernel.symbol)?;
        write_checks(out, &record.code, &kernel.symbol)?;
    }
    writeln!(out)
}

fn write_resources(out: &mut impl Write, code: &[Code], symbol: &str) -> io::Result<()> {
    if code.iter().all(|code| code.usage.is_empty()) {
        return writeln!(out, "    measuring it needs a toolkit: run `cargo cuda setup`");
    }
    writeln!(out, "    arch     registers     shared     stack  spill stores  spill loads")?;
    for Code { arch, usage, .. } in code {
        let Some(usage) = usage.get(symbol) else { continue };
        writeln!(
            out,
            "    {arch:<8} {:>9} {:>8} B {:>7} B {:>11} B {:>10} B",
            usage.registers,
            usage.shared_bytes,
            usage.stack_bytes,
            usage.spill_store_bytes,
            usage.spill_load_bytes
        )?;
    }
    Ok(())
}

/// One line for each run of architectures with the same checks. An unchecked kernel gets none.
fn write_checks(out: &mut impl Write, code: &[Code], symbol: &str) -> io::Result<()> {
    let counts: Vec<(&str, &CheckCount)> =
        code.iter().filter_map(|it| Some((&*it.arch, it.checks.get(symbol)?))).collect();
    for run in counts.chunk_by(|(_, a), (_, b)| a == b) {
        let archs: Vec<&str> = run.iter().map(|(arch, _)| *arch).collect();
        let on = (run.len() < counts.len()).then(|| format!(" on {}", archs.join(", ")));
        writeln!(out, "    checked{}: {}", on.unwrap_or_default(), describe(run[0].1))?;
    }
    Ok(())
}

fn describe(count: &CheckCount) -> String {
    let CheckCount { accesses, checks, checks_in_loops, lines_in_loops } = count;
    let mut text = format!(
        "{checks} {} for {accesses} {}",
        if *checks == 1 { "check" } else { "checks" },
        if *accesses == 1 { "access" } else { "accesses" }
    );
    text += &match checks_in_loops {
        0 => ", none inside a loop".to_owned(),
        1 => ", 1 inside a loop".to_owned(),
        several => format!(", {several} inside loops"),
    };
    let lines: Vec<String> =
        lines_in_loops.iter().map(|(file, line)| format!("{file}:{line}")).collect();
    if lines.is_empty() { text } else { format!("{text}, at {}", lines.join(", ")) }
}
