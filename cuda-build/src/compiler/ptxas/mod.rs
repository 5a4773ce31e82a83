//! Assembles PTX into a cubin with ptxas, for PTX that has changed since a compiler made it.
//!
//! NVRTC has ptxas built in, but takes no PTX. nvJitLink does, but assembles it as relocatable code,
//! which differs from what the compilers make: a division, for one, becomes a call.

mod options;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Compiler, Deadline, Job, Output, command};
use crate::cache::Key;
use crate::diagnostic::{Diagnostic, Place};
use crate::environment::TOOLKIT;
use crate::toolkit::PtxasWheel;

const PTX: &str = "kernel.ptx";
const CUBIN: &str = "kernel.cubin";

/// A ptxas that is known to start.
#[derive(Clone, Debug)]
pub struct Assembler {
    /// The program.
    pub path: PathBuf,
    /// Major and minor.
    pub version: (u32, u32),
}

impl Compiler<'_> {
    /// The wheel with the ptxas of this compiler's version.
    fn ptxas_wheel(&self) -> PtxasWheel {
        PtxasWheel { version: self.version }
    }

    /// A ptxas that reads this compiler's PTX: the toolkit's own, or else one that was installed
    /// for it.
    ///
    /// # Errors
    /// If there is none that starts and is at least as new as the compiler.
    pub fn assembler(&self) -> Result<Assembler, Diagnostic> {
        let (context, wheel) = (self.context, self.ptxas_wheel());
        let deadline = Deadline::start(&context.environment)?;
        let mut notes = Vec::new();
        for path in self.toolkit.ptxas.clone().into_iter().chain(wheel.find(&context.environment)) {
            let key = Key::builder("assembler").file(&path).finish();
            let probe =
                || command::version(&path, deadline).inspect(|it| context.cache.put_value(key, it));
            notes.push(match context.cache.value(key).map_or_else(probe, Ok) {
                Ok(version) if version >= self.version => return Ok(Assembler { path, version }),
                Ok((major, minor)) => format!(
                    "{} is version {major}.{minor}, which cannot read the PTX of {}",
                    path.display(),
                    self.id()
                ),
                Err(reason) => format!("{} does not run: {reason}", path.display()),
            });
        }
        Err(self.missing_assembler(notes))
    }

    /// Installs a ptxas unless [`Compiler::assembler`] finds one. With `show_progress`, pip writes
    /// to the terminal.
    ///
    /// # Errors
    /// A message that says what failed.
    pub fn provide_assembler(&self, show_progress: bool) -> Result<Assembler, String> {
        self.assembler().or_else(|_| {
            self.ptxas_wheel().install(&self.context.environment, show_progress)?;
            self.assembler().map_err(|error| error.text())
        })
    }

    fn missing_assembler(&self, notes: Vec<String>) -> Diagnostic {
        let (environment, wheel) = (&self.context.environment, self.ptxas_wheel());
        let message = format!(
            "checked kernels need the assembler ptxas, and the toolkit in {} has {}",
            self.toolkit.root.display(),
            if notes.is_empty() { "none" } else { "none that works" }
        );
        let mut error =
            notes.into_iter().fold(Diagnostic::new(Place::Call, message), Diagnostic::note);
        error = error.help("run `cargo cuda setup`, which installs it");
        if environment.get(TOOLKIT).is_none() {
            error = error.help(if cfg!(feature = "fetch-toolkit") {
                "or run `cargo clean -p cuda-macros`, with `--release` for a release build, so that \
                 `fetch-toolkit` tries again to download it"
            } else {
                "or let the build install it: `cargo add cuda-runtime --features fetch-toolkit`"
            });
        }
        match wheel.folder(environment) {
            Some(folder) => error.help(format!(
                "or run `pip install --upgrade --no-deps --target \"{}\" \"{}\"`",
                folder.display(),
                wheel.requirement()
            )),
            None => error,
        }
    }
}

impl Job<'_> {
    /// Assembles `ptx` for the job's architecture, as its compiler would have. An `Err` means that
    /// a flag is refused, or that ptxas is missing, crashed or ran out of time. Mistakes in the PTX
    /// give an `Ok`, with errors in the log.
    pub(crate) fn assemble(&self, ptx: &str) -> Result<Output, Diagnostic> {
        let mut options = options::options(self.flags, self.line_info)?;
        options.extend([format!("-arch={}", self.arch), "-v".to_owned()]);
        let Assembler { path, version: (major, minor) } = self.compiler.assembler()?;
        let _token = self.compiler.context.jobs.acquire();
        let deadline = Deadline::start(&self.compiler.context.environment)?;
        run(&path, &options, ptx, deadline).map_err(|reason| {
            if deadline.has_passed() {
                deadline.exceeded(&format!("ptxas {major}.{minor}"))
            } else {
                super::unusable(&path, &reason)
            }
        })
    }
}

fn run(ptxas: &Path, options: &[String], ptx: &str, deadline: Deadline) -> Result<Output, String> {
    let io = |error: std::io::Error| format!("its scratch folder failed: {error}");
    let scratch = tempfile::Builder::new().prefix("cuda-kernel").tempdir().map_err(io)?;
    fs::write(scratch.path().join(PTX), ptx).map_err(io)?;
    let mut command = Command::new(ptxas);
    command.current_dir(scratch.path()).args([PTX, "-o", CUBIN, "-m64"]).args(options);
    let (success, log) = command::run(&mut command, deadline)?;
    let mut output = Output { success, log, ptx: ptx.to_owned(), ..Output::default() };
    if success {
        output.cubin = fs::read(scratch.path().join(CUBIN)).map_err(io)?;
    } else if output.errors().is_empty() {
        return Err(format!("it crashed, and printed {:?}", output.log.trim()));
    }
    Ok(output)
}
