//! A checked condition, as plain data. `cuda-runtime` has the same tree, and evaluates it.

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
}

impl Expr {
    /// Whether the expression uses the `.len()` of the parameter with the index `param`.
    pub(crate) fn uses_length(&self, param: usize) -> bool {
        match self {
            Expr::Len(index) => *index == param,
            Expr::Not(operand) => operand.uses_length(param),
            Expr::Binary(_, left, right) => left.uses_length(param) || right.uses_length(param),
            _ => false,
        }
    }
}
