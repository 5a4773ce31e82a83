//! The items that several launchers of a call share, which go into the module `__parameters`.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};

use super::arguments::Traits;
use super::facts::FactTable;

#[derive(Default)]
pub(super) struct Shared<'a> {
    pub(super) traits: Traits,
    pub(super) facts: FactTable<'a>,
    /// The name of each distinct array, by its text.
    arrays: HashMap<String, Ident>,
    statics: TokenStream,
}

impl Shared<'_> {
    /// The path, from the call's private module, of a static array of `items` of type `ty`. The instances
    /// of a generic mostly have the same parameters and conditions, and rustc's time goes with the number
    /// of expressions.
    pub(super) fn array(&mut self, ty: &TokenStream, items: &[TokenStream]) -> TokenStream {
        let (length, next) = (items.len(), self.arrays.len());
        let definition = quote!([#ty; #length] = [#(#items),*]);
        let name = self.arrays.entry(definition.to_string()).or_insert_with(|| {
            let name = format_ident!("A{next}");
            self.statics.extend(quote!(pub static #name: #definition;));
            name
        });
        quote!(__parameters::#name)
    }

    pub(super) fn definitions(&self, runtime: &TokenTree, has_prelude: bool) -> TokenStream {
        let (traits, facts) =
            (self.traits.definitions(runtime, has_prelude), self.facts.definitions(runtime));
        let statics = &self.statics;
        quote!(#traits #facts #statics)
    }
}
