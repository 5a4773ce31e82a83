//! Kernels and device functions.

use super::instruction::{Instruction, Operand};
use super::modifier::{Modifier, Type};
use super::variable::{Linkage, Variable};
use std::borrow::Cow;

/// A kernel or a device function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function<'a> {
    /// The symbol.
    pub name: &'a str,
    /// How the symbol links.
    pub linkage: Option<Linkage>,
    /// Whether this is an `.entry`, and not a `.func`.
    pub is_kernel: bool,
    /// The source text of its `.attribute(..)`.
    pub attribute: Option<&'a str>,
    /// The return values, as indices into `variables`.
    pub results: Vec<usize>,
    /// The parameters, as indices into `variables`.
    pub params: Vec<usize>,
    /// The launch shapes that a kernel allows.
    pub bounds: Bounds,
    /// The source text of the other directives before the body, such as `.maxnreg 32`.
    pub directives: Vec<&'a str>,
    /// The results, the parameters, and the variables of the body.
    pub variables: Vec<Variable<'a>>,
    /// The register declarations, in the order of the registers' numbers.
    pub registers: Vec<Registers<'a>>,
    /// The name of each label. Names may repeat in different scopes.
    pub labels: Vec<Cow<'a, str>>,
    /// The statements between the outermost braces.
    pub body: Vec<Statement<'a>>,
}

impl<'a> Function<'a> {
    /// The parameters, in order.
    pub fn param_variables(&self) -> impl Iterator<Item = &Variable<'a>> {
        self.params.iter().map(|&index| &self.variables[index])
    }

    /// The instructions, each with its index in the body.
    pub fn instructions(&self) -> impl Iterator<Item = (usize, &Instruction<'a>)> {
        self.body.iter().enumerate().filter_map(|(index, statement)| match statement {
            Statement::Instruction(instruction) => Some((index, instruction)),
            _ => None,
        })
    }

    /// The number of registers. Every register's number is below it.
    pub fn register_count(&self) -> u32 {
        self.registers.last().map_or(0, |last| last.first + last.count.unwrap_or(1))
    }

    /// Declares a register at the top of the body, and returns its number. `name` must be unused.
    pub fn add_register(&mut self, name: impl Into<Cow<'a, str>>, ty: Type) -> u32 {
        let first = self.register_count();
        self.body.insert(0, Statement::Registers(self.registers.len()));
        self.registers.push(Registers {
            name: name.into(),
            ty: vec![ty.into()],
            first,
            count: None,
        });
        first
    }

    /// Makes a label for the caller to place with [`Statement::Label`]. `name` must be unused.
    pub fn add_label(&mut self, name: impl Into<Cow<'a, str>>) -> u32 {
        self.labels.push(name.into());
        self.labels.len() as u32 - 1
    }

    /// Appends a parameter, and returns its index in `variables`.
    pub fn add_param(&mut self, param: Variable<'a>) -> u32 {
        self.params.push(self.variables.len());
        self.variables.push(param);
        self.variables.len() as u32 - 1
    }
}

/// One statement of a function's body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement<'a> {
    /// An instruction.
    Instruction(Instruction<'a>),
    /// Places the label with this index in [`Function::labels`].
    Label(u32),
    /// `.loc`, which applies to the instructions up to the next one.
    Location(Location<'a>),
    /// `{`, which opens a scope for names and has no effect on control flow.
    OpenScope,
    /// `}`
    CloseScope,
    /// Declares the entry of [`Function::registers`] with this index.
    Registers(usize),
    /// Declares the entry of [`Function::variables`] with this index.
    Variable(usize),
    /// `.branchtargets`: the jump table of a `brx`, named by the label just before it.
    BranchTargets(Vec<Operand<'a>>),
    /// The source text of any other directive, such as `.pragma` or `.callprototype`.
    Directive(&'a str),
}

/// The declaration of one register, or of a range of them such as `%r<9>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers<'a> {
    /// The name, or the prefix of the names in a range.
    pub name: Cow<'a, str>,
    /// The type, after any vector width.
    pub ty: Vec<Modifier<'a>>,
    /// The number of the first register. The others follow it.
    pub first: u32,
    /// The length of a range.
    pub count: Option<u32>,
}

/// A kernel's directives about launch shapes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// `.maxntid`: a block has at most as many threads as the product of these.
    pub max_block: Option<[u32; 3]>,
    /// `.reqntid`: the only shape that a block may have.
    pub required_block: Option<[u32; 3]>,
    /// `.reqnctapercluster`: the only shape that a cluster may have.
    pub required_cluster: Option<[u32; 3]>,
    /// `.maxclusterrank`: the most blocks in a cluster.
    pub max_cluster_blocks: Option<u32>,
}

/// The number of a `.file`, a line and a column.
pub type Position = [u32; 3];

/// A `.loc` directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// Where the code was written.
    pub position: Position,
    /// The name of the inlined function, as a label in `.debug_str` and an offset from it.
    pub function_name: Option<(&'a str, i64)>,
    /// The call that the code was inlined into: the position of an earlier directive.
    pub inlined_at: Option<Position>,
}
