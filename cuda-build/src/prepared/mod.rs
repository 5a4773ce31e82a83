//! Kernels that a crate brings along compiled, in its folder `.cuda-kernels`.
//!
//! Each call has one file there, named after its options and the text of all that it includes by
//! name. The file lists the headers whose names are computed, and has a digest that covers those too.

mod format;
mod identity;
mod relocate;

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::compiler::Compiler;
use crate::context::{Context, Mode};
use crate::diagnostic::{Diagnostic, Place};
use crate::environment::ARCH;
use crate::module::Module;
use crate::request::{CompilerKind, Request, Ungrouped};
use crate::source::Unit;
use format::Entry;
use identity::Identity;

/// The folder, beside `Cargo.toml`.
pub const FOLDER: &str = ".cuda-kernels";
/// What the name of each of our files in it ends with.
pub const EXTENSION: &str = "kernels";

/// Why a call has no prepared module.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Unusable {
    NoFolder,
    Stale,
    Damaged(String),
    Newer(u32),
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unusable::NoFolder => write!(f, "there is no folder {FOLDER}"),
            Unusable::Stale => write!(f, "{FOLDER} was not prepared from this source"),
            Unusable::Damaged(name) => write!(f, "{FOLDER}/{name} is damaged"),
            Unusable::Newer(version) => write!(
                f,
                "{FOLDER} has format {version}, and this cuda-runtime reads up to {}",
                format::VERSION
            ),
        }
    }
}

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
        let prepared = module.compiler.split([' ', '.']).find_map(|word| word.parse().ok());
        let mut kinds = [CompilerKind::Nvrtc, CompilerKind::Nvcc].into_iter();
        let own = kinds.find_map(|kind| Compiler::find(context, toolkit, kind)?.ok());
        own.is_some_and(|compiler| Some(compiler.facts.version.0) < prepared)
    };
    context.mode == Mode::Build
        && (!downloaded || context.environment.get(ARCH).is_some() || is_older())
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

/// The file of a call, and the module in it, with places and lines that fit `unit`.
pub(crate) fn find(
    manifest: &Path,
    request: &Request,
    unit: &mut Unit,
) -> Result<(PathBuf, Module), Unusable> {
    let folder = manifest.join(FOLDER);
    if !folder.is_dir() {
        return Err(Unusable::NoFolder);
    }
    let mut identity = Identity::of(request, unit);
    let name = identity.file_name();
    let path = folder.join(&name);
    let Ok(bytes) = fs::read(&path) else {
        let Ungrouped { defines, instances } = request.ungrouped.clone();
        let earlier = Request { defines, instances, ..request.clone() };
        if earlier != *request && folder.join(file_name(&earlier, unit)).is_file() {
            return find(manifest, &earlier, unit);
        }
        // Another format may name its files in another way.
        let newest = files(manifest).iter().filter_map(|it| format::version_of_file(it)).max();
        return Err(newest
            .filter(|&it| it > format::VERSION)
            .map_or(Unusable::Stale, Unusable::Newer));
    };
    let entry = format::decode(&bytes).map_err(|newer| match newer {
        Some(version) => Unusable::Newer(version),
        None => Unusable::Damaged(name),
    })?;
    if !entry.computed.is_empty() {
        for header in &entry.computed {
            unit.add_computed(header);
        }
        identity = Identity::of(request, unit);
    }
    if identity.whole != entry.digest {
        return Err(Unusable::Stale);
    }
    Ok((path, relocate::attach(entry.module, &entry.files, unit, &identity)))
}

/// The name of a call's file.
pub(crate) fn file_name(request: &Request, unit: &Unit) -> String {
    Identity::of(request, unit).file_name()
}

/// The contents of a call's file.
pub(crate) fn encode(request: &Request, unit: &Unit, module: &Module) -> Vec<u8> {
    let identity = Identity::of(request, unit);
    let (module, files) = relocate::detach(module.clone(), unit, &identity);
    let computed = unit.computed.iter().map(|(name, _)| name.clone()).collect();
    format::encode(&Entry { computed, digest: identity.whole, files, module })
}

/// Our files in the folder of the crate in `manifest`.
pub fn files(manifest: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(manifest.join(FOLDER)).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.retain(|path| path.extension().is_some_and(|it| it == EXTENSION) && path.is_file());
    files.sort();
    files
}
