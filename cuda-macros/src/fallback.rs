//! The output for a call that has errors: those errors, and nothing that causes more.
//!
//! Each name that the call might have defined gets a placeholder that rustc already knows to be in
//! error, so that it accepts any use of it. They come through a glob, which yields to the user's own
//! items. Cargo counts an error each time that it is emitted, so the first error is the very one
//! that makes the placeholders.

use cuda_build::__private::{Guess, LikelyItems, Report};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};

use crate::names::{self, Names};

/// Emits `reports`, of which there is at least one, and the placeholders.
pub(crate) fn errors(reports: &[Report], likely: &LikelyItems, runtime: &TokenTree) -> TokenStream {
    let mut errors = reports.iter().map(|Report { span, text }| {
        let mut text = proc_macro2::Literal::string(text);
        text.set_span(*span);
        quote_spanned!(*span=> ::core::compile_error! { #text })
    });
    let first = errors.next().unwrap_or_default();
    if likely.names.is_empty() {
        return quote!(#first #(#errors)*);
    }
    let mut taken = Names::default();
    let guesses: Vec<(Ident, &Guess)> =
        likely.names.iter().map(|(name, it)| (taken.claim(name), it)).collect();
    let (placeholders, again) = if option_env!("FAILED_IMPORTS_ARE_SILENT").is_some() {
        // An error in the user's own module silences every unknown name there. rustc shows it once.
        (
            failed_imports(&first, &guesses),
            (!likely.complete && reports.len() == 1).then_some(&first),
        )
    } else {
        (erroneous_items(&first, &guesses, runtime), None)
    };
    let place = reports.first().map(|it| (it.span.start().line, it.span.start().column));
    let module = names::private_module((likely.names.keys().collect::<Vec<_>>(), place));
    quote! {
        mod #module { #placeholders }
        pub use #module::*;
        #again
        #(#errors)*
    }
}

/// From 1.95 on, rustc says nothing about a name that it fails to import from a module which has a
/// `compile_error!`.
fn failed_imports(error: &TokenStream, guesses: &[(Ident, &Guess)]) -> TokenStream {
    let names: Vec<&Ident> = guesses.iter().map(|(name, _)| name).collect();
    quote! {
        mod __placeholders {
            mod __failed { #error }
            pub use self::__failed::{#(#names),*};
        }
        pub use self::__placeholders::*;
        // A placeholder is a macro too. Were that exported, a kernel called `write` would make
        // `write!` ambiguous.
        macro_rules! __hidden { () => {} }
        #(use __hidden as #names;)*
    }
}

/// Any rustc accepts every use of a type that depends on an array length which is in error. But an
/// item must be of the right kind.
fn erroneous_items(
    error: &TokenStream,
    guesses: &[(Ident, &Guess)],
    runtime: &TokenTree,
) -> TokenStream {
    let items = guesses.iter().map(|(name, guess)| {
        let value = match guess {
            Guess { is_callable: false, .. } | Guess { is_enum: true, members: Some(_), .. } => {
                quote!()
            }
            // A constant takes any arguments, but no `let mut` may shadow it.
            Guess { is_bound: false, .. } => quote!(pub const #name: __Failed = #name;),
            Guess { arguments, .. } => {
                let parameters = (0..*arguments).map(|it| format_ident!("__{it}"));
                quote!(pub fn #name(#(#parameters: __Failed),*) -> __Failed { loop {} })
            }
        };
        let ty = match guess {
            Guess { members: Some(members), .. } => nominal(name, members, guess.is_enum, runtime),
            Guess { is_namespace: true, .. } => quote!(pub mod #name { pub use super::*; }),
            Guess { is_module: true, .. } => quote! {
                pub mod #name {
                    pub const KERNEL: super::__Failed = KERNEL;
                    pub const GLOBAL: super::__Failed = GLOBAL;
                }
            },
            _ => quote!(pub type #name = __Failed;),
        };
        quote!(#value #ty)
    });
    quote! {
        pub trait __Fails { type Type; }
        impl __Fails for [(); 0] { type Type = (); }
        pub type __Failed = <[(); #error] as __Fails>::Type;
        #(#items)*
    }
}

/// A type that can have an `impl`, which an alias cannot.
fn nominal(name: &Ident, members: &[String], is_enum: bool, runtime: &TokenTree) -> TokenStream {
    let mut taken = Names::default();
    let members: Vec<Ident> = members.iter().map(|it| taken.claim(it)).collect();
    let definition = if is_enum {
        quote!(pub struct #name(pub __Failed); impl #name { #(pub const #members: __Failed = Self::#members;)* })
    } else {
        quote!(pub struct #name { #(pub #members: __Failed),* })
    };
    let derives = names::derives(&["Clone", "Copy", "Debug", "Default", "PartialEq"]);
    quote!(#derives #definition unsafe impl #runtime::Element for #name {})
}
