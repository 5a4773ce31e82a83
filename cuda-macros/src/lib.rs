//! The procedural half of `cuda_kernel!`. Depend on `cuda-runtime`, which has the macro itself.

mod contract;
mod expand;
mod fallback;
mod front;
mod names;

use cuda_build::__private::{Build, Call, Context, Environment, Report, Unit, build};
use proc_macro2::TokenStream;

use front::Front;

/// Takes what `cuda_runtime::cuda_kernel!` puts in front of the user's tokens, and then those.
#[doc(hidden)]
#[proc_macro]
pub fn expand(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut tokens = TokenStream::from(input).into_iter();
    match Front::parse(&mut tokens) {
        Some(front) => run(&front, &Call::parse(tokens.collect(), None)),
        None => quote::quote!(::core::compile_error!("use `cuda_runtime::cuda_kernel!`");),
    }
    .into()
}

fn run(front: &Front, call: &Call) -> TokenStream {
    if !call.errors.is_empty() {
        return fallback::errors(
            &call.errors,
            call,
            &Unit::of(&call.request, &Environment::current()),
        );
    }
    let context = Context::new(Environment::current(), front.profile);
    let Build { unit, outcome } = build(&context, &call.request);
    let module = match outcome {
        Ok(module) => module,
        Err(errors) => {
            let mut reports: Vec<Report> = errors.iter().map(|it| call.report(&unit, it)).collect();
            if let (None, Some(reason), [report]) =
                (&context.search.toolkit, option_env!("INSTALL_FAILURE"), &mut reports[..])
            {
                report.text = format!("{}\nnote: `fetch-toolkit` is on, but {reason}", report.text);
            }
            return fallback::errors(&reports, call, &unit);
        }
    };
    match contract::read(call, &module.interface) {
        Ok(contracts) => expand::module(front, call, &unit, &module, &contracts),
        Err(reports) => fallback::errors(&reports, call, &unit),
    }
}
