//! The result of a build, as plain data: images, kernels, variables and types.

use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::diagnostic::{Diagnostic, Place};

/// A source that compiled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// For example `NVRTC 13.0`.
    pub compiler: String,
    /// The named architectures first.
    pub images: Vec<Image>,
    /// What Rust code sees.
    pub interface: Interface,
    /// What the compiler and the binding had to say.
    pub warnings: Vec<Diagnostic>,
}

/// The code for one architecture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// The GPUs that it is for.
    pub arch: Arch,
    /// Machine code.
    #[serde(skip)]
    pub cubin: Vec<u8>,
    /// Empty for an architecture that `..` added.
    #[serde(skip)]
    pub ptx: String,
}

/// The items of a source that get Rust counterparts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// The kernels that can be launched.
    pub kernels: Vec<Kernel>,
    /// The `__device__` and `__constant__` variables.
    pub globals: Vec<Global>,
    /// The structs and enums that those use. [`Type::Defined`] indexes this list.
    pub definitions: Vec<Definition>,
    /// Whether launches can talk to each other through a `__device__` variable.
    pub device_variables: bool,
}

/// What every item has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// The enclosing namespaces, outermost first.
    pub scope: Vec<String>,
    /// Its name in CUDA, or the one that `instantiate` gave it.
    pub name: String,
    /// Where it is declared.
    pub place: Place,
    /// The comment above it, without the comment marks.
    pub comment: String,
}

impl Item {
    /// The name with its namespaces.
    pub fn path(&self) -> String {
        self.scope.iter().chain([&self.name]).map(String::as_str).collect::<Vec<_>>().join("::")
    }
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
    /// The named architectures that have it.
    pub archs: Vec<Arch>,
}

/// A kernel's parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    /// Empty if it has none. The members of a pack share one.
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

/// A CUDA type, in the terms that Rust has for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    /// Only behind a pointer.
    Void,
    /// A Rust primitive, by name.
    Primitive(String),
    /// `long`, whose Rust name depends on the target.
    Long {
        /// False for `unsigned long`.
        signed: bool,
        /// The bytes that the compiler gave it.
        size: u64,
    },
    /// A type that `cuda-runtime` exports.
    Provided {
        /// Its Rust name.
        name: String,
        /// Its bytes.
        size: u64,
    },
    /// A struct or an enum of [`Interface::definitions`].
    Defined(usize),
    /// An array and its length.
    Array(Box<Type>, u64),
    /// A device address.
    Pointer {
        /// What lies there.
        to: Box<Type>,
        /// Whether that is `const`.
        is_const: bool,
    },
}

/// A struct, a union or an enum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// Its name and place.
    pub item: Item,
    /// The names that typedefs give it. One that starts with `::` is a whole path.
    pub aliases: Vec<String>,
    /// Its `sizeof`.
    pub size: u64,
    /// Its `alignof`.
    pub align: u64,
    /// Whether an address or a handle lies somewhere in it.
    pub holds_address: bool,
    /// What it consists of.
    pub shape: Shape,
}

/// The contents of a [`Definition`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// Fields that `#[repr(C)]` puts at their offsets.
    Struct {
        /// In order of offset.
        fields: Vec<Field>,
        /// What it takes to reach CUDA's alignment.
        packing: Packing,
    },
    /// An integer with named values.
    Enum {
        /// The Rust primitive that holds it.
        repr: String,
        /// Each enumerator with its bits, sign-extended. If there is none, no type refers to this
        /// definition: the compiler shows such an enum as its integer.
        values: Vec<(String, i64)>,
    },
}

/// How a struct's alignment relates to that of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Packing {
    /// The same.
    Natural,
    /// Higher.
    Aligned,
    /// Lower.
    Packed,
}

/// A part of a struct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its distance from the struct's start.
    pub offset: u64,
    /// Its type.
    pub ty: Type,
    /// What it stands for.
    pub role: Role,
}

/// What a [`Field`] stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// A member, with its CUDA declaration.
    Member(String),
    /// The raw bytes of something that Rust has no safe form for, which the text describes.
    Bytes(String),
    /// A gap that `#[repr(C)]` would not leave by itself.
    Gap,
}

impl Interface {
    /// Whether a value of `ty` is or contains an address or a handle.
    pub fn holds_address(&self, ty: &Type) -> bool {
        match ty {
            Type::Pointer { .. } => true,
            Type::Provided { name, .. } => name.ends_with("Object"),
            Type::Array(element, _) => self.holds_address(element),
            Type::Defined(index) => self.definitions[*index].holds_address,
            Type::Void | Type::Primitive(_) | Type::Long { .. } => false,
        }
    }

    pub(crate) fn items_mut(&mut self) -> impl Iterator<Item = &mut Item> {
        let kernels = self.kernels.iter_mut().map(|kernel| &mut kernel.item);
        let globals = self.globals.iter_mut().map(|global| &mut global.item);
        kernels.chain(globals).chain(self.definitions.iter_mut().map(|it| &mut it.item))
    }
}
