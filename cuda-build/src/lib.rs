//! Compiles and checks the CUDA source of `cuda_kernel!` calls.
//!
//! The `cuda_kernel!` macro of `cuda-runtime` uses this crate, and needs no build script. But rustc
//! expands one macro call at a time, so a crate with many calls builds faster if it adds
//! `cuda-build` as a build dependency, and calls [`compile_kernels`] to compile them in parallel:
//!
//! ```no_run
//! // In the `main` of build.rs:
//! cuda_build::compile_kernels();
//! ```

mod arch;
mod cache;
mod call;
mod compiler;
mod context;
mod diagnose;
mod diagnostic;
mod editor;
mod environment;
mod module;
mod parallel;
mod pipeline;
mod placeholders;
mod plan;
mod prepared;
mod program_names;
mod query;
mod reflect;
mod request;
mod scan;
mod script;
mod source;
mod spelling;
mod toolkit;

pub use script::compile_kernels;

/// For `cuda-macros` and `cargo-cuda`, which depend on this exact version. It may change at any time.
#[doc(hidden)]
pub mod __private {
    pub use crate::arch::Arch;
    pub use crate::call::{Call, Report, entries, flatten, is_punct, one_line, path, split_label};
    pub use crate::compiler::{Assembler, Compiler, Usage, serve_nvrtc};
    pub use crate::context::Context;
    pub use crate::diagnose::{explain_rust_constant, unexported_constant};
    pub use crate::diagnostic::{Diagnostic, Place};
    pub use crate::editor::{in_editor, module_for_editor};
    pub use crate::environment::{
        ARCH, CACHE, DOCS_RS, Environment, Fetch, LINE_INFO, NVCC_VARIABLES, SURVEY, TOOLKIT,
    };
    pub use crate::module::*;
    pub use crate::pipeline::{Build, build};
    pub use crate::placeholders::{Guess, LikelyItems};
    pub use crate::prepared::{FOLDER, files as prepared_files};
    pub use crate::program_names::taken_from_program;
    pub use crate::query::{CheckCount, Code, Launcher, Purpose, Query, Record};
    pub use crate::request::{CompilerKind, OperationKind, Profile, Request};
    pub use crate::source::Unit;
    pub use crate::spelling::closest;
    pub use crate::toolkit::{Edition, Part, Search, Toolkit, how_to_get};
}
