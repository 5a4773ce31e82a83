//! From a request to a module: through the cache, or through a compiler.

use std::path::Path;

use crate::arch::Newer;
use crate::compiler;
use crate::compiler::flags::Flags;
use crate::context::{Context, Mode};
use crate::diagnostic::{Diagnostic, Place};
use crate::environment::ARCH;
use crate::module::Module;
use crate::plan::{Failure, Plan};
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
        let key = key(context, toolkit, request, &newer, unit);
        if let Some(module) = context.cache.module(key) {
            return Ok(module);
        }
        // Where a header's name is computed, the entry holds that name, and the header is part of
        // the next key.
        if context.cache.fact::<String>(key).is_some_and(|header| unit.add_computed(&header)) {
            continue;
        }
        if context.mode == Mode::Lookup {
            return Err(Diagnostic::new(Place::Call, "it has not been compiled").into());
        }
        match (Plan { context, toolkit, request, flags, unit, newer: &newer }).compile() {
            Ok(module) => {
                context.cache.put_module(key, &module);
                return Ok(module);
            }
            Err(Failure { missing: Some(name), .. }) if unit.add_computed(&name) => {
                context.cache.put_fact(key, &name);
            }
            Err(failure) => return Err(failure.diagnosis.errors),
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
    key = key.value(&(request, newer, profile.debug, profile.simulator, &unit.computed));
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
