//! From a request to a module: through the cache, or through a compiler.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::arch::Newer;
use crate::compiler;
use crate::compiler::flags::Flags;
use crate::context::{Context, Mode};
use crate::diagnose::{self, Diagnosis};
use crate::diagnostic::{Diagnostic, Place};
use crate::environment::ARCH;
use crate::module::Module;
use crate::plan::Plan;
use crate::prepared;
use crate::request::Request;
use crate::source::{self, Unit, header_names};
use crate::store::Key;
use crate::toolkit::{Toolkit, native};

/// What a request came to.
#[derive(Debug)]
pub struct Build {
    /// The texts that the diagnostics' places refer to.
    pub unit: Unit,
    /// The module, or at least one error.
    pub outcome: Result<Module, Vec<Diagnostic>>,
}

/// Builds `request`.
pub fn build(context: &Context, request: &Request) -> Build {
    let mut unit = Unit::default();
    let mut outcome = Flags::sort(request).and_then(|mut flags| {
        // The compiler searches the toolkit's folders anyway, and their headers are not the user's.
        let real = |folder: &Path| folder.canonicalize().ok();
        let own =
            context.search.toolkit.iter().flat_map(|it| &it.includes).filter_map(|it| real(it));
        flags.folders.retain(|(folder, _)| {
            !own.clone().any(|it| Some(it) == real(&context.manifest.join(folder)))
        });
        unit.load(request, &flags.folders, &context.manifest)?;
        prepared::or_compile(context, request, &mut unit, |unit| {
            cached(context, request, &flags, unit)
        })
    });
    if let Ok(module) = &mut outcome {
        let bare = request.inline.as_ref().is_some_and(|inline| inline.bare);
        source::comment::attach(&unit, bare, &mut module.interface);
    }
    let diagnostics = outcome.as_mut().map_or_else(|errors| errors, |module| &mut module.warnings);
    diagnostics.iter_mut().for_each(|it| diagnose::in_users_terms(it, &unit));
    Build { unit, outcome }
}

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
        if let Some(lead) = context.cache.fact::<Lead>(known)
            && lead.follow(unit)
        {
            continue;
        }
        if context.mode == Mode::Lookup {
            return Err(Diagnostic::new(Place::Call, "it has not been compiled").into());
        }
        let (lead, module) =
            match (Plan { context, toolkit, request, flags, unit, newer: &newer }).compile() {
                Ok((module, host_headers)) => (Lead::HostHeaders(host_headers), Some(module)),
                Err(Diagnosis { missing: Some(header), .. }) => (Lead::Missing(header), None),
                Err(diagnosis) => return Err(diagnosis.errors),
            };
        let is_new = lead.follow(unit);
        if is_new {
            context.cache.put_fact(known, &lead);
        }
        if let Some(module) = module {
            let whole = if is_new { key(context, toolkit, request, &newer, unit) } else { known };
            context.cache.put_module(whole, &module);
            return Ok(module);
        }
    }
}

/// An input that only a compile reveals. It is stored under the key of what was known before, and
/// leads to the next key.
#[derive(Serialize, Deserialize)]
enum Lead {
    /// A header that the compiler asked for.
    Missing(String),
    /// What nvcc's host compiler found by itself.
    HostHeaders(BTreeSet<PathBuf>),
}

impl Lead {
    /// Adds it to `unit`. False if that changes nothing.
    fn follow(&self, unit: &mut Unit) -> bool {
        match self {
            Lead::Missing(header) => {
                let is_new = unit.can_supply(header);
                if is_new {
                    unit.supply(header);
                }
                is_new
            }
            Lead::HostHeaders(paths) => {
                let known = unit.host_headers.len();
                unit.host_headers.extend(paths.iter().cloned());
                unit.host_headers.len() > known
            }
        }
    }
}

fn newer(context: &Context, request: &Request) -> Result<Newer, Diagnostic> {
    let usual = if context.profile.debug { "native" } else { "all" };
    let value = context.environment.get(ARCH).map_or(usual.into(), |it| it.to_string_lossy());
    let native = || native::archs(&context.environment, &context.cache);
    let closed = request.closed || context.mode == Mode::Sketch;
    Newer::parse(if closed { "" } else { &value }, context.profile.aarch64, native).map_err(
        |name| {
            Diagnostic::new(
                Place::Call,
                format!("{ARCH} has `{name}`, which is not an architecture"),
            )
            .help("set it to `all`, to `native`, or to a list such as `sm_86,sm_90`")
        },
    )
}

fn key(context: &Context, toolkit: &Toolkit, request: &Request, newer: &Newer, unit: &Unit) -> Key {
    let profile = context.profile;
    let kind = if context.mode == Mode::Sketch { "sketch" } else { "module" };
    let mut key = compiler::identify(Key::builder(kind), context, toolkit);
    key = key.value(&(request, newer, profile.debug, profile.simulator, &unit.supplied));
    key = unit.host_headers.iter().fold(key, |key, header| key.file(header));
    if profile.debug {
        // The machine code's line information names the sources by their whole paths.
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
