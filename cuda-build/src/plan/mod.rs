//! Compiles a request that the cache does not have: chooses the compiler and the architectures.
//!
//! `images.rs` makes one attempt with one compiler. If that fails, the diagnosis may name a
//! [`Retry`], and the attempt is repeated with NVRTC set up differently or with nvcc.

pub(crate) mod checked;
mod hidden_kernels;
mod images;
mod registers;

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::arch::{self, Arch, NewerArchs};
use crate::compiler::Compiler;
use crate::compiler::flags::Flags;
use crate::context::Context;
use crate::diagnose::{Diagnosis, Retry};
use crate::diagnostic::{Diagnostic, Setting};
use crate::module::Module;
use crate::request::{CompilerKind, Request};
use crate::source::Unit;
use crate::toolkit::Toolkit;

/// A module, and the headers that nvcc's host compiler found for it.
pub(crate) type Compiled = (Module, BTreeSet<PathBuf>);

/// Everything that compiling one request needs.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub(crate) context: &'a Context,
    pub(crate) toolkit: &'a Toolkit,
    pub(crate) request: &'a Request,
    pub(crate) flags: &'a Flags,
    pub(crate) unit: &'a Unit,
    pub(crate) newer: &'a NewerArchs,
}

impl Plan<'_> {
    /// Tries NVRTC, and goes on to nvcc if NVRTC fails at something that nvcc can do.
    ///
    /// There are at most three attempts, because a diagnosis never names a retry that the compiler
    /// has already had, and a failure of nvcc names neither of the two that are handled here.
    pub(crate) fn compile(self) -> Result<Compiled, Diagnosis> {
        let find = |kind| Compiler::find(self.context, self.toolkit, kind);
        let forced = self.request.compiler;
        let usual = || Compiler::usual(self.context);
        let mut compiler =
            forced.map_or_else(usual, find).ok_or_else(|| self.missing_compiler())??;
        loop {
            let failure = match images::compile(self, &compiler, &self.named_archs(&compiler)?) {
                Ok(compiled) => return Ok(compiled),
                Err(failure) => failure,
            };
            match failure.retry {
                Some(Retry::DeviceByDefault) => compiler.device_by_default = true,
                Some(Retry::WithNvcc) if forced.is_none() => match find(CompilerKind::Nvcc) {
                    Some(Ok(nvcc)) => compiler = nvcc,
                    _ => return Err(failure),
                },
                // A new header changes the cache key, so that retry is for `pipeline.rs` to make.
                Some(Retry::WithNvcc | Retry::WithHeader(_)) | None => return Err(failure),
            }
        }
    }

    fn missing_compiler(&self) -> Diagnostic {
        let (name, help) = match self.request.compiler {
            Some(CompilerKind::Nvcc) => {
                ("nvcc", "run `cargo cuda setup --nvcc`, or remove this option")
            }
            _ => ("NVRTC", "run `cargo cuda setup`, or remove this option"),
        };
        let message = format!("the toolkit in {} has no {name}", self.toolkit.root.display());
        Diagnostic::new(Setting::Compiler, message).help(help)
    }

    /// The architectures of the `arch` option, or else the default one.
    fn named_archs(&self, compiler: &Compiler<'_>) -> Result<Vec<Arch>, Diagnostic> {
        let (named, supported) = (&self.request.archs, &compiler.archs);
        if let Some(index) = named.iter().position(|&arch| !compiler.knows(arch)) {
            let list: Vec<String> =
                supported.iter().map(|&it| Arch::plain(it).to_string()).collect();
            let message = format!("{} cannot compile for {}", compiler.id(), named[index]);
            return Err(Diagnostic::new(Setting::Arch(index), message)
                .help(format!("it knows {}", list.join(", "))));
        }
        Ok(if named.is_empty() { vec![arch::default(supported)] } else { named.clone() })
    }
}
