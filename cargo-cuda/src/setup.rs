//! `cargo cuda setup`: installs a toolkit, and says whether builds will use it.

use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use cuda_build::__private::{Edition, Environment, Search, TOOLKIT};

/// Installs NVIDIA's compiler and headers into your cache folder, with pip or uv
#[derive(clap::Args)]
pub(crate) struct Options {
    /// Install nvcc too, for sources with host code. It needs a host C++ compiler
    #[arg(long)]
    nvcc: bool,
    /// The major version [default: 13, or 12 under a driver that is too old for 13]
    #[arg(long, value_name = "VERSION", value_parser = ["12", "13"])]
    cuda: Option<String>,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let environment = Environment::current();
    let edition = match (options.cuda.as_deref(), options.nvcc) {
        (Some("12"), true) => bail!(
            "NVIDIA has no wheel of nvcc 12\nhelp: leave out `--nvcc`, or install the CUDA Toolkit 12 with NVIDIA's installer"
        ),
        (Some("12"), false) => Edition::Cuda12,
        (_, true) => Edition::Cuda13WithNvcc,
        (Some(_), false) => Edition::Cuda13,
        (None, false) => Edition::usual(&environment),
    };
    eprintln!("setting up `{}`", edition.requirement());
    let installed = edition.install(&environment, true).map_err(|reason| anyhow!(reason))?;
    eprintln!("the toolkit is in {}", installed.root.display());
    match Search::run(&environment).toolkit {
        Some(chosen) if chosen == installed => eprintln!("builds will use it"),
        chosen => {
            let other = chosen
                .map_or("no toolkit".into(), |it| format!("the one in {}", it.root.display()));
            eprintln!(
                "note: builds use {other}\nhelp: to use this one, set {TOOLKIT} to {}",
                installed.root.display()
            );
        }
    }
    Ok(ExitCode::SUCCESS)
}
