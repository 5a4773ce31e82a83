//! Generates a trait for each set of the `types` option.
//!
//! Its hidden supertrait seals it, and gives each type's position in the set, by which a generic launcher
//! finds its instance.

use cuda_build::__private::TypeSet;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::associated::Associated;
use super::docs::{Docs, inline};
use super::expander::{Expander, LongSpelling};

/// The path, from the private module, of the supertrait of the set `index`.
pub(super) fn seal(index: usize) -> TokenStream {
    let module = format_ident!("s{index}");
    quote!(__parameters::#module::Sealed)
}

impl Expander<'_> {
    /// The supertraits, for the module `__parameters`. A wrong position would launch a kernel with
    /// another's arguments, so they are unsafe to implement.
    pub(super) fn seals(&self) -> TokenStream {
        let modules = (0..self.interface.sets.len()).map(|index| format_ident!("s{index}"));
        quote!(#(pub mod #modules { pub unsafe trait Sealed { const __INDEX: ::core::primitive::usize; } })*)
    }

    /// The traits and their impls. Under `no_implicit_prelude` rustc does not know `diagnostic`.
    pub(super) fn sets(&self, has_prelude: bool) -> TokenStream {
        self.interface
            .sets
            .iter()
            .enumerate()
            .map(|(index, set)| self.set(index, set, has_prelude))
            .collect()
    }

    fn set(&self, index: usize, set: &TypeSet, has_prelude: bool) -> TokenStream {
        let (runtime, name, seal) = (&self.caller.runtime, &self.set_names[index], seal(index));
        let associated = || self.associated.list.iter().filter(|it| it.sets[0] == index);
        let impls = set.members.iter().enumerate().map(|(at, (_, ty))| {
            let (ty, values) =
                (self.ty(ty, 0), associated().map(|it| self.associated_value(it, at)));
            quote! {
                unsafe impl #seal for #ty { const __INDEX: ::core::primitive::usize = #at; }
                impl #name for #ty { #(#values)* }
            }
        });
        let declarations = associated().map(|it| {
            let docs = match &it.user {
                Some((kernel, parameter)) => {
                    let summary = format!(
                        "The type of {}, or of its elements, in {}.",
                        inline(parameter),
                        inline(kernel)
                    );
                    Docs::new("", &summary).attribute()
                }
                None => quote!(#[doc(hidden)]),
            };
            let head = self.associated_head(it).0;
            quote!(#docs type #head: #runtime::Element;)
        });
        let members =
            set.members.iter().map(|(_, ty)| inline(&self.type_text(ty, LongSpelling::Integer)));
        let members = members.collect::<Vec<_>>().join(", ");
        let docs = Docs::new(
            "",
            &format!("One of the types that generic kernels are built for: {members}."),
        )
        .attribute();
        let message = format!("`{{Self}}` is not in the set `{name}`");
        let label = format!("the kernels are built only for {}", members.replace(['{', '}'], ""));
        let note = format!("use one of those, or add the CUDA type to `#![types({name}: ...)]`");
        let wording = has_prelude
            .then(|| quote!(#[diagnostic::on_unimplemented(message = #message, label = #label, note = #note)]));
        quote! {
            #docs
            #wording
            pub trait #name: #runtime::Element + #seal { #(#declarations)* }
            #(#impls)*
        }
    }

    /// `Name<__T1: Set>`, and those parameters.
    fn associated_head(&self, associated: &Associated) -> (TokenStream, Vec<Ident>) {
        let parameters: Vec<Ident> =
            (1..associated.sets.len()).map(|it| format_ident!("__T{it}")).collect();
        let (name, sets) =
            (&associated.name, associated.sets[1..].iter().map(|&it| &self.set_names[it]));
        (quote!(#name<#(#parameters: #sets),*>), parameters)
    }

    /// The item in the impl for the member `at` of the set.
    fn associated_value(&self, associated: &Associated, at: usize) -> TokenStream {
        let (head, parameters) = self.associated_head(associated);
        let value = match associated.parts.get(at) {
            Some(&part) => self.projection(&self.associated.list[part], &parameters, &quote!()),
            None => self.ty(&associated.types[at], 0),
        };
        quote!(type #head = #value;)
    }

    /// `<A as Set>::Name<B>` for the `parameters` `A` and `B`. `root` leads into the private module.
    pub(super) fn projection(
        &self,
        associated: &Associated,
        parameters: &[Ident],
        root: &TokenStream,
    ) -> TokenStream {
        let (name, set) = (&associated.name, &self.set_names[associated.sets[0]]);
        let (first, rest) = (&parameters[0], &parameters[1..]);
        quote!(<#first as #root #set>::#name<#(#rest),*>)
    }
}
