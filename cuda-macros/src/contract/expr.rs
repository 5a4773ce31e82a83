//! A checked condition, as plain data. `cuda-runtime` has the same tree, and evaluates it.

use cuda_build::__private::Scalar;

/// An exact integer expression, in which a comparison is 0 or 1.
#[derive(Debug, PartialEq)]
pub(crate) enum Expr {
    Int(i128),
    /// The value of the integer parameter with this index.
    Param(usize),
    /// The number of elements in the buffer with this index.
    Len(usize),
    /// The number of threads in the whole grid.
    Threads,
    /// The number of blocks along the axis with this index.
    Grid(usize),
    /// The number of threads in a block along the axis with this index.
    Block(usize),
    /// The bytes of dynamic shared memory in each block.
    SharedBytes,
    /// An exported constant or a variant's value, with its name.
    Named(String, i128),
    /// An integer inside a parameter.
    Member {
        /// As the user wrote it.
        text: String,
        param: usize,
        /// In bytes, from the parameter's start.
        offset: Box<Expr>,
        scalar: Scalar,
    },
    Not(Box<Expr>),
    Binary(Op, Box<Expr>, Box<Expr>),
}

/// Rust's operator or method of the same name. The runtime's variants are spelt as these are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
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
    /// The left operand, which must be an index into an array whose length is the right one.
    Index,
}

impl Expr {
    pub(super) fn binary(op: Op, left: Expr, right: Expr) -> Expr {
        Expr::Binary(op, Box::new(left), Box::new(right))
    }

    /// Whether the expression uses the `.len()` of the parameter with the index `param`.
    pub(crate) fn uses_length(&self, param: usize) -> bool {
        match self {
            Expr::Len(index) => *index == param,
            Expr::Not(operand) | Expr::Member { offset: operand, .. } => operand.uses_length(param),
            Expr::Binary(_, left, right) => left.uses_length(param) || right.uses_length(param),
            _ => false,
        }
    }
}
