//! Finds the ways in which an address can reach a kernel, other than as a pointer parameter.
//!
//! Safe Rust can make any address or handle, and none has a length. So a kernel that gets one has no
//! safe launcher. The exception is a handle that is a parameter of a checked kernel, which its launch looks up.

use std::collections::HashSet;
use std::fmt;

use super::builtin::Handle;
use super::interface::{Global, Interface, Kernel, Param};
use super::operation::Operand;
use super::types::{Shape, Type};

/// One way for an address or a handle to get into a kernel. It prints as words that follow "through".
#[derive(Clone, Copy, Debug)]
pub enum AddressRoute<'a> {
    /// A parameter that is a handle, or a struct with an address in it.
    Value(&'a Param),
    /// The elements of a buffer.
    Elements(&'a Param),
    /// A variable.
    Variable(&'a Global),
}

impl Kernel {
    /// The kind of handle that the launcher takes, by itself, for the parameter `index`.
    pub fn handle(&self, index: usize) -> Option<Handle> {
        let operand = self.operation.as_ref().and_then(|it| it.operands.get(index));
        let ty = &self.params.get(index)?.ty;
        // An operand's pointer is null where the launcher takes one value for all elements.
        match if operand == Some(&Operand::Read) { ty.chosen() } else { ty } {
            Type::Handle(handle) => Some(*handle),
            _ => None,
        }
    }
}

impl Interface {
    /// Whether a value of `ty` is or contains an address or a handle. The soundness of `trust` rests
    /// on this, so the match names every variant.
    pub fn holds_address(&self, ty: &Type) -> bool {
        match ty {
            Type::Pointer { .. } | Type::Handle(_) => true,
            Type::Array(element, _) => self.holds_address(element),
            Type::Defined(index) => self.definitions[*index].holds_address,
            Type::Void | Type::Scalar(_) | Type::Long(_) | Type::Builtin(_) | Type::Vector(_) => {
                false
            }
        }
    }

    /// Whether `ty` is a handle, or arrays, pointers and fields lead from it to one.
    pub fn leads_to_handle(&self, ty: &Type) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![ty]);
        while let Some(ty) = pending.pop() {
            match ty {
                Type::Handle(_) => return true,
                Type::Array(inner, _) | Type::Pointer { to: inner, .. } => pending.push(inner),
                Type::Defined(index) if seen.insert(index) => {
                    if let Shape::Struct { fields, .. } = &self.definitions[*index].shape {
                        pending.extend(fields.iter().map(|it| &it.ty));
                    }
                }
                _ => {}
            }
        }
        false
    }

    /// Whether `ty` is a function pointer, or arrays and pointers lead from it to one.
    pub fn leads_to_function(&self, ty: &Type) -> bool {
        match ty {
            Type::Array(inner, _) | Type::Pointer { to: inner, .. } => {
                self.leads_to_function(inner)
            }
            Type::Defined(index) => self.definitions[*index].shape == Shape::FunctionPointer,
            _ => false,
        }
    }

    /// The routes through the parameters of `kernel`, and then those through `globals`.
    pub fn address_routes<'a>(
        &'a self,
        kernel: &'a Kernel,
        globals: impl IntoIterator<Item = &'a Global>,
    ) -> impl Iterator<Item = AddressRoute<'a>> {
        let params =
            kernel.params.iter().enumerate().filter_map(|(index, param)| match &param.ty {
                _ if kernel.is_checked && kernel.handle(index).is_some() => None,
                Type::Pointer { to, .. } => {
                    self.holds_address(to).then_some(AddressRoute::Elements(param))
                }
                ty => self.holds_address(ty).then_some(AddressRoute::Value(param)),
            });
        let globals = globals.into_iter().filter(|global| self.holds_address(&global.ty));
        params.chain(globals.map(AddressRoute::Variable))
    }
}

impl<'a> AddressRoute<'a> {
    /// The type of the parameter or the variable.
    pub fn ty(self) -> &'a Type {
        match self {
            AddressRoute::Value(param) | AddressRoute::Elements(param) => &param.ty,
            AddressRoute::Variable(global) => &global.ty,
        }
    }
}

impl fmt::Display for AddressRoute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            AddressRoute::Value(param) => write!(f, "`{}`", param.declaration),
            AddressRoute::Elements(param) => write!(f, "the elements of `{}`", param.declaration),
            AddressRoute::Variable(global) => write!(f, "the variable `{}`", global.declaration),
        }
    }
}
