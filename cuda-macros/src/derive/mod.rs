//! `#[derive(Element)]`.
//!
//! The impl only lists the struct's fields, and `cuda-runtime` finds the `bool`s and the padding
//! from that list. An attribute macro may change the struct after the derive has seen it, so nothing
//! that is read here is trusted: rustc checks that the list is complete and has the right types, and
//! supplies the offsets.

mod bounds;
mod check;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, Fields, LitStr, Path, Result};

pub(crate) fn element(input: TokenStream) -> TokenStream {
    let item: DeriveInput = match syn::parse2(input) {
        Ok(item) => item,
        // rustc has parsed the item, so this is an expression beyond the part of syn that is built.
        Err(error) => {
            let text = "`derive(Element)` cannot read this\n\
                        help: give the expression a name with `const`, and use that name here";
            return Error::new(error.span(), text).into_compile_error();
        }
    };
    let (runtime, fields) = match runtime_path(&item) {
        Ok(runtime) => (runtime, check::fields(&item)),
        Err(error) => (quote!(::cuda_runtime), Err(error)),
    };
    match fields {
        Ok(fields) => implement(&item, fields, &runtime),
        Err(errors) => placeholder(&item, errors, &runtime),
    }
}

/// The path in `#[element(crate = path)]`, which may be in quotes, or else the crate's own name.
fn runtime_path(item: &DeriveInput) -> Result<TokenStream> {
    let mut runtime = quote!(::cuda_runtime);
    for attribute in item.attrs.iter().filter(|it| it.path().is_ident("element")) {
        let read = attribute.parse_nested_meta(|option| {
            if !option.path.is_ident("crate") {
                return Err(option.error("unknown option"));
            }
            let value = option.value()?;
            let path: Path = if value.peek(LitStr) {
                value.parse::<LitStr>()?.parse()?
            } else {
                value.parse()?
            };
            runtime = quote!(#path);
            Ok(())
        });
        read.map_err(|_| {
            let text = "`element` takes only the path of cuda-runtime\n\
                        help: write `#[element(crate = cuda_runtime)]`, with your name for the crate";
            Error::new_spanned(&attribute.meta, text)
        })?;
    }
    Ok(runtime)
}

fn implement(item: &DeriveInput, fields: &Fields, runtime: &TokenStream) -> TokenStream {
    let name = &item.ident;
    let (parameters, arguments, _) = item.generics.split_for_impl();
    let bounds = bounds::of(&item.generics, fields, runtime);
    let members: Vec<_> = fields.members().collect();
    let types = fields.iter().map(|field| &field.ty);
    quote! {
        #[automatically_derived]
        unsafe impl #parameters #runtime::Element for #name #arguments where #(#bounds),* {
            const __FIELDS: &'static [#runtime::__private::Field] = {
                let _ = |Self { #(#members: _),* }: Self| ();
                &[#(#runtime::__private::field::<Self, #types, _>(
                    ::core::mem::offset_of!(Self, #members),
                    |__value| &raw const __value.#members,
                    |__value| __value.kind(),
                )),*]
            };
        }
    }
}

/// The errors, with an impl that keeps rustc from adding one wherever the type is used.
///
/// A struct with a pointer or a lifetime lacks the supertraits of `Element`, so the impl assumes
/// them. rustc never reports that bound as unmet: the `for` defers it from the impl to each use, and
/// the first error stands inside it.
fn placeholder(item: &DeriveInput, errors: Error, runtime: &TokenStream) -> TokenStream {
    let name = &item.ident;
    let (parameters, arguments, _) = item.generics.split_for_impl();
    let bounds = bounds::predicates(&item.generics);
    let mut errors = errors.into_iter().map(Error::into_compile_error);
    let first = errors.next();
    quote! {
        unsafe impl #parameters #runtime::Element for #name #arguments
        where
            #(#bounds,)*
            for<'__any> Self: #runtime::__private::Assumed<[&'__any (); #first]>,
        {}
        #(#errors)*
    }
}
