//! The kernels and variables of a source.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::builtin::Handle;
use super::item::Item;
use super::types::{Definition, Type};
use crate::arch::Arch;

/// The items of a source that get Rust counterparts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// The kernels that can be launched.
    pub kernels: Vec<Kernel>,
    /// The `__device__` and `__constant__` variables.
    pub globals: Vec<Global>,
    /// The structs and enums that those use. [`Type::Defined`] indexes this list.
    pub definitions: Vec<Definition>,
    /// Whether it has a variable that kernels can write, so that its launches must run in order.
    pub device_variables: bool,
}

/// A `__global__` function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// Its name and place.
    pub item: Item,
    /// The entry's name in the images.
    pub symbol: String,
    /// Its CUDA declaration, rebuilt from the types.
    pub declaration: String,
    /// Its parameters.
    pub params: Vec<Param>,
    /// One for each named architecture that has it. `__CUDA_ARCH__` may hide it from the others.
    pub code: Vec<KernelCode>,
    /// The variables that it may read or write on any of those, as indices into the interface's globals.
    pub may_use: BTreeSet<usize>,
    /// The part of `may_use` that it may write.
    pub may_write: BTreeSet<usize>,
}

impl Kernel {
    /// A kernel about whose code nothing is known yet.
    pub fn new(item: Item, symbol: String, declaration: String, params: Vec<Param>) -> Kernel {
        let (code, may_use, may_write) = Default::default();
        Kernel { item, symbol, declaration, params, code, may_use, may_write }
    }
}

/// What the PTX for one architecture says about a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KernelCode {
    /// The architecture.
    pub arch: Arch,
    /// The most threads in a block that its `__launch_bounds__` allow.
    pub launch_bounds: Option<u64>,
    /// Whether it has no loop, call or atomic, so that each thread makes only a few accesses.
    pub is_straight_line: bool,
}

/// A kernel's parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    /// Empty if it has none. The members of a parameter pack share one.
    pub name: String,
    /// Its CUDA declaration, such as `const float *x`.
    pub declaration: String,
    /// Its type.
    pub ty: Type,
    /// Whether the kernel provably writes through it.
    pub written: bool,
}

/// A `__device__` or `__constant__` variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Global {
    /// Its name and place.
    pub item: Item,
    /// Its name in the images.
    pub symbol: String,
    /// Its CUDA declaration, without the memory space.
    pub declaration: String,
    /// Its type.
    pub ty: Type,
    /// Whether it is `const`. The compiler then builds its value into the kernels.
    pub is_const: bool,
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

    /// The size of a value of `ty`, in bytes. An element of a `void *` is one byte.
    pub fn size_of(&self, ty: &Type) -> u64 {
        match ty {
            Type::Void => 1,
            Type::Scalar(scalar) | Type::Long(scalar) => scalar.size(),
            Type::Builtin(builtin) => builtin.size(),
            Type::Vector(vector) => vector.size(),
            Type::Handle(_) => Handle::SIZE,
            Type::Defined(index) => self.definitions[*index].size,
            Type::Array(element, length) => self.size_of(element).saturating_mul(*length),
            Type::Pointer { .. } => 8,
        }
    }

    pub(crate) fn items_mut(&mut self) -> impl Iterator<Item = &mut Item> {
        let kernels = self.kernels.iter_mut().map(|kernel| &mut kernel.item);
        let globals = self.globals.iter_mut().map(|global| &mut global.item);
        kernels.chain(globals).chain(self.definitions.iter_mut().map(|it| &mut it.item))
    }
}
