//! Generates the constants that hold the offsets of a Rust type's fields, for the option `use`.
//!
//! `offset_of!` refuses a field that is missing, private or reached through `Deref`, in rustc's own
//! words. The constants are written by a derive macro, for two reasons. rustc then adds the macro's
//! name to the error, and that name says what to do. And rustc leaves out its own suggestion, which
//! would put another field's name in place of the type in the option.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};

/// The constant with the offset of the field at `index`.
pub(super) fn constant(index: usize) -> Ident {
    format_ident!("OFFSET{index}")
}

/// Defines a [`constant`] for each of the `fields` of the type `Used`, with any error at `span`.
pub(super) fn request(fields: &[Ident], span: Span) -> TokenStream {
    let name = quote_spanned!(span=> give_the_rust_struct_this_field_and_make_it_pub);
    quote!(#[::core::prelude::v1::derive(#name)] struct Fields { #(#fields: ()),* })
}

/// The derive macro, whose input is the struct that [`request`] writes. Each constant waits for the
/// one before it, so that only the first wrong field is an error.
pub(crate) fn derive(item: TokenStream) -> TokenStream {
    let Some(TokenTree::Group(body)) = item.into_iter().last() else { return TokenStream::new() };
    let fields = body.stream().into_iter().filter(|it| matches!(it, TokenTree::Ident(_)));
    let constants = fields.enumerate().map(|(index, mut field)| {
        field.set_span(Span::call_site());
        let (name, earlier) = (constant(index), index.checked_sub(1).map(constant).into_iter());
        // The error of `offset_of!` for a private field would not name this macro.
        let visible = format_ident!("VISIBLE{index}");
        quote! {
            const #visible: ::core::primitive::usize = {
                let _ = |value: &After<(#([(); #earlier],)*), Used>| &raw const (*value).#field;
                0
            };
            const #name: ::core::primitive::usize =
                ::core::mem::offset_of!(After<[(); #visible], Used>, #field);
        }
    });
    constants.collect()
}
