//! The mistakes that show in the item's tokens. rustc finds the other fields that are no `Element`.

use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Meta, Result, Token, Type};

/// The fields of a struct that may be an `Element`, or else an error for each mistake.
pub(super) fn fields(item: &DeriveInput) -> Result<&Fields> {
    let name = &item.ident;
    let fields = match &item.data {
        Data::Struct(data) => &data.fields,
        Data::Enum(data) => {
            let text = format!(
                "an enum cannot be an `Element`, because a kernel can store a value that is none of its variants\n\
                 help: use `#[repr(transparent)] struct {name}(u32);`, with a constant for each variant"
            );
            return Err(Error::new_spanned(data.enum_token, text));
        }
        Data::Union(data) => {
            let text = "`Element` cannot be derived for a union, whose padding depends on the field in use\n\
                        help: use a struct that holds the bits as integers, and convert them in methods";
            return Err(Error::new_spanned(data.union_token, text));
        }
    };
    let mut errors: Vec<Error> = fields.iter().filter_map(|field| refusal(&field.ty)).collect();
    // A lifetime that a reference uses goes away with the reference.
    if let (true, Some(lifetime)) = (errors.is_empty(), item.generics.lifetimes().next()) {
        let text = "an `Element` cannot borrow, because device memory can outlive the borrow\n\
                    help: remove the lifetime parameter";
        errors.push(Error::new_spanned(lifetime, text));
    }
    if !item.attrs.iter().any(fixes_layout) {
        let text = format!(
            "`{name}` has no fixed layout, so a kernel could not find its fields\n\
             help: add `#[repr(C)]`"
        );
        errors.insert(0, Error::new_spanned(name, text));
    }
    let all = errors.into_iter().reduce(|mut all, next| {
        all.combine(next);
        all
    });
    all.map_or(Ok(fields), Err)
}

fn fixes_layout(attribute: &Attribute) -> bool {
    let is_fixed = |hint: &Meta| hint.path().is_ident("C") || hint.path().is_ident("transparent");
    attribute.path().is_ident("repr")
        && attribute
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|hints| hints.iter().any(is_fixed))
}

/// The type without any arrays and parentheses around it.
pub(super) fn innermost(ty: &Type) -> &Type {
    match ty {
        Type::Array(array) => innermost(&array.elem),
        Type::Group(group) => innermost(&group.elem),
        Type::Paren(paren) => innermost(&paren.elem),
        _ => ty,
    }
}

/// Whether the type is a path that ends in `name`, with any generic arguments.
pub(super) fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(it) if it.path.segments.last().is_some_and(|last| last.ident == name))
}

fn refusal(ty: &Type) -> Option<Error> {
    const ADDRESS: &str =
        "store the value itself or an index, or a device address as a `DevicePtr`";
    let ty = innermost(ty);
    let (what, why, fix) = match ty {
        Type::Reference(_) => ("a reference", "it points into the host's memory", ADDRESS),
        _ if matches!(ty, Type::Ptr(_)) || is_named(ty, "NonNull") => {
            ("a raw pointer", "it points into the host's memory", ADDRESS)
        }
        Type::Tuple(tuple) if !tuple.elems.is_empty() => {
            ("a tuple", "it has no fixed layout", "use an array, or a field for each part")
        }
        _ if is_named(ty, "char") => (
            "a `char`",
            "a kernel can store bits that are no character",
            "use `u32`, or `i8` for CUDA's `char`",
        ),
        _ => return None,
    };
    let text = format!("{what} cannot be a field of an `Element`, because {why}\nhelp: {fix}");
    Some(Error::new_spanned(ty, text))
}
