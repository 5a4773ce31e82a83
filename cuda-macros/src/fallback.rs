//! The output for a call that has errors: those errors, and nothing that causes more.

use std::collections::BTreeSet;

use cuda_build::__private::{Call, Report, Unit};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use crate::names;

/// Emits `reports`, and a placeholder for every name that the call might have defined.
///
/// rustc says nothing about a name that it fails to import from a module which has a
/// `compile_error!`, and then accepts any use of that name. So the placeholders need no signatures.
/// They come through a glob, which yields to the user's own items. The errors stand outside that
/// module as well, for names that only a C macro knows, and rustc shows each of them once.
pub(crate) fn errors(reports: &[Report], call: &Call, unit: &Unit) -> TokenStream {
    let errors: TokenStream = reports
        .iter()
        .map(|Report { span, text }| {
            let mut text = proc_macro2::Literal::string(text);
            text.set_span(*span);
            quote_spanned!(*span=> ::core::compile_error! { #text })
        })
        .collect();
    let instances = call.request.instances.iter().map(|(name, _)| name.as_str());
    let likely: BTreeSet<String> = unit
        .likely_names()
        .into_iter()
        .chain(instances)
        .map(|it| names::ident(it).to_string())
        .collect();
    let first = reports.first().map(|it| (it.span.start().line, it.span.start().column));
    let module = names::private_module((&likely, first));
    let likely: Vec<_> =
        likely.iter().map(|name| names::ident(name.trim_start_matches("r#"))).collect();
    quote! {
        #errors
        #[allow(unused_imports, unused_macros, hidden_glob_reexports)]
        mod #module {
            mod __placeholders {
                mod __failed { #errors }
                pub use self::__failed::{#(#likely),*};
            }
            pub use self::__placeholders::*;
            // A placeholder is a macro too. Were that exported, a kernel called `write` would make
            // `write!` ambiguous.
            macro_rules! __hidden { () => {} }
            #(use __hidden as #likely;)*
        }
        #[allow(unused_imports)]
        pub use #module::*;
    }
}
