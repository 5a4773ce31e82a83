//! `cargo cuda setup`: installs a toolkit and its assembler, and says whether builds will use it.

use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use cuda_build::__private::{
    Compiler, CompilerKind, Context, Edition, Environment, Profile, TOOLKIT, Toolkit,
};

/// Installs NVIDIA's compiler, assembler and headers into your cache folder, with pip or uv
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
    let context =
        Context::new(environment, Profile { debug: false, aarch64: false, simulator: false });
    // The toolkit that builds use may be the user's own, and lack ptxas too.
    let other = context.search.toolkit.as_ref().filter(|&it| *it != installed);
    other.into_iter().chain([&installed]).try_for_each(|it| provide_assembler(&context, it))?;
    match context.search.toolkit {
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

/// Installs a ptxas for `toolkit` if it needs one. A compiler that does not start is for `doctor`
/// to report.
fn provide_assembler(context: &Context, toolkit: &Toolkit) -> Result<()> {
    let kinds = [CompilerKind::Nvrtc, CompilerKind::Nvcc];
    let mut compilers =
        kinds.iter().filter_map(|&kind| Compiler::find(context, toolkit, kind)?.ok());
    compilers.try_for_each(|compiler| {
        if compiler.assembler().is_err() {
            eprintln!("setting up ptxas for {}", compiler.id());
            let assembler = compiler.provide_assembler(true).map_err(|reason| anyhow!(reason))?;
            eprintln!("the assembler is {}", assembler.path.display());
        }
        Ok(())
    })
}
