//! How generated code describes a kernel.

/// A kernel's names, parameters and conditions.
pub struct Signature {
    /// The Rust name, for messages.
    pub name: &'static str,
    /// The PTX entry.
    pub symbol: &'static str,
    /// The architectures that have the kernel; `__CUDA_ARCH__` may hide it from the others.
    pub archs: &'static [&'static str],
    /// One for each parameter, in order.
    pub params: &'static [Param],
    /// What is checked before each launch.
    pub conditions: &'static [Condition],
    /// Whether its launcher is a safe function.
    pub trusted: bool,
}

/// One parameter of a kernel.
#[allow(missing_docs)]
pub enum Param {
    /// `element_size` is 1 for `void*`.
    Pointer {
        name: &'static str,
        element_size: usize,
        is_const: bool,
    },
    /// An integer as wide as its argument.
    Signed {
        name: &'static str,
    },
    /// An integer as wide as its argument.
    Unsigned {
        name: &'static str,
    },
    Value {
        name: &'static str,
    },
}

impl Param {
    pub(crate) fn name(&self) -> &'static str {
        let (Self::Pointer { name, .. }
        | Self::Signed { name }
        | Self::Unsigned { name }
        | Self::Value { name }) = self;
        name
    }
}

/// One of a kernel's `requires`.
pub struct Condition {
    /// As the user wrote it.
    pub text: &'static str,
    /// The condition holds when this is not 0.
    pub expr: Expr,
}

/// An integer expression, in which booleans are 0 and 1. Parameters and axes go by index.
#[allow(missing_docs)]
pub enum Expr {
    Int(i128),
    Param(usize),
    Len(usize),
    Threads,
    Grid(usize),
    Block(usize),
    SharedBytes,
    Not(&'static Expr),
    Binary(Op, &'static Expr, &'static Expr),
}

/// The operators of [`Expr::Binary`].
#[allow(missing_docs)]
#[derive(Clone, Copy)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
    Min,
    Max,
    DivCeil,
}
