//! The PTX parser behind `cuda_kernel!` and its simulator. It has no public interface.
//!
//! `parse` turns PTX into a `Module` whose registers, labels and variables are resolved.
//! `outline` keeps only what a launcher needs: each kernel's parameters, and which of them it
//! provably writes through.
//!
//! ```
//! let ptx = "
//!     .version 8.0 .target sm_75 .address_size 64
//!     .entry clear(.param .u64 data) {
//!         .reg .b64 %rd<2>;
//!         ld.param.u64 %rd1, [data];
//!         st.global.u32 [%rd1], 0;
//!     }";
//! assert!(cuda_ptx::__private::outline(ptx)?.kernels[0].params[0].written);
//! # Ok::<(), cuda_ptx::__private::Error>(())
//! ```
//!
//! Cargo builds a macro's dependencies without optimisation and real PTX runs to megabytes, so the
//! hot paths use plain loops over bytes where iterator chains would read better.

#![forbid(unsafe_code)]

mod error;
mod long;
mod origin;
mod outline;
mod parse;
mod references;
mod syntax;

use __private::*;

/// What the project's other crates call. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::error::Error;
    pub use crate::long::{long_bits, record_long};
    pub use crate::origin::access_origins;
    pub use crate::outline::{KernelOutline, Outline, ParamOutline, VariableOutline, outline};
    pub use crate::parse::parse;
    pub use crate::syntax::{
        Bounds, Function, Guard, Initial, Instruction, Location, Module, Name, Operand, Space,
        Variable,
    };
}
