//! The JSON of format 2. The names of fields and variants are the format. What they mean is said in
//! `module/`, except where a comment here differs.
//!
//! A scalar or a type of `cuda-runtime` is stored by its Rust name, which is public and so never changes.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Head {
    pub computed: Vec<String>,
    /// In hexadecimal.
    pub digest: String,
    /// Each file's label, and for each of its lines an offset and a number.
    pub files: Vec<(String, Vec<(usize, usize)>)>,
    /// For example `NVRTC 13.0`.
    pub compiler: String,
    pub images: Vec<Image>,
    pub kernels: Vec<Kernel>,
    pub globals: Vec<Global>,
    pub definitions: Vec<Definition>,
    pub device_variables: bool,
    #[serde(default)]
    pub exports: Vec<Export>,
    #[serde(default)]
    pub sets: Vec<TypeSet>,
    #[serde(default)]
    pub generics: Vec<Generic>,
    #[serde(default)]
    pub instance_definitions: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Image {
    /// For example `sm_90a`.
    pub arch: String,
    pub prints: bool,
    pub cubin_bytes: usize,
    pub ptx_bytes: usize,
    #[serde(default)]
    pub checks: Option<Checks>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Checks {
    pub sites: String,
    pub lines: Vec<(String, u32)>,
    pub variables: Vec<(String, u64)>,
    pub summaries: Vec<CheckSummary>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CheckSummary {
    /// The kernel's symbol.
    pub symbol: String,
    pub accesses: usize,
    pub checks: usize,
    pub checks_in_loops: usize,
    pub lines_in_loops: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Item {
    pub scope: Vec<String>,
    pub name: String,
    /// The index of a file, and an offset in its normalised text.
    pub place: Option<(usize, usize)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Kernel {
    pub item: Item,
    pub symbol: String,
    pub declaration: String,
    pub params: Vec<Param>,
    pub code: Vec<KernelCode>,
    pub may_use: Vec<usize>,
    pub may_write: Vec<usize>,
    #[serde(default)]
    pub is_checked: bool,
    #[serde(default)]
    pub naming: Naming,
    #[serde(default)]
    pub operation: Option<Operation>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Operation {
    /// The option's name.
    pub kind: String,
    pub operands: Vec<Operand>,
    pub has_result: bool,
    pub threads: usize,
    pub tile: usize,
    pub partial_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Operand {
    Read,
    Written,
    Lookup,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Naming {
    #[default]
    Own,
    /// The instance's arguments.
    Generic(String),
    /// The template's path.
    Source(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Export {
    pub item: Item,
    pub spelling: String,
    pub ty: Type,
    pub value: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct TypeSet {
    pub name: String,
    pub members: Vec<(String, Type)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Generic {
    pub types: Vec<(String, usize)>,
    pub fields: Vec<(String, Type)>,
    pub variants: Vec<Vec<i128>>,
    pub instances: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct KernelCode {
    pub arch: String,
    pub launch_bounds: Option<u64>,
    pub is_straight_line: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Param {
    pub name: String,
    pub declaration: String,
    pub ty: Type,
    pub written: bool,
    #[serde(default)]
    pub is_reference: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Global {
    pub item: Item,
    pub symbol: String,
    pub declaration: String,
    pub ty: Type,
    pub is_const: bool,
}

/// A base type, and the arrays and pointers around it, innermost first. It is flat because JSON
/// readers limit how deep a value nests.
#[derive(Serialize, Deserialize)]
pub(super) struct Type(pub Base, pub Vec<Wrapper>);

#[derive(Serialize, Deserialize)]
pub(super) enum Base {
    Void,
    Scalar(String),
    Long(String),
    Builtin(String),
    /// Its name, and the size of its elements together.
    Vector(String, u64),
    Handle(String),
    Defined(usize),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Wrapper {
    Array(u64),
    Pointer,
    ConstPointer,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Definition {
    pub item: Item,
    /// The mangled name.
    pub id: Option<String>,
    /// Each typedef's namespaces, or `None` for those of the definition, and its name.
    pub aliases: Vec<(Option<Vec<String>>, String)>,
    pub size: u64,
    pub align: u64,
    pub holds_address: bool,
    pub shape: Shape,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Shape {
    Struct(Packing, Vec<Field>),
    /// The integer, and the enumerators.
    Enum(String, Vec<(String, i64)>),
    EmptyEnum(String),
    FunctionPointer,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Packing {
    Natural,
    Aligned,
    Packed,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Field {
    pub name: String,
    pub offset: u64,
    pub ty: Type,
    pub role: Role,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Role {
    Member(String),
    Bytes(String),
    Gap,
}
