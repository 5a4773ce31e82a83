//! Reads symbols that are mangled as the Itanium C++ ABI says, which CUDA follows for device code on
//! every platform.
//!
//! A mangled name is the only place where the compiler records a namespace, and the only one where all
//! compilers spell a template's arguments alike.

mod instance;
mod names;

pub use instance::{Argument, Dependence, Instance, instance};
pub use names::{name, path, template_arguments, type_path, variable_name};
