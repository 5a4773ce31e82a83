//! The procedural half of `cuda_kernel!`, and `#[derive(Element)]`. Depend on `cuda-runtime`, which
//! exports both:
//!
//! ```text
//! cuda_runtime::cuda_kernel! {
//!     __global__ void fill(int *out) { out[threadIdx.x] = 1; }
//! }
//! ```

mod bindings;
mod caller;
mod contract;
mod derive;
mod editor;
mod expand;
mod fallback;
mod names;

use cuda_build::__private::{
    Build, Call, Context, Environment, LikelyItems, Query, Report, Unit, build,
    explain_rust_constant, in_editor, unexported_constant,
};
use proc_macro2::TokenStream;

use bindings::Bindings;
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

#[expect(missing_docs, reason = "cuda-runtime documents it, where its examples can run")]
#[proc_macro_derive(Element, attributes(element))]
pub fn element(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    derive::element(input.into()).into()
}

/// Removes the item that it is put on. `expand/derives.rs` says what for.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn erase(_: proc_macro::TokenStream, _: proc_macro::TokenStream) -> proc_macro::TokenStream {
    proc_macro::TokenStream::new()
}

/// Finds the fields of a type in the option `use`. `expand/offsets.rs` explains the name.
#[doc(hidden)]
#[proc_macro_derive(give_the_rust_struct_this_field_and_make_it_pub)]
pub fn offsets(item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand::offsets::derive(item.into()).into()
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
        let mut likely = LikelyItems::of(call, unit, &manifest);
        // A placeholder would clash with a glob import of the program's own type.
        let used = bindings::used_names(call);
        likely.names.retain(|name, _| !used.contains(name));
        fallback::errors(reports, &likely, &caller.runtime)
    };
    if !call.errors.is_empty() {
        return fail(&call.errors, &Unit::of(&call.request, &environment));
    }
    let query = Query::current(&environment);
    let mut context = Context::new(environment, caller.profile);
    context.search.install_failure = option_env!("INSTALL_FAILURE");
    if let Ok(Some(query)) = &query {
        query.configure(&mut context);
    }
    let Build { mut unit, outcome } = build(&context, &call.request);
    let module = match outcome {
        Ok(module) => module,
        Err(mut errors) => {
            errors.iter_mut().for_each(|it| explain_rust_constant(call, &manifest, it));
            let reports: Vec<Report> = errors.iter().map(|it| call.report(&unit, it)).collect();
            return fail(&reports, &unit);
        }
    };
    let advice = |name: &str| unexported_constant(call, &unit, &manifest, name);
    let contracts = match contract::read(call, &unit, &module.interface, &advice) {
        Ok(contracts) => contracts,
        Err(reports) => return fail(&reports, &unit),
    };
    let bindings = match Bindings::read(call, &unit, &module.interface) {
        Ok(bindings) => bindings,
        Err(reports) => return fail(&reports, &unit),
    };
    let items = expand::module(caller, call, &unit, &module, &contracts, &bindings);
    let answered = query.and_then(|query| {
        let Some(query) = query else { return Ok(()) };
        let signatures = expand::signatures(caller, &module.interface, &contracts, &bindings);
        query.answer(&context, &call.request, &mut unit, &module, &signatures)
    });
    match answered {
        Ok(()) => items,
        Err(text) => fail(&[Report::new(call.span(), text)], &unit),
    }
}
