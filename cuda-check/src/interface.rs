//! What the pass is asked for, and what it gives back.

/// The kernels of one PTX module that are to be checked.
#[derive(Clone, Debug, Default)]
pub struct Request<'a> {
    /// The kernels. One that the module lacks is skipped.
    pub kernels: Vec<Kernel<'a>>,
    /// The symbols of the global variables that nothing may write, besides string literals.
    pub read_only: Vec<&'a str>,
    /// The symbols of those that the host can write. None is a literal, whatever its name.
    pub writable: Vec<&'a str>,
}

/// A kernel, with what its PTX does not say.
#[derive(Clone, Debug, Default)]
pub struct Kernel<'a> {
    /// The name of its `.entry`.
    pub symbol: &'a str,
    /// One for each parameter.
    pub params: Vec<Parameter>,
    /// For each parameter that is a pointer, the size of its elements. A missing one counts as 1.
    pub element_sizes: Vec<u64>,
}

/// What a launch passes for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A value that is no address.
    Value,
    /// A buffer for a `const T *`.
    Input,
    /// A buffer for a `T *`, which each launch lends either for reading or for writing.
    InputOrOutput,
    /// A buffer that every launch lends for writing.
    Output,
    /// The handle of a live image, which the hidden parameter describes.
    Image(Handle),
}

/// The kinds of handle that an image has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    /// A `cudaTextureObject_t`.
    Texture,
    /// A `cudaSurfaceObject_t`.
    Surface,
}

/// A module whose requested kernels are checked.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    /// The whole module.
    pub ptx: String,
    /// The places at which a kernel can fail, as text in the format that `report.rs` describes.
    pub sites: String,
    /// The lines that `sites` and `summaries` refer to by index.
    pub lines: Vec<Line>,
    /// The variables that a failure's record refers to by index.
    pub variables: Vec<Variable>,
    /// One for each checked kernel, in the module's order.
    pub summaries: Vec<Summary>,
}

/// A line that the user wrote.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    /// The name in the PTX's `.file` directive.
    pub file: String,
    /// Its number, from 1.
    pub number: u32,
}

/// Memory that a kernel may access, other than an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    /// A `__device__`, `__constant__` or `__shared__` variable, static or dynamic, by its symbol.
    Named(String),
    /// Memory that has no name in the source, in words such as `local memory`.
    Unnamed(&'static str),
}

/// What became of one kernel's accesses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The name of the kernel's `.entry`.
    pub symbol: String,
    /// The accesses in its code, apart from plain reads of its parameters.
    pub accesses: usize,
    /// The checks that remain. One may cover several accesses.
    pub checks: usize,
    /// How many of those run inside a loop.
    pub checks_in_loops: usize,
    /// The lines of those, as ascending indices into [`Checked::lines`].
    pub lines_in_loops: Vec<usize>,
}

/// Something that cannot be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The symbol of the kernel that runs it. `None` if the whole module is refused.
    pub kernel: Option<String>,
    /// Where it was written, if that is known.
    pub line: Option<Line>,
    /// Why, in words that follow "cannot be checked, because".
    pub reason: String,
    /// What to do instead.
    pub help: &'static str,
}
