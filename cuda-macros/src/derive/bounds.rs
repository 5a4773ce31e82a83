//! The `where` clause of the impl. It decides only for which arguments a generic struct is an
//! `Element`, and where rustc reports one that is not. Each field is checked in any case.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Fields, Generics, Type, TypeParam, TypeParamBound, WherePredicate};

use super::check::{innermost, is_named};

/// The struct's own bounds, the supertraits of `Element`, and a bound for each field that depends on
/// a type parameter.
pub(super) fn of(generics: &Generics, fields: &Fields, runtime: &TokenStream) -> Vec<TokenStream> {
    let mut bounds: Vec<TokenStream> = predicates(generics).map(|it| quote!(#it)).collect();
    if generics.type_params().next().is_some() {
        bounds.push(quote! {
            Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static
        });
    }
    for ty in fields.iter().map(|field| innermost(&field.ty)) {
        let used: Vec<&TypeParam> =
            generics.type_params().filter(|it| mentions(ty.to_token_stream(), &it.ident)).collect();
        if used.is_empty() {
            continue;
        }
        // No argument makes an `Option` an `Element`. Without that bound, rustc says so at the field.
        let is_judged_at_field =
            is_named(ty, "Option") || used.iter().all(|it| is_pod(it, generics));
        bounds.push(if is_judged_at_field {
            quote!(#ty: ::core::marker::Copy)
        } else {
            quote!(#ty: #runtime::Element)
        });
    }
    bounds
}

pub(super) fn predicates(generics: &Generics) -> impl Iterator<Item = &WherePredicate> {
    generics.where_clause.iter().flat_map(|clause| &clause.predicates)
}

fn is_pod(parameter: &TypeParam, generics: &Generics) -> bool {
    let is_parameter =
        |ty: &Type| matches!(ty, Type::Path(it) if it.path.is_ident(&parameter.ident));
    let in_clause = predicates(generics).filter_map(|predicate| match predicate {
        WherePredicate::Type(it) if is_parameter(&it.bounded_ty) => Some(&it.bounds),
        _ => None,
    });
    parameter.bounds.iter().chain(in_clause.flatten()).any(|bound| match bound {
        TypeParamBound::Trait(it) => it.path.segments.last().is_some_and(|it| it.ident == "Pod"),
        _ => false,
    })
}

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}
