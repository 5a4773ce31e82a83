//! The PTX parser, printer and analyses behind `cuda_kernel!` and its simulator. It has no public
//! interface.
//!
//! The layers, lowest first:
//!
//! - `ir` is the typed, editable model of a module. `ir/opcode.rs` and `ir/modifier.rs` list the
//!   instructions and modifiers that it knows. Any others are carried along as text.
//! - `parse` turns text into the model, with registers, labels and variables resolved, and `print`
//!   turns the model back into text.
//! - `analysis` works on the model: the control-flow graph, which parameter an address comes from,
//!   what a kernel reads and writes, and which source line an instruction has.
//! - `demangle` reads names out of C++ symbols, and `text` has the few jobs that cannot parse first.
//! - `outline` parses and analyses a module, and keeps only what a launcher needs.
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
    pub use crate::parse::parse;

    /// The names in mangled symbols.
    pub mod demangle {
        pub use crate::demangle::*;
    }

    /// Reading and editing PTX without parsing it.
    pub mod text {
        pub use crate::text::*;
    }
}
