//! Chooses the Rust name of each item, and spells each type in Rust.

use cuda_build::__private::{Interface, Scalar, Shape, Type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::scope::{Scope, path_to_root};
use crate::caller::Caller;
use crate::names::Names;

/// An interface whose items have their Rust names. The other files of this folder add the methods
/// that write each kind of item.
pub(super) struct Expander<'a> {
    pub(super) caller: &'a Caller,
    pub(super) interface: &'a Interface,
    pub(super) kernel_names: Vec<Ident>,
    pub(super) global_names: Vec<Ident>,
    /// For each definition, its path from the private module. Empty for an enum without enumerators.
    pub(super) definition_paths: Vec<Vec<Ident>>,
    /// The names that a parameter cannot have, because Rust would read them as patterns.
    pub(super) pattern_names: Names,
}

impl<'a> Expander<'a> {
    /// Gives each item a name in `root`. When names clash, kernels have priority over variables,
    /// and variables over types.
    pub(super) fn new(caller: &'a Caller, interface: &'a Interface, root: &mut Scope) -> Self {
        let kernel_names = interface.kernels.iter().map(|it| root.name(&it.item).1).collect();
        let global_names = interface.globals.iter().map(|it| root.name(&it.item).1).collect();
        let mut pattern_names = Names::reserving(&["Ok", "Err", "Some", "None", "__MODULE"]);
        let mut definition_paths = vec![Vec::new(); interface.definitions.len()];
        for (definition, path) in interface.definitions.iter().zip(&mut definition_paths) {
            if matches!(definition.shape, Shape::EmptyEnum(_)) {
                continue;
            }
            let (module, name) = root.name(&definition.item);
            // An enum becomes a tuple struct, whose name is a pattern.
            if matches!(definition.shape, Shape::Enum { .. }) {
                pattern_names.claim(name.to_string().trim_start_matches("r#"));
            }
            path.extend(module.into_iter().chain([name]));
        }
        Expander { caller, interface, kernel_names, global_names, definition_paths, pattern_names }
    }

    /// `ty` as it is written in a module that lies `depth` below the private one.
    pub(super) fn ty(&self, ty: &Type, depth: usize) -> TokenStream {
        let runtime = &self.caller.runtime;
        let name = || format_ident!("{}", self.type_text(ty, LongSpelling::Alias));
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
                let (root, path) = (path_to_root(depth), &self.definition_paths[*index]);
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
    pub(super) fn type_text(&self, ty: &Type, long: LongSpelling) -> String {
        match ty {
            Type::Void => "c_void".into(),
            Type::Scalar(scalar) => scalar.name().into(),
            Type::Long(integer) => {
                let alias = self.c_long(*integer).filter(|_| long == LongSpelling::Alias);
                alias.unwrap_or(integer.name()).into()
            }
            Type::Builtin(builtin) => builtin.name().into(),
            Type::Vector(vector) => vector.on_target(self.caller.long_size).name(),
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

    /// `c_long` or `c_ulong` for a C++ `long`. `None` if the target's `long` has a different size
    /// from the one that the kernel was compiled with.
    fn c_long(&self, integer: Scalar) -> Option<&'static str> {
        let alias = if integer.signedness() == Some(true) { "c_long" } else { "c_ulong" };
        (integer.size() == self.caller.long_size).then_some(alias)
    }
}

/// How text spells a `long`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LongSpelling {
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
