//! A whole PTX file.

use super::function::Function;
use super::variable::Variable;

/// One PTX file, for 64-bit addresses. It prints as PTX with `Display`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module<'a> {
    /// The value of `.version`, such as `8.0`. Empty if there is none.
    pub version: &'a str,
    /// The architecture in `.target`, such as `sm_75`. Empty if there is none.
    pub target: &'a str,
    /// The words after the architecture, such as `debug`.
    pub target_options: Vec<&'a str>,
    /// The `.file` directives.
    pub files: Vec<SourceFile>,
    /// The variables declared outside any function.
    pub variables: Vec<Variable<'a>>,
    /// The kernels and functions that have a body.
    pub functions: Vec<Function<'a>>,
    /// Everything after the header in source order, since PTX declares a name before its use.
    pub items: Vec<Item<'a>>,
    /// The bits in a `long` of the compiler that made the module, if that was recorded.
    pub long_bits: Option<u32>,
}

/// One declaration or directive outside any function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// An index into [`Module::files`].
    File(usize),
    /// An index into [`Module::variables`].
    Variable(usize),
    /// An index into [`Module::functions`].
    Function(usize),
    /// The declaration of a function, with no body.
    Prototype(Box<Function<'a>>),
    /// The source text of any other directive, such as `.section`, `.pragma` or `.alias`.
    Directive(&'a str),
}

/// A `.file` directive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// The number by which `.loc` refers to the file.
    pub number: u32,
    /// The path, with its escapes undone.
    pub name: String,
    /// The time of the file's last change and then its size, where they are given.
    pub stamps: Vec<u64>,
}
