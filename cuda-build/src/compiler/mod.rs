//! One interface to NVRTC and nvcc.
//!
//! A [`Job`] describes one run of a [`Compiler`]. `program.rs` and `stage.rs` put together the text
//! to compile, `nvrtc/` or `nvcc.rs` compiles it in a child process under a [`Deadline`], and `log/`
//! reads the messages in the [`Output`]. `ptxas/` assembles PTX that the build has changed.

mod allowances;
mod command;
mod deadline;
pub(crate) mod demands;
mod dialect;
pub(crate) mod flags;
pub(crate) mod log;
mod nvcc;
mod nvrtc;
pub(crate) mod operations;
pub(crate) mod paths;
pub(crate) mod program;
mod ptxas;
pub(crate) mod stage;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::cache::{Key, KeyBuilder};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Place};
use crate::environment::{NVCC_VARIABLES, TOOLKIT};
use crate::module::CompilerId;
use crate::request::{CompilerKind, Demands};
use crate::source::Unit;
use crate::toolkit::{OLDEST, Toolkit, installed_ptxas};
pub(crate) use allowances::Allowances;
use deadline::Deadline;
pub(crate) use dialect::Dialect;
use flags::Flags;
use log::Message;
pub use log::usage::Usage;
pub use nvrtc::serve_nvrtc;
use program::{Program, Repairs};
pub use ptxas::Assembler;

/// What a compiler says about itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Capabilities {
    pub(crate) version: (u32, u32),
    archs: Vec<u32>,
}

/// A compiler that is known to start.
#[derive(Clone, Debug)]
pub struct Compiler<'a> {
    /// NVRTC or nvcc.
    pub kind: CompilerKind,
    /// Major and minor.
    pub version: (u32, u32),
    /// The numbers of the architectures that the compiler supports, oldest first.
    pub archs: Vec<u32>,
    pub(crate) toolkit: &'a Toolkit,
    pub(crate) context: &'a Context,
    pub(crate) dialect: Dialect,
    pub(crate) allows: Allowances,
    path: &'a Path,
}

/// How far a compile goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Optimised PTX.
    Ptx,
    /// Optimised PTX, and the cubin that ptxas makes of it.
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
    pub(crate) demands: &'a Demands,
    pub(crate) arch: Arch,
    /// The first architecture of the module, whose symbols all the others must have too.
    pub(crate) first_arch: Arch,
    pub(crate) goal: Goal,
    pub(crate) line_info: bool,
    pub(crate) repairs: &'a Repairs,
    /// C++ that goes after the source, with which `reflect/` asks the compiler about types.
    pub(crate) probes: &'a str,
    /// Whether the run only diagnoses a failure. Such a run does not precompile headers.
    pub(crate) diagnosing: bool,
}

/// What a compiler produced, whether or not it accepted the source.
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

impl Output {
    /// The errors and warnings in the log.
    pub(crate) fn messages(&self) -> Vec<Message> {
        log::parse(&self.log)
    }

    /// The errors in the log.
    pub(crate) fn errors(&self) -> Vec<Message> {
        log::errors(&self.log)
    }

    /// The resources of each kernel, by its symbol. Empty unless the job had `-Xptxas=-v`.
    pub(crate) fn usage(&self) -> BTreeMap<String, Usage> {
        log::usage::parse(&self.log)
    }
}

impl<'a> Compiler<'a> {
    /// The compiler of that `kind` in `toolkit`. `None` if the toolkit has none, and an error if
    /// the compiler does not start or is too old.
    pub fn find(
        context: &'a Context,
        toolkit: &'a Toolkit,
        kind: CompilerKind,
    ) -> Option<Result<Compiler<'a>, Diagnostic>> {
        let (path, probe): (_, fn(&Path, Deadline) -> _) = match kind {
            CompilerKind::Nvrtc => (toolkit.nvrtc.as_deref()?, nvrtc::capabilities),
            CompilerKind::Nvcc => (toolkit.nvcc.as_deref()?, nvcc::capabilities),
        };
        let key = Key::builder("compiler").file(path).finish();
        let deadline = match Deadline::start(&context.environment) {
            Ok(deadline) => deadline,
            Err(error) => return Some(Err(error)),
        };
        let probe = || probe(path, deadline).inspect(|found| context.cache.put_value(key, found));
        let compiler = |capabilities: Capabilities| match capabilities.version {
            (major, minor) if major < OLDEST => Err(format!(
                "it is version {major}.{minor}, and {OLDEST}.0 is the oldest that works"
            )),
            version => Ok(Compiler {
                kind,
                version,
                archs: capabilities.archs,
                toolkit,
                context,
                dialect: Dialect::Cpp17,
                allows: Allowances::FIRST,
                path,
            }),
        };
        let found = context.cache.value(key).map_or_else(probe, Ok).and_then(compiler);
        Some(found.map_err(|reason| unusable(path, &reason)))
    }

    /// The compiler that a build tries first: NVRTC, or else nvcc. `None` without a toolkit.
    pub fn usual(context: &'a Context) -> Option<Result<Compiler<'a>, Diagnostic>> {
        let find = |kind| Compiler::find(context, context.search.toolkit.as_ref()?, kind);
        find(CompilerKind::Nvrtc).or_else(|| find(CompilerKind::Nvcc))
    }

    pub(crate) fn in_dialect(&self, dialect: Dialect) -> Compiler<'a> {
        Compiler { dialect, ..self.clone() }
    }

    pub(crate) fn allowing(&self, allows: Allowances) -> Compiler<'a> {
        Compiler { allows, ..self.clone() }
    }

    /// Whether `error` says that this compiler crashed or did not start.
    pub(crate) fn has_crashed(&self, error: &Diagnostic) -> bool {
        error.message.starts_with(&unusable(self.path, "").message)
    }

    /// Its kind and version.
    pub fn id(&self) -> CompilerId {
        let (major, minor) = self.version;
        CompilerId { kind: self.kind, major, minor }
    }

    /// Whether the compiler can compile for `arch`. The suffix `a` starts at sm_90, and `f` at
    /// sm_100.
    pub(crate) fn knows(&self, arch: Arch) -> bool {
        let first = match arch.suffix {
            Some('a') => 90,
            Some(_) => 100,
            None => 0,
        };
        self.archs.contains(&arch.number) && arch.number >= first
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
        .chain(&toolkit.ptxas)
        .cloned()
        .chain(installed_ptxas(&context.environment))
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
    /// Runs the compiler. An `Err` means that it crashed, did not start or ran out of time.
    /// Mistakes in the source give an `Ok`, with errors in the log.
    pub(crate) fn run(&self) -> Result<Output, Diagnostic> {
        let program = Program::new(self);
        let _token = self.compiler.context.jobs.acquire();
        let deadline = Deadline::start(&self.compiler.context.environment)?;
        let output = match self.compiler.kind {
            CompilerKind::Nvrtc => nvrtc::compile(self, &program, deadline),
            CompilerKind::Nvcc => nvcc::compile(self, &program, deadline),
        };
        output.map_err(|reason| {
            if deadline.has_passed() {
                deadline.exceeded(&self.compiler.id().to_string())
            } else {
                unusable(self.compiler.path, &reason)
            }
        })
    }

    /// The options that both compilers spell the same.
    fn options(&self) -> impl Iterator<Item = &str> {
        let debug_info = self.goal == Goal::DebugInfo;
        let passed = self.flags.passed.iter().map(|(word, _)| word.as_str());
        let own_debug = self.flags.has_debug();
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
