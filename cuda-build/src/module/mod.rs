//! The model: what a build produces, as plain data with no spans.
//!
//! `reflect/` fills it from the compiler's debug information, `prepared/` reads it from a stored
//! file, and `cuda-macros` writes Rust items from it. The build cache stores it as it is, under a key
//! that changes with this code. Prepared files have types of their own, so the model is free to change.

mod addresses;
mod builtin;
mod checks;
mod compiler;
mod export;
mod facts;
mod generic;
mod interface;
mod item;
mod operation;
mod scalar;
mod types;

use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::diagnostic::Diagnostic;
pub use addresses::AddressRoute;
pub use builtin::{Builtin, Handle, Lane, Vector, is_toolkit_type};
pub use checks::{CheckSummary, Checks};
pub use compiler::CompilerId;
pub use export::Export;
pub use generic::{Generic, GenericType, Mismatch, TypeSet};
pub use interface::{Global, Interface, Kernel, KernelCode, Naming, Param};
pub use item::Item;
pub use operation::{Operand, Operation, Tiling};
pub use scalar::Scalar;
pub use types::{Alias, Definition, Field, Packing, Role, Shape, Type, TypeId};

/// A source that compiled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// The compiler that built it.
    pub compiler: CompilerId,
    /// The architectures that the `arch` option names, and then those that `..` added.
    pub images: Vec<Image>,
    /// What Rust code sees.
    pub interface: Interface,
    /// The compiler's warnings, and one for each kernel or variable that Rust cannot use.
    pub warnings: Vec<Diagnostic>,
}

/// The code for one architecture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// The GPUs that it is for.
    pub arch: Arch,
    /// Whether the code can call `printf`.
    pub prints: bool,
    /// `None` unless the call has a checked kernel.
    pub checks: Option<Checks>,
    /// Machine code.
    #[serde(skip)]
    pub cubin: Vec<u8>,
    /// Empty for an architecture that `..` added.
    #[serde(skip)]
    pub ptx: String,
}
