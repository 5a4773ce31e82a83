//! What a macro call asks for, as plain data with no spans.

use std::path::PathBuf;

use serde::Serialize;

use crate::arch::Arch;

/// The source and the options of one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Request {
    /// The `file` options, as written.
    pub files: Vec<String>,
    /// The source that stands in the call.
    pub inline: Option<Inline>,
    /// The `include` options, as written.
    pub includes: Vec<String>,
    /// Each macro's name, with its parameters if it has any, and its value.
    pub defines: Vec<(String, String)>,
    /// The `flags` options, as written.
    pub flags: Vec<String>,
    /// The `compiler` option.
    pub compiler: Option<CompilerKind>,
    /// The architectures that the `arch` option names. Empty without that option.
    pub archs: Vec<Arch>,
    /// Whether `arch` ends without `..`.
    pub closed: bool,
    /// Each instance's Rust name and its C++ expression.
    pub instances: Vec<(String, String)>,
    #[serde(skip)]
    pub(crate) ungrouped: Ungrouped,
}

/// Options without the parentheses around what `macro_rules!` substitutes. A prepared file of
/// format 1 may be named after these.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ungrouped {
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) instances: Vec<(String, String)>,
}

/// Source that stands in a Rust file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Inline {
    /// CUDA C++. Bare tokens keep their lines and columns.
    pub text: String,
    /// The line of the Rust file on which the text starts.
    pub first_line: usize,
    /// The Rust file, if it is on disk.
    #[serde(skip)]
    pub rust_file: Option<PathBuf>,
    /// False for a string literal.
    pub bare: bool,
}

/// One of NVIDIA's two compilers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum CompilerKind {
    /// The library.
    Nvrtc,
    /// The program, which needs a host compiler.
    Nvcc,
}

/// What the crate that holds the call is built as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    /// Whether `debug_assertions` is on.
    pub debug: bool,
    /// Whether the target is aarch64, where the GPU may be a Jetson's.
    pub aarch64: bool,
    /// Whether the simulator is built in. It reports source lines in every profile.
    pub simulator: bool,
}
