//! `cargo cuda inspect`: prints the signatures, the resources or the PTX of a crate's kernels.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cuda_build::__private::{Code, Purpose, Record, closest};

use crate::package::{self, Selection};

/// Lists the crate's kernels with their Rust signatures, registers, shared memory and spills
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
        let scope = kernel.name.rsplit_once("::").map(|(scope, _)| format!("  // in {scope}"));
        writeln!(out, "\n  {}{}", kernel.signature, scope.unwrap_or_default())?;
        if record.code.iter().all(|code| code.usage.is_empty()) {
            writeln!(out, "    measuring it needs a toolkit: run `cargo cuda setup`")?;
            continue;
        }
        writeln!(out, "    arch     registers     shared     stack  spill stores  spill loads")?;
        for Code { arch, usage, .. } in &record.code {
            let Some(usage) = usage.get(&kernel.symbol) else { continue };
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
    }
    writeln!(out)
}
