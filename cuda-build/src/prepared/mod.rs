//! Kernels that a crate brings along compiled, in its folder `.cuda-kernels`.
//!
//! Each call has one file there, named after a hash of its options and of the text of all that it
//! includes by name. The file lists the headers whose names only the preprocessor can work out, and
//! has a digest that covers those too.
//!
//! This file decides between a prepared module and a compile. `folder.rs` finds the file,
//! `format.rs` hands its body to `v1/` or `v2/`, and `relocate.rs` fits the result to the source.

mod entry;
mod folder;
mod format;
mod identity;
#[cfg(test)]
mod pinned_names;
mod relocate;
mod v1;
mod v2;

use crate::compiler::Compiler;
use crate::context::{Context, Mode};
use crate::diagnostic::{Diagnostic, Place};
use crate::environment::ARCH;
use crate::module::Module;
use crate::request::{CompilerKind, Request};
use crate::source::Unit;
use folder::Unusable;
pub use folder::{FOLDER, files};
pub(crate) use folder::{encode, file_name, find};

/// The module of a call whose `unit` is loaded: prepared, or else from `compile`.
pub(crate) fn or_compile(
    context: &Context,
    request: &Request,
    unit: &mut Unit,
    compile: impl FnOnce(&mut Unit) -> Result<Module, Vec<Diagnostic>>,
) -> Result<Module, Vec<Diagnostic>> {
    if context.mode == Mode::Prepare {
        return compile(unit);
    }
    let has_toolkit = context.search.toolkit.is_some();
    match find(&context.manifest, request, unit) {
        Ok((path, module)) => {
            // The source is known to be good, so only a lacking toolkit can fail to compile it.
            let own = prefers_toolkit(context, &module).then(|| compile(unit).ok()).flatten();
            Ok(own.unwrap_or_else(|| {
                unit.prepared = Some(path);
                module
            }))
        }
        Err(why) if has_toolkit || why == Unusable::NoFolder => compile(unit),
        Err(why) => Err(failure(context, &why).into()),
    }
}

/// A crate that Cargo downloaded runs what its author prepared. One that is being worked on gets
/// warnings and line information from a compiler.
fn prefers_toolkit(context: &Context, module: &Module) -> bool {
    let Some(toolkit) = &context.search.toolkit else { return false };
    let downloaded = context.manifest.join("Cargo.toml.orig").exists()
        || context.manifest.join(".cargo-checksum.json").exists()
        || context.manifest.ancestors().any(|folder| folder.join(".cargo-ok").exists());
    // Whoever has an older major version of CUDA likely has a driver that is no newer.
    let is_older = || {
        let mut kinds = [CompilerKind::Nvrtc, CompilerKind::Nvcc].into_iter();
        let own = kinds.find_map(|kind| Compiler::find(context, toolkit, kind)?.ok());
        own.is_some_and(|compiler| compiler.id().major < module.compiler.major)
    };
    let is_asked = context.environment.get(ARCH).is_some() || context.is_profiled();
    context.mode == Mode::Build && (!downloaded || is_asked || is_older())
}

fn failure(context: &Context, why: &Unusable) -> Diagnostic {
    let fix = match why {
        Unusable::Newer(_) => "run `cargo update -p cuda-runtime`",
        _ => "run `cargo cuda prepare` in this crate, on a machine with a toolkit",
    };
    let search = context.search.failure();
    let mut error =
        Diagnostic::new(Place::Call, format!("{why}, and {}", search.message)).help(fix);
    error.details.extend(search.details);
    error
}
