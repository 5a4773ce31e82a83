//! Generates a Rust struct for each C++ struct, union and enum, with compile-time assertions that
//! the two layouts agree.

use std::ops::Range;

use cuda_build::__private::{Definition, Field, Packing, Role, Scalar, Shape};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::docs::{Docs, inline};
use super::expander::{Expander, primitive};
use crate::names::{self, Names};

fn number(value: u64) -> Literal {
    Literal::u64_unsuffixed(value)
}

/// An enum without enumerators is bound as its integer type. This generates a type alias, and a
/// function of the same name that serves as its constructor.
fn empty_enum(definition: &Definition, name: &Ident, repr: Scalar) -> TokenStream {
    let (path, repr) = (inline(&definition.item.path()), primitive(repr));
    let docs = Docs::new(&definition.item.comment, &format!("The CUDA type {path}.")).attribute();
    let about = Docs::new("", &format!("A value of {path}.")).attribute();
    quote! {
        #docs
        pub type #name = #repr;
        #about
        pub const fn #name(__value: #name) -> #name { __value }
    }
}

impl Expander<'_> {
    /// The bytes of a struct of `size` that belong to no member.
    fn padding(&self, fields: &[Field], size: u64) -> Vec<Range<u64>> {
        let members = || fields.iter().filter(|field| field.role != Role::Gap);
        let ends = members().map(|field| field.offset + self.interface.size_of(&field.ty));
        let starts = members().map(|field| field.offset).chain([size]);
        let gaps = [0].into_iter().chain(ends).zip(starts).map(|(start, end)| start..end);
        gaps.filter(|gap| !gap.is_empty()).collect()
    }

    pub(super) fn definition(&self, definition: &Definition, name: &Ident) -> TokenStream {
        let path = definition.item.path();
        let docs =
            Docs::new(&definition.item.comment, &format!("The CUDA type {}.", inline(&path)))
                .attribute();
        let (size, align) = (number(definition.size), number(definition.align));
        let body = match &definition.shape {
            Shape::Enum { repr, values } => self.enumeration(name, *repr, values),
            Shape::EmptyEnum(repr) => return empty_enum(definition, name, *repr),
            Shape::Struct { fields, packing } => self.structure(definition, name, fields, *packing),
        };
        quote! {
            #docs
            #body
            const _: () = {
                ::core::assert!(::core::mem::size_of::<#name>() == #size, "the size differs from CUDA's");
                ::core::assert!(::core::mem::align_of::<#name>() == #align, "the alignment differs from CUDA's");
            };
        }
    }

    fn enumeration(&self, name: &Ident, repr: Scalar, values: &[(String, i64)]) -> TokenStream {
        let runtime = &self.caller.runtime;
        // Each value is truncated to the width of `repr`, and then sign-extended or zero-extended.
        let unused = 64u64.saturating_sub(repr.size() * 8);
        let mut names = Names::default();
        let constants = values.iter().map(|(cuda, bits)| {
            let bits = bits << unused;
            let value = if repr.signedness() == Some(true) {
                i128::from(bits >> unused)
            } else {
                i128::from(bits.cast_unsigned() >> unused)
            };
            let docs = Docs::new("", &format!("{}, which is {value}.", inline(cuda))).attribute();
            let (constant, value) = (names.claim(cuda), Literal::i128_unsuffixed(value));
            quote!(#docs pub const #constant: Self = Self(#value);)
        });
        let repr = primitive(repr);
        let derives =
            names::derives(&["Clone", "Copy", "Debug", "Default", "PartialEq", "Eq", "Hash"]);
        quote! {
            #[repr(transparent)]
            #derives
            pub struct #name(#[doc = "The value. A kernel can store one that has no name."] pub #repr);
            impl #name { #(#constants)* }
            unsafe impl #runtime::Element for #name {}
        }
    }

    fn structure(
        &self,
        definition: &Definition,
        name: &Ident,
        fields: &[Field],
        packing: Packing,
    ) -> TokenStream {
        let runtime = &self.caller.runtime;
        let depth = definition.item.scope.len();
        let align = number(definition.align);
        let repr = match packing {
            Packing::Natural => quote!(C),
            Packing::Aligned => quote!(C, align(#align)),
            Packing::Packed => quote!(C, packed(#align)),
        };
        let mut names = Names::default();
        let idents: Vec<Ident> = fields.iter().map(|field| names.claim(&field.name)).collect();
        let types: Vec<TokenStream> =
            fields.iter().map(|field| self.ty(&field.ty, depth)).collect();
        let offsets = fields.iter().map(|field| number(field.offset));
        let docs = fields.iter().map(|field| match &field.role {
            Role::Member(declaration) => Docs::new("", &inline(declaration)).attribute(),
            Role::Bytes(what) => {
                Docs::new("", &format!("The raw bytes of {}.", inline(what))).attribute()
            }
            Role::Gap => quote!(#[doc(hidden)]),
        });
        let shown: Vec<&Ident> = idents
            .iter()
            .zip(fields)
            .filter(|(_, it)| it.role != Role::Gap)
            .map(|(it, _)| it)
            .collect();
        let labels = shown.iter().map(|ident| ident.to_string().replace("r#", ""));
        // A packed struct's fields can be copied, but not borrowed.
        let read = |owner: TokenStream| -> Vec<TokenStream> {
            let read = |it| {
                if packing == Packing::Packed {
                    quote!(&{ #owner.#it })
                } else {
                    quote!(&#owner.#it)
                }
            };
            shown.iter().map(read).collect()
        };
        let (own, others, title) = (read(quote!(self)), read(quote!(__other)), name.to_string());
        let padding = self.padding(fields, definition.size);
        let derives = names::derives(&["Clone", "Copy"]);
        let has_padding = !padding.is_empty();
        let gap_starts = padding.iter().map(|gap| number(gap.start));
        let gap_sizes = padding.iter().map(|gap| number(gap.end - gap.start));
        quote! {
            #[repr(#repr)]
            #derives
            pub struct #name { #(#docs pub #idents: #types),* }

            const _: () = {
                #(::core::assert!(::core::mem::offset_of!(#name, #idents) == #offsets, "an offset differs from CUDA's");)*
            };
            impl ::core::default::Default for #name {
                // This avoids `mem::zeroed`, which rustc checks by visiting every field at every
                // depth.
                fn default() -> Self {
                    let __value = ::core::mem::MaybeUninit::<Self>::zeroed();
                    unsafe { __value.as_ptr().read() }
                }
            }
            impl ::core::cmp::PartialEq for #name {
                fn eq(&self, __other: &Self) -> ::core::primitive::bool { true #(&& #own == #others)* }
            }
            impl ::core::fmt::Debug for #name {
                fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    __f.debug_struct(#title) #(.field(#labels, #own))* .finish()
                }
            }
            unsafe impl #runtime::Element for #name {
                const HAS_BOOL: ::core::primitive::bool = false #(|| <#types as #runtime::Element>::HAS_BOOL)*;
                unsafe fn normalize(__value: *mut Self) {
                    #(if <#types as #runtime::Element>::HAS_BOOL {
                        unsafe { <#types as #runtime::Element>::normalize(&raw mut (*__value).#idents) };
                    })*
                }
                const HAS_PADDING: ::core::primitive::bool =
                    #has_padding #(|| <#types as #runtime::Element>::HAS_PADDING)*;
                unsafe fn zero_padding(__value: *mut Self) {
                    #(unsafe { __value.cast::<::core::primitive::u8>().add(#gap_starts).write_bytes(0, #gap_sizes) };)*
                    #(if <#types as #runtime::Element>::HAS_PADDING {
                        unsafe { <#types as #runtime::Element>::zero_padding(&raw mut (*__value).#idents) };
                    })*
                }
            }
        }
    }
}
