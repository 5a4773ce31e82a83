//! Calls under rust-analyzer, which expands on each keystroke and gives tokens no positions.
//!
//! An editor needs a call's items and nothing else: errors are for `cargo check` to report. Without
//! positions the source has no line breaks, so it matches no cache entry and its directives have no
//! ends. There are three cases:
//!
//! - A call that is unchanged since it was saved is read again from its file (`saved.rs`), which
//!   leads to the module that Cargo built.
//! - A call that differs is a *draft* (`draft.rs`). Only its declarations are compiled, and those
//!   only as far as debug information.
//! - A draft that does not compile keeps the items of the saved call that it most resembles.

mod draft;
mod saved;

use crate::call::Call;
use crate::context::{Context, Mode};
use crate::environment::Environment;
use crate::module::Module;
use crate::pipeline::{Build, build};
use crate::request::{Checked, Request};
use crate::source::Unit;
use saved::{CallText, SavedFiles};

/// Whether this process is rust-analyzer's macro server.
pub fn in_editor(environment: &Environment) -> bool {
    // The server refuses to start without this variable.
    environment.get("RUST_ANALYZER_INTERNALS_DO_NOT_USE").is_some()
}

/// The interface of `call`, as a module with no code and no warnings. `None` if neither the call
/// nor a saved form of it compiles.
pub fn module_for_editor(context: &mut Context, call: &Call) -> Option<(Unit, Module)> {
    let saved = SavedFiles::read(&context.manifest);
    let text = CallText::of(&call.request);
    let nearest = saved.nearest(&text);
    let mut attempt = |request: &Request, mode| {
        context.mode = mode;
        let mut request = request.clone();
        if mode == Mode::InterfaceOnly {
            // Checks change no declaration, and the list may be half typed.
            request.checked = Checked::default();
        }
        let Build { unit, outcome } = build(context, &request);
        let mut module = outcome.ok()?;
        module.interface.mark_checked(&call.request.checked);
        module.images.clear();
        module.warnings.clear();
        if mode == Mode::InterfaceOnly && unit.prepared.is_none() {
            // Unoptimised code has stores that the real build may drop.
            let kernels = module.interface.kernels.iter_mut().filter(|it| it.operation.is_none());
            kernels.flat_map(|it| &mut it.params).for_each(|param| param.written = false);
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
