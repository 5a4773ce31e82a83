//! A launcher's signature. The generated function and the text of `cargo cuda inspect` both come from it.

use cuda_build::__private::{GenericType, Kernel, Operand, Param, Type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use super::arguments::Direction;
use super::associated::Associated;
use super::expander::{Expander, LongSpelling};
use super::launcher::{Form, Launcher};
use super::scope::{Scope, path_to_root};
use crate::contract::Contract;

pub(super) struct Signature<'a> {
    pub(super) is_safe: bool,
    /// The name of each type parameter, and the index of its set.
    pub(super) types: Vec<(Ident, usize)>,
    /// The name of the first parameter, which is the launch or, for an operation, the stream.
    pub(super) launch: Ident,
    /// The name of the second, for a generic with lists of values.
    pub(super) variant: Option<Ident>,
    pub(super) params: Vec<RustParam<'a>>,
}

/// One of the kernel's parameters.
pub(super) struct RustParam<'a> {
    pub(super) name: Ident,
    /// As the first instance has it.
    pub(super) param: &'a Param,
    /// The type of a value, or of a buffer's elements.
    pub(super) ty: RustType<'a>,
    /// `None` for a value. Otherwise a caller passes a host slice, a buffer or a view.
    pub(super) direction: Option<Direction>,
}

pub(super) enum RustType<'a> {
    Fixed(Type),
    Parameter(Ident),
    /// And the type parameters that it follows from.
    Associated(&'a Associated, Vec<Ident>),
}

impl Expander<'_> {
    pub(super) fn signature<'k>(
        &'k self,
        launcher: &Launcher<'k>,
        contracts: &[Contract],
        root: &mut Scope,
    ) -> Signature<'k> {
        let (kernel, trusted) = (launcher.first, contracts[launcher.indices[0]].trusted);
        let mut types = Vec::new();
        if let Some(generic) = launcher.generic {
            // A type parameter would hide an item of its name.
            let mut taken = root.names_beside(&kernel.item);
            taken.claim("Variant");
            types.extend(generic.types.iter().map(|(name, set)| (taken.claim(name), *set)));
        }
        let generic_type = |index: usize| {
            let generic = launcher.generic?;
            Some(match self.interface.generic_type(generic, index).ok()? {
                GenericType::Fixed(ty) => RustType::Fixed(ty),
                GenericType::Parameter(at) => RustType::Parameter(types[at].0.clone()),
                GenericType::Associated { name, parameters, types: all } => RustType::Associated(
                    self.associated.find(generic, &name, &parameters, &all)?,
                    parameters.iter().map(|&at| types[at].0.clone()).collect(),
                ),
            })
        };
        let mut names = self.pattern_names.clone();
        let params = kernel.params.iter().enumerate().map(|(index, param)| {
            let name = names.claim(&crate::names::of_parameter(param, index));
            let written =
                launcher.indices.iter().any(|&it| self.interface.kernels[it].params[index].written);
            let operand = kernel.operation.as_ref().and_then(|it| it.operands.get(index));
            let direction = match (&param.ty, written, trusted) {
                _ if kernel.handle(index).is_some() => None,
                _ if operand == Some(&Operand::Read) => Some(Direction::Operand),
                (Type::Pointer { is_const: true, .. }, ..) => Some(Direction::Read),
                (Type::Pointer { .. }, true, _) => Some(Direction::Written),
                (Type::Pointer { .. }, false, true) => Some(Direction::MaybeWritten),
                (Type::Pointer { .. }, false, false) => Some(Direction::Either),
                _ => None,
            };
            let ty =
                generic_type(index).unwrap_or_else(|| RustType::Fixed(param.ty.chosen().clone()));
            RustParam { name, param, ty, direction }
        });
        let params = params.collect();
        // Hygiene keeps these apart from a parameter of the same name.
        let hygienic = |name| {
            let mut ident = self.pattern_names.clone().claim(name);
            ident.set_span(Span::mixed_site());
            ident
        };
        let variant =
            launcher.generic.filter(|it| !it.fields.is_empty()).map(|_| hygienic("variant"));
        Signature {
            is_safe: trusted || kernel.is_checked,
            types,
            launch: hygienic(if kernel.operation.is_some() { "stream" } else { "launch" }),
            variant,
            params,
        }
    }

    /// `ty` as it is written in a module that lies `depth` below the private one.
    pub(super) fn rust_type(&self, ty: &RustType<'_>, depth: usize) -> TokenStream {
        match ty {
            RustType::Fixed(ty) => self.ty(ty, depth),
            RustType::Parameter(name) => quote!(#name),
            RustType::Associated(associated, parameters) => {
                self.projection(associated, parameters, &path_to_root(depth))
            }
        }
    }

    pub(super) fn rust_type_text(&self, ty: &RustType<'_>, long: LongSpelling) -> String {
        match ty {
            RustType::Fixed(ty) => self.type_text(ty, long),
            RustType::Parameter(name) => name.to_string(),
            RustType::Associated(associated, parameters) => {
                let rest = angled(parameters[1..].iter().map(Ident::to_string));
                format!("{}::{}{rest}", parameters[0], associated.name)
            }
        }
    }

    /// The signature of the launcher `name` as text, with each path cut to its last segment.
    pub(super) fn signature_text(
        &self,
        name: &Ident,
        signature: &Signature<'_>,
        kernel: &Kernel,
    ) -> String {
        let form = kernel.operation.as_ref().map(Form::main);
        let taken = form
            .as_ref()
            .map_or_else(|| Vec::from_iter(0..signature.params.len()), |it| it.params.clone());
        let text = |ty| self.rust_type_text(ty, LongSpelling::Alias);
        let params = taken.into_iter().map(|index| {
            let RustParam { name, ty, direction, .. } = &signature.params[index];
            match direction {
                None => format!(", {name}: {}", text(ty)),
                Some(direction) => {
                    format!(", {name}: impl {}<{}>", direction.trait_name(), text(ty))
                }
            }
        });
        let variant = signature.variant.iter().map(|it| format!(", {it}: Variant"));
        let (launch, params) = (&signature.launch, variant.chain(params).collect::<String>());
        let types = angled(
            signature.types.iter().map(|(name, set)| format!("{name}: {}", self.set_names[*set])),
        );
        let safety = if signature.is_safe { "" } else { "unsafe " };
        let first = if form.is_some() { "&Stream" } else { "Launch<'_>" };
        let returned = form.and_then(|it| it.returned);
        let returned = returned.map_or("()".into(), |it| text(&signature.params[it].ty));
        format!("{safety}fn {name}{types}({launch}: {first}{params}) -> Result<{returned}>")
    }
}

/// `<a, b>`, or nothing for no `items`.
fn angled(items: impl Iterator<Item = String>) -> String {
    let list = items.collect::<Vec<_>>().join(", ");
    if list.is_empty() { list } else { format!("<{list}>") }
}
