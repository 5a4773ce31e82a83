//! The Rust name of each item, and Rust's spelling of each type.

use cuda_build::__private::{Interface, Scalar, Shape, Type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::scope::{Scope, up};
use crate::front::Front;
use crate::names::Names;

/// An interface whose items have their Rust names. The other files of this folder add the methods
/// that write each kind of item.
pub(super) struct Expander<'a> {
    pub(super) front: &'a Front,
    pub(super) interface: &'a Interface,
    pub(super) kernel_names: Vec<Ident>,
    pub(super) global_names: Vec<Ident>,
    /// For each definition, its path from the private module. Empty for an enum without enumerators.
    pub(super) definition_paths: Vec<Vec<Ident>>,
    /// What a parameter cannot be called, because Rust would read the name as a pattern.
    pub(super) patterns: Names,
}

impl<'a> Expander<'a> {
    /// Names the items in `root`. Where names clash, a kernel keeps its own before a variable does,
    /// and a variable before a type.
    pub(super) fn new(front: &'a Front, interface: &'a Interface, root: &mut Scope) -> Self {
        let kernel_names = interface.kernels.iter().map(|it| root.name(&it.item).1).collect();
        let global_names = interface.globals.iter().map(|it| root.name(&it.item).1).collect();
        let mut patterns = Names::reserving(&["Ok", "Err", "Some", "None", "__MODULE"]);
        let mut definition_paths = vec![Vec::new(); interface.definitions.len()];
        for (definition, path) in interface.definitions.iter().zip(&mut definition_paths) {
            if matches!(definition.shape, Shape::EmptyEnum(_)) {
                continue;
            }
            let (module, name) = root.name(&definition.item);
            // An enum becomes a tuple struct, whose name is a pattern.
            if matches!(definition.shape, Shape::Enum { .. }) {
                patterns.claim(name.to_string().trim_start_matches("r#"));
            }
            path.extend(module.into_iter().chain([name]));
        }
        Expander { front, interface, kernel_names, global_names, definition_paths, patterns }
    }

    /// `ty` as it is written in a module that lies `depth` below the private one.
    pub(super) fn ty(&self, ty: &Type, depth: usize) -> TokenStream {
        let runtime = &self.front.runtime;
        let name = || format_ident!("{}", self.type_text(ty, Long::Alias));
        match ty {
            Type::Long(integer) if self.c_long(*integer).is_none() => primitive(*integer),
            Type::Scalar(scalar) => primitive(*scalar),
            Type::Void | Type::Long(_) => {
                let name = name();
                quote!(::core::ffi::#name)
            }
            Type::Builtin(_) | Type::Vector(_) | Type::Handle(_) => {
                let name = name();
                quote!(#runtime::#name)
            }
            Type::Defined(index) => {
                let (root, path) = (up(depth), &self.definition_paths[*index]);
                quote!(#root #(#path)::*)
            }
            Type::Array(element, length) => {
                let (element, length) = (self.ty(element, depth), Literal::u64_unsuffixed(*length));
                quote!([#element; #length])
            }
            Type::Pointer { to, .. } => {
                let to = self.ty(to, depth);
                quote!(#runtime::DevicePtr<#to>)
            }
        }
    }

    /// `ty` as text, without paths.
    pub(super) fn type_text(&self, ty: &Type, long: Long) -> String {
        match ty {
            Type::Void => "c_void".into(),
            Type::Scalar(scalar) => scalar.name().into(),
            Type::Long(integer) => {
                let alias = self.c_long(*integer).filter(|_| long == Long::Alias);
                alias.unwrap_or(integer.name()).into()
            }
            Type::Builtin(builtin) => builtin.name().into(),
            Type::Vector(vector) => vector.on_target(self.front.long_size).name(),
            Type::Handle(handle) => handle.name().into(),
            Type::Defined(index) => {
                self.definition_paths[*index].last().map(Ident::to_string).unwrap_or_default()
            }
            Type::Array(element, length) => {
                format!("[{}; {length}]", self.type_text(element, long))
            }
            Type::Pointer { to, .. } => format!("DevicePtr<{}>", self.type_text(to, long)),
        }
    }

    /// The alias for a `long`, unless the target's has another size than the compiler's had.
    fn c_long(&self, integer: Scalar) -> Option<&'static str> {
        let alias = if integer.signedness() == Some(true) { "c_long" } else { "c_ulong" };
        (integer.size() == self.front.long_size).then_some(alias)
    }
}

/// How text spells a `long`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Long {
    /// `c_long`, as the generated code does.
    Alias,
    /// `i64`, as rustc's errors do.
    Integer,
}

/// The path of a primitive, which no item of the user's can shadow.
pub(super) fn primitive(scalar: Scalar) -> TokenStream {
    let name = format_ident!("{}", scalar.name());
    quote!(::core::primitive::#name)
}
