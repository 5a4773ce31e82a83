//! Calls under rust-analyzer, which expands on each keystroke and gives tokens no positions.
//!
//! An editor needs a call's items and nothing else: errors are for `cargo check` to report. A call
//! that is as it was saved is read again from its file, which leads to the module that Cargo built.
//! One that differs is a draft, of which only the declarations are compiled, and those only as far
//! as debug information. A draft that does not compile keeps the items of its saved form.

mod draft;
mod saved;

use crate::call::Call;
use crate::context::{Context, Mode};
use crate::environment::Environment;
use crate::module::Module;
use crate::pipeline::{Build, build};
use crate::request::Request;
use crate::source::Unit;
use saved::{CallText, SavedFiles};

/// Whether this process is rust-analyzer's macro server.
pub fn in_editor(environment: &Environment) -> bool {
    // The server refuses to start without it.
    environment.get("RUST_ANALYZER_INTERNALS_DO_NOT_USE").is_some()
}

/// The interface of `call`, as a module with no code and no warnings, if there is any to be had.
pub fn module_for_editor(context: &mut Context, call: &Call) -> Option<(Unit, Module)> {
    let saved = SavedFiles::read(&context.manifest);
    let text = CallText::of(&call.request);
    let nearest = saved.nearest(&text);
    let mut attempt = |request: &Request, mode| {
        context.mode = mode;
        let Build { unit, outcome } = build(context, request);
        let mut module = outcome.ok()?;
        module.images.clear();
        module.warnings.clear();
        if mode == Mode::InterfaceOnly && unit.prepared.is_none() {
            // Unoptimised code has stores that the real build may drop.
            let params = module.interface.kernels.iter_mut().flat_map(|it| &mut it.params);
            params.for_each(|param| param.written = false);
        }
        Some((unit, module))
    };
    if nearest.is_none_or(|it| it.text != text) {
        let mut request = draft::restore(call, &saved, nearest.map(|it| &it.request));
        let found = attempt(&request, Mode::NoCompile).or_else(|| {
            request.inline.iter_mut().for_each(|it| it.text = draft::without_bodies(&it.text));
            attempt(&request, Mode::InterfaceOnly)
        });
        if found.is_some() {
            return found;
        }
    }
    let request = &nearest?.request;
    attempt(request, Mode::NoCompile).or_else(|| attempt(request, Mode::InterfaceOnly))
}
