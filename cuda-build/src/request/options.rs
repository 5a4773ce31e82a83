//! The source and the options of a call, and the profile that it is built in.

use std::path::PathBuf;

use serde::Serialize;

use super::generic::{GenericRequest, SetRequest};
use super::operation::OperationRequest;
use super::text::{Text, Values};
use crate::arch::Arch;
use crate::diagnostic::Setting;

/// The source and the options of one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Request {
    /// The `file` options, as written.
    pub(crate) files: Vec<Text>,
    /// The source that is written inside the call.
    pub inline: Option<Inline>,
    /// The `include` options, as written.
    pub(crate) includes: Vec<Text>,
    /// Each macro's name, with its parameters if it has any, and its value.
    pub defines: Vec<(String, String)>,
    /// The `flags` options, as written.
    pub(crate) flags: Vec<Text>,
    /// The `compiler` option.
    pub compiler: Option<CompilerKind>,
    /// The architectures that the `arch` option names. Empty without that option.
    pub archs: Vec<Arch>,
    /// Whether the `arch` list has no trailing `..`, so that no newer architecture is added.
    pub closed: bool,
    /// Each instance's Rust name and its C++ expression.
    pub instances: Vec<(String, String)>,
    /// The sets of the `types` options.
    pub(crate) sets: Vec<SetRequest>,
    /// The templates of the `generic` options.
    pub(crate) generics: Vec<GenericRequest>,
    /// The entries of the options `map`, `reduce`, `scan` and `filter`.
    pub(crate) operations: Vec<OperationRequest>,
    /// The entries of the `export` options, as C++.
    pub(crate) exports: Vec<String>,
    /// The `checked` options.
    pub checked: Checked,
    #[serde(skip)]
    pub(crate) ungrouped: Ungrouped,
    /// The values of the variables in those options. Empty until [`Request::with_values`].
    #[serde(skip)]
    pub(crate) values: Values,
}

impl Request {
    /// Whether any kernel gets bounds checks.
    pub(crate) fn has_checks(&self) -> bool {
        self.checked.is_given() || !self.operations.is_empty()
    }

    /// Each generic and then each operation as a template, with its entry. Their instances have this order.
    pub(crate) fn templates(&self) -> impl Iterator<Item = (Setting, GenericRequest)> {
        let generics = (0..).map(Setting::Generic).zip(self.generics.iter().cloned());
        let operations = self.operations.iter().map(OperationRequest::as_template);
        generics.chain((0..).map(Setting::Operation).zip(operations))
    }

    /// The source inside the call, without the `#line` directives that say where its tokens stood.
    pub(crate) fn inline_text(&self) -> String {
        let lines = self.inline.iter().flat_map(|inline| inline.text.lines());
        lines.filter(|line| !line.starts_with("#line ")).collect::<Vec<_>>().join("\n")
    }

    /// The options and that source with no white space, which is the same whether or not the call's tokens
    /// have positions.
    pub(crate) fn squeezed(&self) -> String {
        let options = Request { inline: None, ..self.clone() };
        format!("{options:?}{}", self.inline_text()).split_whitespace().collect()
    }
}

/// The kernels that get bounds checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Checked {
    /// Whether the option is given without a list, and so covers every kernel.
    pub all: bool,
    /// The kernels that are listed, with their namespaces.
    pub paths: Vec<String>,
}

impl Checked {
    /// Whether the call has the option at all.
    pub(crate) fn is_given(&self) -> bool {
        self.all || !self.paths.is_empty()
    }
}

/// The `define` and `instantiate` options without the parentheses that are added around an
/// expression that `macro_rules!` substitutes. A prepared file of format 1 may be named after this
/// form, so `prepared/folder.rs` tries that name second. New options do not go here.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ungrouped {
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) instances: Vec<(String, String)>,
}

/// Source that is written inside a macro call.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Inline {
    /// The CUDA C++ text. Bare tokens keep the lines and columns that they have in the Rust file.
    pub text: String,
    /// The line of the Rust file on which the text starts.
    pub first_line: usize,
    /// The Rust file, if it is on disk.
    #[serde(skip)]
    pub rust_file: Option<PathBuf>,
    /// True if the source is written as bare tokens, and false if it is a string literal.
    pub bare: bool,
}

/// One of NVIDIA's two compilers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum CompilerKind {
    /// NVRTC, the runtime compilation library.
    Nvrtc,
    /// nvcc, the compiler driver, which needs a host compiler.
    Nvcc,
}

/// How the crate that holds the call is being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    /// Whether `debug_assertions` is on.
    pub debug: bool,
    /// Whether the target is aarch64, where the GPU may be a Jetson's.
    pub aarch64: bool,
    /// Whether the simulator is built in. It reports source lines in every profile.
    pub simulator: bool,
}
