//! Generates what is particular to a generic's launcher: its type parameters, its `Variant`, and the
//! function that finds an instance.
//!
//! The instances stand in one static array. The types give a constant part of the index, and a `match` on
//! the variant gives the rest.

use cuda_build::__private::{Generic, Type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::docs::{Docs, inline};
use super::expander::Expander;
use super::scope::path_to_root;
use super::sets::seal;
use super::signature::Signature;
use crate::names::{self, Names};

impl Expander<'_> {
    /// `<T: Real>`, for a module at `depth`.
    pub(super) fn generics(&self, signature: &Signature<'_>, depth: usize) -> Option<TokenStream> {
        let root = path_to_root(depth);
        let each = signature.types.iter().map(|(name, set)| {
            let set = &self.set_names[*set];
            quote!(#name: #root #set)
        });
        (!signature.types.is_empty()).then(|| quote!(<#(#each),*>))
    }

    /// A constant expression for the number of the chosen types, among all choices in the generic's order.
    pub(super) fn choice_of_types(&self, signature: &Signature<'_>, depth: usize) -> TokenStream {
        let root = path_to_root(depth);
        signature.types.iter().fold(quote!(0), |earlier, (name, set)| {
            let (count, seal) = (self.interface.sets[*set].members.len(), seal(*set));
            quote!((#earlier * #count + <#name as #root #seal>::__INDEX))
        })
    }

    /// A paragraph for the docs of the launcher `name`. It is empty unless there is something to choose.
    pub(super) fn generic_docs(&self, name: &Ident, signature: &Signature<'_>) -> String {
        let types = signature
            .types
            .iter()
            .map(|(name, set)| format!("`{name}` is any type in `{}`.", self.set_names[*set]));
        let variant =
            signature.variant.iter().map(|it| format!("`{it}` must be one of `{name}::VARIANTS`."));
        let mut sentences: Vec<String> = types.chain(variant).collect();
        sentences.extend((!sentences.is_empty()).then(|| "The first instance is:".to_owned()));
        sentences.join(" ")
    }

    /// The contents of the module of a generic whose instances are `kernels`.
    pub(super) fn generic_items(
        &self,
        generic: &Generic,
        signature: &Signature<'_>,
        kernels: &[TokenStream],
    ) -> TokenStream {
        let (runtime, item) =
            (&self.caller.runtime, &self.interface.kernels[generic.instances[0]].item);
        let (depth, path) = (item.scope.len() + 1, item.path());
        let (generics, choice) =
            (self.generics(signature, depth), self.choice_of_types(signature, depth));
        let (length, variants) = (kernels.len(), generic.variants.len());
        let summary =
            format!("An instance of {}: its name, its PTX and its attributes.", inline(&path));
        let function = match &signature.variant {
            None => {
                let docs = Docs::new("", &summary).attribute();
                quote!(#docs #[inline] pub fn kernel #generics() -> &'static #runtime::Kernel { &__KERNELS[#choice] })
            }
            Some(_) => {
                let docs = Docs::new("", &summary)
                    .markdown("# Errors\n\nIf `variant` is not one of `VARIANTS`.")
                    .attribute();
                let variant = self.variant(generic, depth, &path);
                quote! {
                    #variant
                    #docs
                    #[inline]
                    pub fn kernel #generics(variant: Variant) -> #runtime::Result<&'static #runtime::Kernel> {
                        match __position(variant) {
                            ::core::option::Option::Some(at) => ::core::result::Result::Ok(&__KERNELS[#choice * #variants + at]),
                            _ => ::core::result::Result::Err(#runtime::__private::unknown_variant(#path, variant, VARIANTS)),
                        }
                    }
                }
            }
        };
        quote!(static __KERNELS: [#runtime::Kernel; #length] = [#(#kernels),*]; #function)
    }

    /// `Variant`, `VARIANTS`, and the function that finds one in the other.
    fn variant(&self, generic: &Generic, depth: usize, path: &str) -> TokenStream {
        let mut taken = Names::default();
        let names: Vec<Ident> = generic.fields.iter().map(|(name, _)| taken.claim(name)).collect();
        let types = generic.fields.iter().map(|(_, ty)| self.ty(ty, depth));
        let field_docs = generic.fields.iter().map(|(name, _)| {
            Docs::new("", &format!("The template's argument {}.", inline(name))).attribute()
        });
        let value = |((_, ty), value): (&(String, Type), &i128)| {
            let size = usize::try_from(self.interface.size_of(ty)).unwrap_or_default();
            self.constant(ty, &value.to_le_bytes()[..size], depth)
        };
        let variants: Vec<TokenStream> = (generic.variants.iter())
            .map(|values| {
                let values = generic.fields.iter().zip(values).map(value);
                quote!(Variant { #(#names: #values),* })
            })
            .collect();
        // A value of a type from the option `use` is no pattern.
        let position = if generic.fields.iter().any(|(_, ty)| self.bindings.use_of(ty).is_some()) {
            quote!(::core::iter::Iterator::position(&mut VARIANTS.iter(), |it| *it == variant))
        } else {
            let positions = (0..variants.len()).map(Literal::usize_unsuffixed);
            quote!(::core::option::Option::Some(match variant { #(#variants => #positions,)* _ => return ::core::option::Option::None }))
        };
        let derives = names::derives(&["Clone", "Copy", "Debug", "PartialEq", "Eq", "Hash"]);
        let docs =
            Docs::new("", &format!("The values that choose an instance of {}.", inline(path)))
                .attribute();
        quote! {
            #docs
            #derives
            pub struct Variant { #(#field_docs pub #names: #types),* }
            #[doc = "The variants that were built, in the order of the option `generic`."]
            pub const VARIANTS: &[Variant] = &[#(#variants),*];
            #[inline]
            fn __position(variant: Variant) -> ::core::option::Option<::core::primitive::usize> { #position }
        }
    }
}
