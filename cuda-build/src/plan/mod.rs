//! Compiles a request that the cache does not have: chooses the compiler and the architectures.

mod hidden;
mod images;

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::arch::{self, Arch, Newer};
use crate::compiler::Compiler;
use crate::compiler::flags::Flags;
use crate::context::Context;
use crate::diagnose::Diagnosis;
use crate::diagnostic::{Diagnostic, Setting};
use crate::module::Module;
use crate::request::{CompilerKind, Request};
use crate::source::Unit;
use crate::toolkit::Toolkit;

/// A module, and the headers that nvcc's host compiler found for it.
pub(crate) type Compiled = (Module, BTreeSet<PathBuf>);

#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub(crate) context: &'a Context,
    pub(crate) toolkit: &'a Toolkit,
    pub(crate) request: &'a Request,
    pub(crate) flags: &'a Flags,
    pub(crate) unit: &'a Unit,
    pub(crate) newer: &'a Newer,
}

impl Plan<'_> {
    /// Tries NVRTC, and goes on to nvcc if what stops it is something that nvcc can do.
    pub(crate) fn compile(self) -> Result<Compiled, Diagnosis> {
        let find = |kind| Compiler::find(self.context, self.toolkit, kind);
        let forced = self.request.compiler;
        let usual = || find(CompilerKind::Nvrtc).or_else(|| find(CompilerKind::Nvcc));
        let mut compiler = forced.map_or_else(usual, find).ok_or_else(|| self.absent())??;
        loop {
            let failure = match images::compile(self, &compiler, &self.named_archs(&compiler)?) {
                Ok(compiled) => return Ok(compiled),
                Err(failure) => failure,
            };
            if compiler.kind == CompilerKind::Nvcc || failure.missing.is_some() {
                return Err(failure);
            } else if failure.harmless_unmarked && !compiler.unmarked_is_device {
                compiler.unmarked_is_device = true;
            } else if failure.nvcc_may_help
                && forced.is_none()
                && let Some(Ok(nvcc)) = find(CompilerKind::Nvcc)
            {
                compiler = nvcc;
            } else {
                return Err(failure);
            }
        }
    }

    fn absent(&self) -> Diagnostic {
        let (name, help) = match self.request.compiler {
            Some(CompilerKind::Nvcc) => {
                ("nvcc", "run `cargo cuda setup --nvcc`, or remove this option")
            }
            _ => ("NVRTC", "run `cargo cuda setup`, or remove this option"),
        };
        let message = format!("the toolkit in {} has no {name}", self.toolkit.root.display());
        Diagnostic::new(Setting::Compiler, message).help(help)
    }

    fn named_archs(&self, compiler: &Compiler<'_>) -> Result<Vec<Arch>, Diagnostic> {
        let (named, supported) = (&self.request.archs, &compiler.facts.archs);
        if let Some(index) = named.iter().position(|&arch| !compiler.knows(arch)) {
            let list: Vec<String> =
                supported.iter().map(|&it| Arch::plain(it).to_string()).collect();
            let message = format!("{} cannot compile for {}", compiler.name(), named[index]);
            return Err(Diagnostic::new(Setting::Arch(index), message)
                .help(format!("it knows {}", list.join(", "))));
        }
        Ok(if named.is_empty() { vec![arch::default(supported)] } else { named.clone() })
    }
}
