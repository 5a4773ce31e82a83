//! Reads the option `use`.

use cuda_build::__private::{Call, Report, Shape, Type, is_punct};
use proc_macro2::{Span, TokenStream, TokenTree};

use super::catalog::Catalog;
use super::list::{self, Name};

/// One `Name = path`.
pub(crate) struct Use {
    /// The CUDA type, as the option names it.
    pub(crate) name: String,
    /// `None` if no kernel or variable of this call uses the type. Calls that share a header may
    /// share their options too.
    pub(crate) target: Option<Type>,
    /// The Rust type. Its names mean something only at the call.
    pub(crate) rust: TokenStream,
    pub(crate) rust_text: String,
    /// Where an error about the Rust type goes.
    pub(crate) span: Span,
}

pub(super) fn read(call: &Call, catalog: &Catalog<'_>, errors: &mut Vec<Report>) -> Vec<Use> {
    let mut uses = Vec::new();
    for entry in call.uses.iter().flat_map(list::entries) {
        match read_entry(&entry, catalog, &uses) {
            Ok(new) => uses.push(new),
            Err(error) => errors.push(error),
        }
    }
    uses
}

/// The names that `use` leaves to the program, without their namespaces.
pub(crate) fn used_names(call: &Call) -> Vec<String> {
    let entries = call.uses.iter().flat_map(list::entries);
    entries.filter_map(|entry| Some(split(&entry)?.0.last_word().to_owned())).collect()
}

fn split(entry: &[TokenTree]) -> Option<(Name, &[TokenTree])> {
    let equals = entry.iter().position(|it| is_punct(it, '='))?;
    Some((Name::parse(&entry[..equals])?, &entry[equals + 1..])).filter(|it| !it.1.is_empty())
}

fn read_entry(entry: &[TokenTree], catalog: &Catalog<'_>, earlier: &[Use]) -> Result<Use, Report> {
    let Some((name, tokens)) = split(entry) else {
        let help = match Name::parse(entry) {
            Some(name) => format!("write `{} = {}`", name.last_word(), name.text),
            None => "for example `#![use(Particle = physics::Particle)]`".to_owned(),
        };
        let text = format!("`use` takes a CUDA type's name, `=` and a Rust type\nhelp: {help}");
        return Err(Report::new(entry[0].span(), text));
    };
    let (rust, rust_text) = (tokens.iter().cloned().collect::<TokenStream>(), list::text(tokens));
    if syn::parse2::<syn::Type>(rust.clone()).is_err() {
        let text = format!(
            "`{rust_text}` is not a Rust type\n\
             help: for example `#![use(Particle = physics::Particle, float3 = [f32; 3])]`"
        );
        return Err(Report::new(tokens[0].span(), text));
    }
    if let Some(span) = find_self(rust.clone()) {
        return Err(Report::new(span, "`use` cannot take `Self`\nhelp: write the type's name"));
    }
    let target = catalog.find(&name)?.cloned();
    if let Some(what) = target.as_ref().and_then(|it| unusable(it, catalog)) {
        let text = format!(
            "`use` takes a struct, a union or an enum, and `{}` is {what}\n\
             help: remove this entry, or wrap the value in a CUDA struct and name that",
            name.text
        );
        return Err(Report::new(name.span, text));
    }
    let is_same = |it: &&Use| it.name == name.text || (target.is_some() && it.target == target);
    if let Some(first) = earlier.iter().find(is_same) {
        let note = if first.name == name.text {
            String::new()
        } else {
            format!("note: `{}` is another name of the same CUDA type\n", first.name)
        };
        let text = format!(
            "`{}` has the Rust type `{}` already\n{note}help: remove one of the two entries",
            name.text, first.rust_text
        );
        return Err(Report::new(name.span, text));
    }
    Ok(Use { name: name.text, target, rust, rust_text, span: list::span_of_name(tokens) })
}

/// What `ty` is, if `use` cannot replace it.
fn unusable(ty: &Type, catalog: &Catalog<'_>) -> Option<&'static str> {
    match ty {
        Type::Defined(index) => {
            matches!(catalog.interface.definitions[*index].shape, Shape::EmptyEnum(_))
                .then_some("an enum without enumerators, which is bound as its integer")
        }
        Type::Builtin(_) | Type::Vector(_) => None,
        Type::Scalar(_) | Type::Long(_) => Some("a scalar"),
        Type::Void => Some("declared but not defined"),
        Type::Handle(_) => Some("a handle"),
        Type::Array(..) => Some("an array"),
        Type::Pointer { .. } => Some("a pointer"),
    }
}

/// The type is written into an `impl`, where `Self` would mean something else.
fn find_self(tokens: TokenStream) -> Option<Span> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(ident) if ident == "Self" => Some(ident.span()),
        TokenTree::Group(group) => find_self(group.stream()),
        _ => None,
    })
}
