//! Turns C++ names into valid and distinct Rust identifiers.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use cuda_build::__private::Param;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

const KEYWORDS: &str = " abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref \
    return static struct trait true try type typeof unsafe unsized use virtual where while yield ";

const PRELUDE: &str = "AsMut AsRef AsyncFn AsyncFnMut AsyncFnOnce Box Clone Copy Default \
    DoubleEndedIterator Drop Eq Err ExactSizeIterator Extend Fn FnMut FnOnce From FromIterator Future \
    Into IntoFuture IntoIterator Iterator None Ok Option Ord PartialEq PartialOrd Result Send Sized Some \
    String Sync ToOwned ToString TryFrom TryInto Unpin Vec align_of core drop size_of std \
    f32 f64 i128 i16 i32 i64 i8 isize str u128 u16 u32 u64 u8 usize";

/// Whether every Rust module has `name` in scope.
pub(crate) fn is_in_prelude(name: &str) -> bool {
    PRELUDE.split_whitespace().any(|it| it == name)
}

/// Whether `namespace` is one of the toolkit's inline ones, which nobody writes. They hold a version,
/// as `__4` and `THRUST_300001_SM_750_NS` do.
pub(crate) fn is_inline(namespace: &str) -> bool {
    let version = ["__", "THRUST_", "CUB_"].iter().find_map(|it| namespace.strip_prefix(it));
    version.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
}

/// `scope` as a source writes it: without the toolkit's inline namespaces.
pub(crate) fn written_scope(scope: &[String]) -> Vec<String> {
    let written = scope.iter().enumerate().filter(|(at, it)| *at == 0 || !is_inline(it));
    written.map(|(_, it)| it.clone()).collect()
}

/// The closest valid Rust name to `name`. `V<float, 3>` becomes `V_float_3`.
fn sanitize(name: &str) -> String {
    let valid = |c: char| {
        c == '_'
            || c.is_ascii_alphanumeric()
            || (!c.is_ascii() && syn::parse_str::<Ident>(&c.to_string()).is_ok())
    };
    let parts: Vec<&str> = name.split(|c| !valid(c)).filter(|part| !part.is_empty()).collect();
    let name = parts.join("_");
    match name.as_str() {
        "" => "__".to_owned(),
        "_" | "crate" | "self" | "Self" | "super" => name + "_",
        _ if name.starts_with(|c: char| c.is_ascii_digit()) => format!("_{name}"),
        _ => name,
    }
}

fn identifier(name: &str, span: Span) -> Ident {
    let is_keyword = name.len() <= 8 && KEYWORDS.contains(&format!(" {name} "));
    if is_keyword { Ident::new_raw(name, span) } else { Ident::new(name, span) }
}

/// `#[derive]` of the standard library's `traits`, in a form that needs no prelude.
pub(crate) fn derives(traits: &[&str]) -> TokenStream {
    let traits = traits.iter().map(|it| Ident::new(it, Span::call_site()));
    quote!(#[::core::prelude::v1::derive(#(::core::prelude::v1::#traits),*)])
}

/// Hands out names that differ from each other.
#[derive(Clone, Default)]
pub(crate) struct Names {
    taken: HashSet<String>,
}

impl Names {
    /// Starts with `names` taken.
    pub(crate) fn reserving(names: &[&str]) -> Names {
        Names { taken: names.iter().map(|&it| it.to_owned()).collect() }
    }

    /// Takes and returns the identifier for `name`, with a numeric suffix if that is taken already.
    pub(crate) fn claim(&mut self, name: &str) -> Ident {
        let base = sanitize(name);
        let mut name = base.clone();
        let mut number = 1;
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{base}_{number}");
        }
        identifier(&name, Span::call_site())
    }

    pub(crate) fn is_free(&self, name: &str) -> bool {
        !self.taken.contains(&sanitize(name))
    }
}

/// The name of a call's private module. It is a hash of `what`, so that different calls can share a
/// Rust module.
pub(crate) fn private_module(what: impl Hash) -> Ident {
    let mut hasher = DefaultHasher::new();
    what.hash(&mut hasher);
    Ident::new(&format!("__cuda_{:08x}", hasher.finish() >> 32), Span::call_site())
}

/// The name of a kernel's parameter `index`, or one made up for a parameter that has none.
pub(crate) fn of_parameter(param: &Param, index: usize) -> String {
    if param.name.is_empty() { format!("arg{index}") } else { param.name.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_becomes_a_distinct_identifier() {
        let mut names = Names::default();
        let claimed = ["x", "x", "x_2", "in", "self", "_", "", "V<float, 3>", "a$b", "größe"]
            .map(|name| names.claim(name).to_string());
        assert_eq!(
            claimed,
            ["x", "x_2", "x_2_2", "r#in", "self_", "__", "___2", "V_float_3", "a_b", "größe"]
        );
    }
}
