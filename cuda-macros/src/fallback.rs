//! The expansion of a call that has errors: those errors, and placeholders that prevent follow-up
//! errors.
//!
//! Each name that the call might have defined gets a placeholder that rustc already knows to be in
//! error, so rustc accepts any use of it. The placeholders are exported through a glob, so the
//! user's own items shadow them. Cargo counts an error each time that it is emitted, so the
//! `compile_error!` that puts the placeholders in error is also the one that reports the first
//! mistake.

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
    let (placeholders, repeated_error) = if option_env!("FAILED_IMPORTS_ARE_SILENT").is_some() {
        // If some names could not be guessed, repeat the error in the user's own module, where it
        // silences every unknown name. rustc shows the two as one.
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
        #repeated_error
        #(#errors)*
    }
}

/// Placeholders for Rust 1.95 and later, which says nothing about a name that it fails to import
/// from a module that has a `compile_error!`.
fn failed_imports(error: &TokenStream, guesses: &[(Ident, &Guess)]) -> TokenStream {
    let names: Vec<&Ident> = guesses.iter().map(|(name, _)| name).collect();
    quote! {
        mod __placeholders {
            mod __failed { #error }
            pub use self::__failed::{#(#names),*};
        }
        pub use self::__placeholders::*;
        // A failed import also defines a macro of that name. If that were exported, a kernel called
        // `write` would make `write!` ambiguous, so a private macro shadows it.
        macro_rules! __hidden { () => {} }
        #(use __hidden as #names;)*
    }
}

/// Placeholders for older Rust. rustc accepts every use of a type that depends on an array length
/// which is in error. But each placeholder must be the right kind of item: a function, a type or a
/// module.
fn erroneous_items(
    error: &TokenStream,
    guesses: &[(Ident, &Guess)],
    runtime: &TokenTree,
) -> TokenStream {
    let items = guesses.iter().map(|(name, guess)| {
        let types: Vec<Ident> = (0..guess.type_arguments).map(|it| format_ident!("T{it}")).collect();
        let value = match guess {
            Guess { is_callable: false, .. } | Guess { is_enum: true, members: Some(_), .. } => {
                quote!()
            }
            // A constant of that type can be called with any arguments, but it takes no types, and
            // `let mut` cannot shadow it.
            Guess { is_bound: false, type_arguments: 0, .. } => quote!(pub const #name: __Failed = #name;),
            Guess { arguments, .. } => {
                let parameters = (0..*arguments).map(|it| format_ident!("__{it}"));
                quote!(pub fn #name<#(#types),*>(#(#parameters: __Failed),*) -> __Failed { loop {} })
            }
        };
        let variant = guess.has_variant.then(|| quote!(_: Variant));
        let to = (0..guess.to_arguments).map(|it| format_ident!("__{it}"));
        let ty = match guess {
            Guess { members: Some(members), .. } => {
                placeholder_struct(name, members, guess.is_enum, runtime)
            }
            Guess { is_namespace: true, .. } => quote!(pub mod #name { pub use super::*; }),
            Guess { is_module: true, .. } => quote! {
                pub mod #name {
                    pub const KERNEL: super::__Failed = KERNEL;
                    pub const GLOBAL: super::__Failed = GLOBAL;
                    pub const VARIANTS: super::__Failed = VARIANTS;
                    pub type Variant = super::__Failed;
                    pub fn kernel<#(#types),*>(#variant) -> super::__Failed { loop {} }
                    pub fn to<#(#types),*>(#(#to: super::__Failed),*) -> super::__Failed { loop {} }
                }
            },
            Guess { is_trait: true, .. } => {
                quote!(pub trait #name: #runtime::Element {} impl<T: #runtime::Element> #name for T {})
            }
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

/// A placeholder for a struct or an enum. The user may write an `impl` for it, which rules out a
/// type alias.
fn placeholder_struct(
    name: &Ident,
    members: &[String],
    is_enum: bool,
    runtime: &TokenTree,
) -> TokenStream {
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
