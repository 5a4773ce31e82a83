//! Templates that become generic launchers, and the sets of types that they range over.

use cuda_ptx::__private::demangle::{self, Dependence};
use serde::{Deserialize, Serialize};

use super::interface::{Interface, Kernel};
use super::scalar::Scalar;
use super::types::Type;

/// A set of the `types` option, which becomes a trait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypeSet {
    /// The trait's name.
    pub name: String,
    /// Each type as the option spells it, and what it binds as.
    pub members: Vec<(String, Type)>,
}

/// A template of the `generic` option.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generic {
    /// Each type parameter's name, and the index of its set.
    pub types: Vec<(String, usize)>,
    /// The name and the type of each field of its `Variant`: an integer, a `bool` or an enum.
    pub fields: Vec<(String, Type)>,
    /// Each variant's value for each field. With no fields there is one variant.
    pub variants: Vec<Vec<i128>>,
    /// The index of each instance among the kernels. The variant changes fastest, and then the last
    /// type parameter.
    pub instances: Vec<usize>,
}

/// A type in a generic launcher's signature: that of a value, or of a pointer's elements.
#[derive(Clone, Debug, PartialEq)]
pub enum GenericType {
    /// It is the same in every instance.
    Fixed(Type),
    /// It is the type parameter with this index.
    Parameter(usize),
    /// It follows from type parameters.
    Associated {
        /// What computes it in CUDA, such as `Acc` for `Acc<T>::type`, if that is known.
        name: Option<String>,
        /// The indices of those parameters, in order.
        parameters: Vec<usize>,
        /// The type for each choice of them. The last changes fastest.
        types: Vec<Type>,
    },
}

/// Why one Rust signature cannot serve all instances.
#[derive(Debug, PartialEq)]
pub enum Mismatch {
    /// The parameter's type depends on a value, which is chosen only at run time.
    ByVariant,
    /// It is a pointer in only some instances, or to `const` or to `void` in only some.
    ByKind,
}

impl Type {
    /// The type without the typedefs that tell integers of one size apart. A template's arguments
    /// lose them: in an instance for `size_t`, a `T` is an `unsigned long`.
    pub(crate) fn canonical(&self) -> Type {
        match self {
            Type::Scalar(Scalar::Usize) => Type::Scalar(Scalar::U64),
            Type::Scalar(Scalar::Isize) => Type::Scalar(Scalar::I64),
            Type::Long(integer) => Type::Scalar(*integer),
            Type::Handle(_) => Type::Scalar(Scalar::U64),
            other => other.clone(),
        }
    }

    /// What a caller chooses for a parameter of this type: a pointer's element, or else the type.
    pub fn chosen(&self) -> &Type {
        if let Type::Pointer { to, .. } = self { to } else { self }
    }
}

impl Interface {
    /// The instances of `generic`, in its order.
    pub fn instances<'a>(&'a self, generic: &'a Generic) -> impl Iterator<Item = &'a Kernel> {
        generic.instances.iter().map(|&index| &self.kernels[index])
    }

    /// The type of the parameter `index` over all instances of `generic`, which must each have it.
    ///
    /// # Errors
    /// If no Rust type fits them all.
    pub fn generic_type(&self, generic: &Generic, index: usize) -> Result<GenericType, Mismatch> {
        let all: Vec<&Type> = self.instances(generic).map(|it| &it.params[index].ty).collect();
        if all.chunks(generic.variants.len()).any(|it| it.iter().any(|ty| *ty != it[0])) {
            return Err(Mismatch::ByVariant);
        }
        let kind = |ty: &Type| match ty {
            Type::Pointer { to, is_const } => Some((*is_const, **to == Type::Void)),
            _ => None,
        };
        if all.iter().any(|it| kind(it) != kind(all[0])) {
            return Err(Mismatch::ByKind);
        }
        let types: Vec<&Type> =
            all.iter().step_by(generic.variants.len()).map(|it| it.chosen()).collect();

        // A launch looks up only what its launcher declares as a handle, so not a type parameter.
        if matches!(types[0], Type::Handle(_)) && types.iter().all(|it| *it == types[0]) {
            return Ok(GenericType::Fixed(types[0].clone()));
        }

        let members = |parameter: usize| &self.sets[generic.types[parameter].1].members;
        let count = generic.types.len();
        let stride =
            |parameter| (parameter + 1..count).map(|it| members(it).len()).product::<usize>();
        let choice = |parameter, at: usize| at / stride(parameter) % members(parameter).len();
        let matters = |&parameter: &usize| {
            let with_first = |at: usize| at - choice(parameter, at) * stride(parameter);
            (0..types.len()).any(|at| types[at] != types[with_first(at)])
        };
        let is_parameter = |&parameter: &usize| {
            let member = |at| members(parameter)[choice(parameter, at)].1.canonical();
            (0..types.len()).all(|at| types[at].canonical() == member(at))
        };
        let parameters: Vec<usize> = (0..count).filter(matters).collect();
        let first = &self.kernels[generic.instances[0]];
        let declared = || demangle::instance(&first.symbol)?.parameters.get(index).cloned();
        // The symbol of an operation's kernel says nothing about the user's template.
        let dependence = match &first.operation {
            Some(operation) if index >= operation.kept() => Dependence::default(),
            Some(_) => Dependence::Direct,
            None => declared().unwrap_or_default(),
        };
        // In a set of one type, only the declaration tells a `T` from that type.
        let may_be_parameter = !parameters.is_empty() || dependence == Dependence::Direct;
        if let Some(parameter) = (0..count).find(is_parameter).filter(|_| may_be_parameter) {
            return Ok(GenericType::Parameter(parameter));
        }
        if parameters.is_empty() {
            return Ok(GenericType::Fixed(types[0].clone()));
        }
        let is_needed = |&at: &usize| {
            (0..count)
                .all(|parameter| parameters.contains(&parameter) || choice(parameter, at) == 0)
        };
        let types = (0..types.len()).filter(is_needed).map(|at| types[at].clone()).collect();
        let name = if let Dependence::Through(name) = dependence { Some(name) } else { None };
        Ok(GenericType::Associated { name, parameters, types })
    }
}
