//! One interface to NVRTC and nvcc.

pub(crate) mod flags;
mod limit;
mod nvcc;
mod nvrtc;
pub(crate) mod paths;
pub(crate) mod program;
pub(crate) mod stage;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Place};
use crate::environment::{NVCC_VARIABLES, TOOLKIT};
use crate::request::CompilerKind;
use crate::source::Unit;
use crate::store::{Key, KeyBuilder};
use crate::toolkit::{OLDEST, Toolkit};
use flags::Flags;
use limit::Deadline;
pub use nvrtc::serve_nvrtc;
use program::{Program, Repairs};

/// What a compiler says about itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    /// Major and minor.
    pub version: (u32, u32),
    /// The numbers of the architectures that it supports, in order.
    pub archs: Vec<u32>,
}

/// A compiler that is known to start.
#[derive(Clone, Debug)]
pub struct Compiler<'a> {
    /// Which of the two it is.
    pub kind: CompilerKind,
    /// Its version and architectures.
    pub facts: Facts,
    pub(crate) toolkit: &'a Toolkit,
    pub(crate) context: &'a Context,
    /// NVRTC rejects a `constexpr` function without `__device__`, which nvcc accepts, unless this
    /// is set. But it also hides the mistake of leaving `__device__` off any other function.
    pub(crate) unmarked_is_device: bool,
    path: &'a Path,
}

/// How far a compile goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Optimised PTX.
    Ptx,
    /// That, and what ptxas makes of it.
    MachineCode,
    /// Unoptimised PTX with DWARF in it.
    DebugInfo,
}

/// One run of a compiler.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) compiler: &'a Compiler<'a>,
    pub(crate) unit: &'a Unit,
    pub(crate) flags: &'a Flags,
    pub(crate) instances: &'a [(String, String)],
    pub(crate) arch: Arch,
    pub(crate) goal: Goal,
    pub(crate) line_info: bool,
    pub(crate) repairs: &'a Repairs,
    /// C++ that goes after the source, to ask the compiler about it.
    pub(crate) probes: &'a str,
    /// Whether it only looks into a failure, so that nothing is worth keeping for a later build.
    pub(crate) diagnosing: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Output {
    pub(crate) success: bool,
    pub(crate) log: String,
    /// Also there when only ptxas failed.
    pub(crate) ptx: String,
    pub(crate) cubin: Vec<u8>,
    /// The headers that nvcc's host compiler found by itself.
    pub(crate) host_headers: Vec<PathBuf>,
}

impl<'a> Compiler<'a> {
    /// The compiler of that `kind` in `toolkit`, if it has one.
    pub fn find(
        context: &'a Context,
        toolkit: &'a Toolkit,
        kind: CompilerKind,
    ) -> Option<Result<Compiler<'a>, Diagnostic>> {
        let (path, probe): (_, fn(&Path, Deadline) -> _) = match kind {
            CompilerKind::Nvrtc => (toolkit.nvrtc.as_deref()?, nvrtc::facts),
            CompilerKind::Nvcc => (toolkit.nvcc.as_deref()?, nvcc::facts),
        };
        let key = Key::builder("compiler").file(path).finish();
        let deadline = match Deadline::start(&context.environment) {
            Ok(deadline) => deadline,
            Err(error) => return Some(Err(error)),
        };
        let probe = || probe(path, deadline).inspect(|facts| context.cache.put_fact(key, facts));
        let facts =
            context.cache.fact(key).map_or_else(probe, Ok).and_then(|facts| match facts.version {
                (major, minor) if major < OLDEST => Err(format!(
                    "it is version {major}.{minor}, and {OLDEST}.0 is the oldest that works"
                )),
                _ => Ok(facts),
            });
        let compiler =
            |facts| Compiler { kind, facts, toolkit, context, unmarked_is_device: false, path };
        Some(facts.map(compiler).map_err(|reason| unusable(path, &reason)))
    }

    /// For example `NVRTC 13.0`.
    pub fn name(&self) -> String {
        let kind = if self.kind == CompilerKind::Nvrtc { "NVRTC" } else { "nvcc" };
        format!("{kind} {}.{}", self.facts.version.0, self.facts.version.1)
    }

    pub(crate) fn knows(&self, arch: Arch) -> bool {
        let first = match arch.suffix {
            Some('a') => 90,
            Some(_) => 100,
            None => 0,
        };
        self.facts.archs.contains(&arch.number) && arch.number >= first
    }

    fn identify(&self, key: KeyBuilder) -> KeyBuilder {
        identify(key, self.context, self.toolkit)
    }
}

/// Adds to `key` what tells one installation of the compilers from another, without running them.
pub(crate) fn identify(mut key: KeyBuilder, context: &Context, toolkit: &Toolkit) -> KeyBuilder {
    key = key.bytes(env!("CARGO_PKG_VERSION")).bytes(env!("SOURCE_HASH"));
    // An installer replaces files, which changes the dates of the folders that hold them.
    let parts = ["", "cub", "cuda", "crt"];
    let folders = toolkit.includes.iter().flat_map(|folder| parts.map(|part| folder.join(part)));
    key = toolkit
        .nvrtc
        .iter()
        .chain(&toolkit.nvcc)
        .cloned()
        .chain(folders)
        .fold(key, |key, it| key.file(&it));
    if toolkit.nvcc.is_some() {
        let environment = &context.environment;
        key = key.value(
            &NVCC_VARIABLES.map(|name| environment.get(name).map(|it| it.to_string_lossy())),
        );
        let host = environment.which(if environment.windows { "cl" } else { "gcc" });
        key = key.file(&host.unwrap_or_default());
    }
    key
}

fn unusable(path: &Path, reason: &str) -> Diagnostic {
    Diagnostic::new(Place::Call, format!("the CUDA compiler {} failed: {reason}", path.display()))
        .help(format!("reinstall that toolkit, or set {TOOLKIT} to the folder of another"))
}

impl Job<'_> {
    /// An `Err` is the compiler's own failure. Mistakes in the source are in the output.
    pub(crate) fn run(&self) -> Result<Output, Diagnostic> {
        let program = Program::new(self);
        let _slot = self.compiler.context.slots.acquire();
        let deadline = Deadline::start(&self.compiler.context.environment)?;
        let output = match self.compiler.kind {
            CompilerKind::Nvrtc => nvrtc::compile(self, &program, deadline),
            CompilerKind::Nvcc => nvcc::compile(self, &program, deadline),
        };
        output.map_err(|reason| {
            if deadline.has_passed() {
                deadline.exceeded(&self.compiler.name())
            } else {
                unusable(self.compiler.path, &reason)
            }
        })
    }

    /// The options that both compilers spell the same.
    fn options(&self) -> impl Iterator<Item = &str> {
        let debug_info = self.goal == Goal::DebugInfo;
        let passed = self.flags.passed.iter().map(|(word, _)| word.as_str());
        let own_debug = passed.clone().any(|word| matches!(word, "-G" | "--device-debug"));
        let wanted = match (debug_info, self.line_info && !own_debug) {
            (true, _) => &["-G", "-w"][..],
            (false, true) => &["-lineinfo"],
            (false, false) => &[],
        };
        // NVRTC rejects an option that is given twice.
        let repeats = move |word: &str| match word {
            "-lineinfo" | "--generate-line-info" => !wanted.is_empty(),
            "-G" | "--device-debug" | "-w" | "--disable-warnings" => debug_info,
            _ => false,
        };
        let suits =
            |word: &str| self.compiler.kind == CompilerKind::Nvcc || Flags::suits_nvrtc(word);
        wanted.iter().copied().chain(passed.filter(move |word| suits(word) && !repeats(word)))
    }
}
