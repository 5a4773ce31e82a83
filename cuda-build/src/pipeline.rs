//! From a request to a module: from the crate's prepared kernels, the cache or a compiler.
//!
//! A cache key covers every input of a compile, but some inputs are known only once a compiler has
//! run. So the cache holds a chain: the key of the inputs known so far leads either to the module,
//! or to a [`DiscoveredInput`] that gives the next key. A later build follows the chain with no
//! compiler.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::arch::NewerArchs;
use crate::cache::Key;
use crate::compiler;
use crate::compiler::flags::{self, Flags};
use crate::context::{Context, Mode};
use crate::diagnose::{self, Diagnosis};
use crate::diagnostic::{Diagnostic, Place};
use crate::environment::ARCH;
use crate::module::Module;
use crate::plan::Plan;
use crate::prepared;
use crate::request::Request;
use crate::source::{self, Unit, header_names};
use crate::toolkit::{Toolkit, gpus};

/// The result of building a request.
#[derive(Debug)]
pub struct Build {
    /// The texts that the diagnostics' places refer to.
    pub unit: Unit,
    /// The module, or at least one error.
    pub outcome: Result<Module, Vec<Diagnostic>>,
}

/// Builds `request`.
pub fn build(context: &Context, request: &Request) -> Build {
    let (request, unset) = &request.with_values(&context.environment);
    if !unset.is_empty() {
        return Build {
            unit: Unit::of(request, &context.environment),
            outcome: Err(unset.clone()),
        };
    }
    let mut unit = Unit::default();
    let mut outcome = Flags::from_request(request).and_then(|mut flags| {
        // The compiler searches the toolkit's folders anyway, and their headers are not the user's.
        let real = |folder: &Path| folder.canonicalize().ok();
        let own =
            context.search.toolkit.iter().flat_map(|it| &it.includes).filter_map(|it| real(it));
        flags.folders.retain(|folder| {
            !own.clone().any(|it| Some(it) == real(&context.manifest.join(&folder.path)))
        });
        unit.load(request, &flags.folders, &context.manifest)?;
        prepared::or_compile(context, request, &mut unit, |unit| {
            cached(context, request, &flags, unit)
        })
    });
    if let Ok(module) = &mut outcome {
        let bare = request.inline.as_ref().is_some_and(|inline| inline.bare);
        source::comment::attach(&unit, bare, &mut module.interface);
        unit.silence_system_headers(&mut module.warnings);
    }
    let diagnostics = outcome.as_mut().map_or_else(|errors| errors, |module| &mut module.warnings);
    diagnostics.iter_mut().for_each(|it| diagnose::restore_user_names(it, &unit));
    Build { unit, outcome }
}

/// The module from the cache, or else from a compiler, which then fills the cache.
///
/// Each further round of the loop has added an input to `unit` that it did not have, so the loop
/// ends when the source has no more to discover.
fn cached(
    context: &Context,
    request: &Request,
    flags: &Flags,
    unit: &mut Unit,
) -> Result<Module, Vec<Diagnostic>> {
    let toolkit = context.search.toolkit.as_ref().ok_or_else(|| context.search.failure())?;
    let newer = newer(context, request)?;
    loop {
        let known = key(context, toolkit, request, &newer, unit);
        if let Some(module) = context.cache.module(known) {
            return Ok(module);
        }
        if let Some(input) = context.cache.value::<DiscoveredInput>(known)
            && input.add_to(unit)
        {
            continue;
        }
        if context.mode == Mode::NoCompile {
            return Err(Diagnostic::new(Place::Call, "it has not been compiled").into());
        }
        let (input, module) =
            match (Plan { context, toolkit, request, flags, unit, newer: &newer }).compile() {
                Ok((module, host_headers)) => {
                    (DiscoveredInput::HostHeaders(host_headers), Some(module))
                }
                Err(Diagnosis::NeedsHeader(header)) => (DiscoveredInput::Header(header), None),
                Err(Diagnosis::Errors(errors)) => return Err(errors),
            };
        let is_new = input.add_to(unit);
        if is_new {
            context.cache.put_value(known, &input);
        }
        if let Some(module) = module {
            let whole = if is_new { key(context, toolkit, request, &newer, unit) } else { known };
            context.cache.put_module(whole, &module);
            return Ok(module);
        }
    }
}

/// An input that only a compile reveals. The cache holds it under the key of the inputs known
/// before.
#[derive(Serialize, Deserialize)]
enum DiscoveredInput {
    /// A header that the compiler could not open, such as one whose name a macro computes.
    Header(String),
    /// The headers that nvcc's host compiler found on its own search path.
    HostHeaders(BTreeSet<PathBuf>),
}

impl DiscoveredInput {
    /// Adds the input to `unit`. False if that changes nothing.
    fn add_to(&self, unit: &mut Unit) -> bool {
        match self {
            DiscoveredInput::Header(header) => {
                let is_new = unit.can_add_missing_header(header);
                if is_new {
                    unit.add_missing_header(header);
                }
                is_new
            }
            DiscoveredInput::HostHeaders(paths) => {
                let known = unit.host_headers.len();
                unit.host_headers.extend(paths.iter().cloned());
                unit.host_headers.len() > known
            }
        }
    }
}

/// The architectures to add after the named ones, which is what a trailing `..` stands for.
fn newer(context: &Context, request: &Request) -> Result<NewerArchs, Diagnostic> {
    let usual = if context.profile.debug { "native" } else { "all" };
    let value = context.environment.get(ARCH).map_or(usual.into(), |it| it.to_string_lossy());
    let native = || gpus::archs(&context.environment, &context.cache);
    let closed = request.closed || context.mode == Mode::InterfaceOnly;
    NewerArchs::parse(if closed { "" } else { &value }, context.profile.aarch64, native).map_err(
        |name| {
            Diagnostic::new(
                Place::Call,
                format!("{ARCH} has `{name}`, which is not an architecture"),
            )
            .help("set it to `all`, to `native`, or to a list such as `sm_86,sm_90`")
        },
    )
}

/// The cache key of all the inputs that `unit` has so far.
fn key(
    context: &Context,
    toolkit: &Toolkit,
    request: &Request,
    newer: &NewerArchs,
    unit: &Unit,
) -> Key {
    let profile = context.profile;
    let kind = if context.mode == Mode::InterfaceOnly { "interface" } else { "module" };
    let mut key = compiler::identify(Key::builder(kind), context, toolkit);
    key = key.value(&(request, newer, profile.debug, profile.simulator, &unit.missing_headers));
    key = key.value(&(flags::without_folders(request), unit.system_headers()));
    key = unit.host_headers.iter().fold(key, |key, header| key.file(header));
    if context.has_line_info() {
        // The machine code's line information names the sources by their absolute paths.
        key = key.bytes(context.manifest.as_os_str().as_encoded_bytes());
    }
    for file in &unit.files {
        key = key.bytes(&file.text).value(&(&file.label, &file.includes));
        let of_toolkit = header_names(file)
            .into_iter()
            .filter_map(|it| toolkit.header(&file.text[it.start + 1..it.end - 1]));
        key = of_toolkit.fold(key, |key, header| key.file(&header));
    }
    key.finish()
}
