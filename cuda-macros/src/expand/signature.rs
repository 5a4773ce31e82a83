//! A launcher's signature. The generated function and the text of `cargo cuda inspect` both come from it.

use cuda_build::__private::{Kernel, Param, Type};
use proc_macro2::{Ident, Span};

use super::arguments::Direction;
use super::expander::{Expander, LongSpelling};
use crate::contract::Contract;

pub(super) struct Signature<'a> {
    pub(super) is_safe: bool,
    /// The name of the first parameter, which is the launch.
    pub(super) launch: Ident,
    /// The Rust name of each of the kernel's parameters, and what it takes.
    pub(super) params: Vec<(Ident, &'a Param, ParamKind<'a>)>,
}

/// What a caller passes for one parameter.
pub(super) enum ParamKind<'a> {
    /// A value of the parameter's type.
    Value,
    /// A host slice, a buffer or a view.
    Buffer { element: &'a Type, is_const: bool, direction: Direction },
}

impl Expander<'_> {
    pub(super) fn signature<'k>(&self, kernel: &'k Kernel, contract: &Contract) -> Signature<'k> {
        let mut names = self.pattern_names.clone();
        let params = kernel.params.iter().enumerate().map(|(index, param)| {
            let name = match &*param.name {
                "" => names.claim(&format!("arg{index}")),
                name => names.claim(name),
            };
            let Type::Pointer { ref to, is_const } = param.ty else {
                return (name, param, ParamKind::Value);
            };
            let direction = match (is_const, param.written, contract.trusted) {
                (true, ..) => Direction::Read,
                (false, true, _) => Direction::Written,
                (false, false, true) => Direction::MaybeWritten,
                (false, false, false) => Direction::Either,
            };
            (name, param, ParamKind::Buffer { element: to, is_const, direction })
        });
        // Hygiene keeps this apart from a parameter of the same name.
        let mut launch = self.pattern_names.clone().claim("launch");
        launch.set_span(Span::mixed_site());
        Signature {
            is_safe: contract.trusted || kernel.is_checked,
            launch,
            params: params.collect(),
        }
    }

    /// The signature of the launcher `name` as text, with each path cut to its last segment.
    pub(super) fn signature_text(&self, name: &Ident, signature: &Signature<'_>) -> String {
        let params = signature.params.iter().map(|(name, param, kind)| match kind {
            ParamKind::Value => {
                format!(", {name}: {}", self.type_text(&param.ty, LongSpelling::Alias))
            }
            ParamKind::Buffer { element, direction, .. } => {
                let element = self.type_text(element, LongSpelling::Alias);
                format!(", {name}: impl {}<{element}>", direction.trait_name())
            }
        });
        let (launch, params) = (&signature.launch, params.collect::<String>());
        let safety = if signature.is_safe { "" } else { "unsafe " };
        format!("{safety}fn {name}({launch}: Launch<'_>{params}) -> Result<()>")
    }
}
