//! The PTX parser, printer and analyses behind `cuda_kernel!` and its simulator. It has no public
//! interface.
//!
//! `parse` turns text into the typed, editable model in `ir`, which prints as text again. An
//! instruction or a modifier that the model does not know is carried along as text. `outline` parses
//! and analyses a module, and keeps only what a launcher needs:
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
//! hot paths use plain loops and patterns where iterator chains would read better.

#![forbid(unsafe_code)]

mod analysis;
mod demangle;
mod error;
mod ir;
mod long;
mod outline;
mod parse;
mod print;
mod text;

/// What the project's other crates call. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::analysis::flow::{Block, ControlFlow, Jump};
    pub use crate::analysis::lines::{LineTable, Source, TOOLKIT_PREFIX};
    pub use crate::analysis::loops::{Visit, loop_order};
    pub use crate::analysis::origin::access_origins;
    pub use crate::error::Error;
    pub use crate::ir::*;
    pub use crate::long::record_long;
    pub use crate::outline::{KernelOutline, Outline, ParamOutline, VariableOutline, outline};
    pub use crate::parse::{OpcodeCache, parse};

    /// The names in mangled symbols.
    pub mod demangle {
        pub use crate::demangle::*;
    }

    /// Reading and editing PTX without parsing it.
    pub mod text {
        pub use crate::text::*;
    }
}
