//! A parsed module. Names borrow from the PTX text.

/// One PTX file.
#[derive(Debug, Default)]
pub struct Module<'a> {
    /// The architecture in `.target`, such as `sm_75`.
    pub target: &'a str,
    /// Each `.file` directive's number and name.
    pub files: Vec<(u32, String)>,
    /// The variables declared outside any function.
    pub variables: Vec<Variable<'a>>,
    /// The kernels and functions that have a body.
    pub functions: Vec<Function<'a>>,
}

/// A state space that holds variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// `.global`
    Global,
    /// `.const`
    Const,
    /// `.shared`
    Shared,
    /// `.local`
    Local,
    /// `.param`
    Param,
    /// `.reg`, as a parameter of a function
    Register,
}

/// A variable or a parameter.
#[derive(Debug)]
pub struct Variable<'a> {
    /// Its symbol.
    pub name: &'a str,
    /// Where it lives.
    pub space: Space,
    /// Its size in bytes: 0 for an array of unstated length.
    pub size: u64,
    /// Its alignment, a power of two.
    pub align: u64,
    /// The size of one scalar of it, and so of one entry of `initial`.
    pub scalar_size: u64,
    /// Whether it is `.extern`, and so not defined here.
    pub is_extern: bool,
    /// Its leading scalars. The rest are zero.
    pub initial: Vec<Initial<'a>>,
}

/// One scalar of an initialiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initial<'a> {
    /// These bits.
    Bits(u64),
    /// The address of a variable or a function.
    Address {
        /// Whose address.
        symbol: &'a str,
        /// Added to the address.
        offset: i64,
        /// Shifts the sum right. A packed struct spells a pointer one byte at a time.
        shift: u8,
    },
}

/// A kernel or a device function.
#[derive(Debug, Default)]
pub struct Function<'a> {
    /// Its symbol.
    pub name: &'a str,
    /// Whether it is an `.entry`.
    pub is_kernel: bool,
    /// Its results, then its parameters, then the variables of its body.
    pub variables: Vec<Variable<'a>>,
    /// The indices of the parameters in `variables`. Those before them are the results.
    pub params: std::ops::Range<usize>,
    /// The launch shapes that it allows.
    pub bounds: Bounds,
    /// Every register number is below this.
    pub register_count: u32,
    /// Its body.
    pub instructions: Vec<Instruction<'a>>,
    /// For each label, the index of the instruction that follows it.
    pub labels: Vec<usize>,
    /// Its `.branchtargets` lists, each with the label that names it.
    pub branch_tables: Vec<(u32, Vec<Operand<'a>>)>,
    /// Its `.loc` directives.
    pub locations: Vec<Location>,
}

/// A kernel's directives about launch shapes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// `.maxntid`
    pub max_block: Option<[u32; 3]>,
    /// `.reqntid`
    pub required_block: Option<[u32; 3]>,
    /// `.reqnctapercluster`
    pub required_cluster: Option<[u32; 3]>,
    /// `.maxclusterrank`
    pub max_cluster_blocks: Option<u32>,
}

/// A `.loc` directive. A position is a file's number, a line and a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// Where the code was written.
    pub position: [u32; 3],
    /// The call that it was inlined into: the position of an earlier directive.
    pub inlined_at: Option<[u32; 3]>,
}

/// One instruction.
#[derive(Debug)]
pub struct Instruction<'a> {
    /// The predicate in front of it.
    pub guard: Option<Guard>,
    /// The opcode with all its modifiers, such as `ld.global.f32`.
    pub opcode: &'a str,
    /// The length of the opcode up to its first dot.
    pub(crate) mnemonic_len: usize,
    /// Its operands, destination first.
    pub operands: Vec<Operand<'a>>,
    /// The directive in force, as an index into [`Function::locations`].
    pub location: Option<u32>,
}

impl<'a> Instruction<'a> {
    /// The opcode without its modifiers, such as `ld`.
    pub fn mnemonic(&self) -> &'a str {
        self.opcode.split_at(self.mnemonic_len).0
    }
}

/// `@p` or `@!p`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    /// The predicate's register.
    pub register: u32,
    /// Whether the instruction runs when the predicate is false.
    pub negated: bool,
}

/// What an identifier stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    /// A register of the function.
    Register(u32),
    /// An index into [`Function::variables`].
    Variable(u32),
    /// An index into [`Function::labels`].
    Label(u32),
    /// Anything that the function does not declare: a symbol of the module, or `%tid.x`.
    Outer(&'a str),
}

/// An operand of an instruction.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand<'a> {
    /// An identifier, and a constant added to it.
    Name(Name<'a>, i64),
    /// `!p`
    Not(u32),
    /// An integer.
    Int(u64),
    /// The bits of a `0f` literal.
    F32(u32),
    /// The bits of a `0d` or a decimal literal.
    F64(u64),
    /// `[base + offset]`
    Address(Option<Name<'a>>, i64),
    /// `{a, b}` or `(a, b)`. Lists do not nest.
    List(Vec<Operand<'a>>),
    /// `a|b`, where `None` is `_`.
    Pair(Option<u32>, Option<u32>),
    /// `_`
    Sink,
    /// Syntax that has no model here, such as a texture coordinate.
    Other,
}
