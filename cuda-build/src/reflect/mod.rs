//! Finds a source's kernels, variables and types in the compiler's debug information (DWARF).
//!
//! There are two steps:
//!
//! 1. [`read`] compiles the source for one architecture with debug information, and gives a
//!    [`DebugInfo`]. What DWARF leaves out, `probe.rs` gets from a further compile, and
//!    `statics.rs` adds what failed checks say about variables.
//! 2. [`bind`] converts the types to the model, and merges all architectures into one
//!    [`Interface`](crate::module::Interface).

mod aliases;
mod builtin;
mod callees;
mod compile;
mod debug_info;
mod declaration;
mod dwarf;
mod exports;
mod found;
mod generics;
mod interface;
mod layout;
mod nesting;
mod no_kernel;
mod operations;
mod probe;
mod questions;
mod statics;
mod types;

pub(crate) use compile::{read, read_with_statics};
pub(crate) use debug_info::DebugInfo;
pub(crate) use interface::{ReflectedImage, bind, differs};
