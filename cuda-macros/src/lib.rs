//! The procedural half of `cuda_kernel!`. Depend on `cuda-runtime`, which has the macro itself:
//!
//! ```text
//! cuda_runtime::cuda_kernel! {
//!     __global__ void fill(int *out) { out[threadIdx.x] = 1; }
//! }
//! ```

mod caller;
mod contract;
mod editor;
mod expand;
mod fallback;
mod names;

use cuda_build::__private::{
    Build, Call, Context, Environment, LikelyItems, Query, Report, Unit, build, in_editor,
};
use proc_macro2::TokenStream;

use caller::Caller;

/// Expands one call. The input is the three tokens that `cuda_runtime::cuda_kernel!` adds (see
/// `caller.rs`), followed by the user's tokens.
#[doc(hidden)]
#[proc_macro]
pub fn expand(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut tokens = TokenStream::from(input).into_iter();
    match Caller::parse(&mut tokens) {
        Some(caller) => run(&caller, &Call::parse(tokens.collect(), None)),
        None => quote::quote!(::core::compile_error!("use `cuda_runtime::cuda_kernel!`");),
    }
    .into()
}

/// Compiles the call, checks its contracts, generates its items, and answers `cargo cuda` if that
/// started the build. An error at any step gives the output of `fallback.rs`.
fn run(caller: &Caller, call: &Call) -> TokenStream {
    let environment = Environment::current();
    if in_editor(&environment) {
        return editor::items(caller, call, Context::new(environment, caller.profile));
    }
    let manifest = environment.manifest_dir();
    let fail = |reports: &[Report], unit: &Unit| {
        fallback::errors(reports, &LikelyItems::of(call, unit, &manifest), &caller.runtime)
    };
    if !call.errors.is_empty() {
        return fail(&call.errors, &Unit::of(&call.request, &environment));
    }
    let query = Query::current(&environment);
    let mut context = Context::new(environment, caller.profile);
    if let Ok(Some(query)) = &query {
        query.configure(&mut context);
    }
    let Build { mut unit, outcome } = build(&context, &call.request);
    let module = match outcome {
        Ok(module) => module,
        Err(errors) => {
            let mut reports: Vec<Report> = errors.iter().map(|it| call.report(&unit, it)).collect();
            if let (None, Some(reason), [report]) =
                (&context.search.toolkit, option_env!("INSTALL_FAILURE"), &mut reports[..])
            {
                report.text = format!("{}\nnote: `fetch-toolkit` is on, but {reason}", report.text);
            }
            return fail(&reports, &unit);
        }
    };
    let contracts = match contract::read(call, &module.interface) {
        Ok(contracts) => contracts,
        Err(reports) => return fail(&reports, &unit),
    };
    let items = expand::module(caller, call, &unit, &module, &contracts);
    let answered = query.and_then(|query| {
        let Some(query) = query else { return Ok(()) };
        let signatures = expand::signatures(caller, &module.interface, &contracts);
        query.answer(&context, &call.request, &mut unit, &module, &signatures)
    });
    match answered {
        Ok(()) => items,
        Err(text) => fail(&[Report::new(call.span(), text)], &unit),
    }
}
