//! A decoded kernel: the kernel and its callees as one list of simple operations.
//!
//! `decode` builds a program and `run` executes it. All functions share one register file. The
//! operations are ordered so that divergent lanes reconverge if the lanes with the lowest program
//! counter always run first.

mod access;
mod collective;
mod meter;
mod site;

pub(crate) use access::{
    Access, Action, AsyncStep, Element, Scalar, Space, SurfaceAccess, TextureRead, Update,
};
pub(crate) use collective::{
    Barrier, BarrierReduction, Collective, CollectiveKind, MatrixMemory, MatrixOp, MatrixStep,
    Reduction, Shuffle, Stride,
};
pub(crate) use meter::{Meter, Repeats, Span};
pub(crate) use site::{Atomic, Order, Scope, Site, Strength, Usage};

use crate::error::SourceLine;
use crate::lanes::{Apply, Row};
use crate::texture::ObjectKind;
use crate::undefined::Flow;
use std::collections::HashMap;
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Program {
    pub ops: Vec<Op>,
    /// One for each operation if launches are counted for a profile, or else none.
    pub meters: Vec<Meter>,
    /// The kernel is the first.
    pub functions: Vec<Function>,
    /// The function at each address that an indirect call may use.
    pub function_at: HashMap<u64, usize>,
    /// Each constant operand, repeated for all lanes.
    pub constants: Vec<Row>,
    pub register_count: usize,
    /// In ascending order, the registers that only time a checked kernel's looks at its status.
    pub poll_counters: Vec<Register>,
    /// The byte range of each parameter in a launch's parameter buffer.
    pub params: Vec<Range<usize>>,
    /// For each parameter, the sizes of the scalars that are stored through it, joined with `|`.
    pub stored_sizes: Vec<usize>,
    /// The shared variables, each in a slot of addresses of its own.
    /// See [`DYNAMIC_SLOT`] and [`RESERVED_SLOT`].
    pub shared: Vec<SharedVariable>,
    pub lines: Vec<SourceLine>,
    pub sites: Vec<Site>,
    pub attributes: KernelAttributes,
    pub max_cluster_blocks: u32,
    /// The width of the compiler's `long`.
    pub long_bits: u32,
}

impl Program {
    pub fn is_counted(&self) -> bool {
        !self.meters.is_empty()
    }

    pub fn line(&self, line: Option<u32>) -> Option<&SourceLine> {
        line.map(|line| &self.lines[line as usize])
    }
}

/// A kernel's resources and launch bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelAttributes {
    /// The bytes of static shared memory in each block.
    pub shared_bytes: u32,
    /// The bytes of local memory in each thread, before any call.
    pub local_bytes: u32,
    /// The stack that a GPU's driver gives the kernel, if the stack that was set is smaller.
    pub stack_bytes: u32,
    /// Whether the kernel can call `malloc` or `free`.
    pub uses_heap: bool,
    /// The most threads in a block that the launch bounds allow.
    pub max_threads: Option<u32>,
    /// The only shape of block that the kernel allows.
    pub required_block: Option<[u32; 3]>,
    /// The only shape of cluster that the kernel allows.
    pub required_cluster: Option<[u32; 3]>,
}

/// The slot of dynamic shared memory. All `extern __shared__` arrays start at its address.
pub(crate) const DYNAMIC_SLOT: usize = 0;
/// The slot of the shared memory that a GPU reserves in each block for the CUDA libraries.
pub(crate) const RESERVED_SLOT: usize = 1;

pub(crate) struct SharedVariable {
    pub name: String,
    pub bytes: usize,
    /// `None` for dynamic shared memory, whose declaration says nothing about its contents.
    pub align: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Function {
    /// The index of the function's first operation.
    pub entry: u32,
    /// The function's own registers, which a recursive call must save.
    pub registers: Range<usize>,
    /// Those that it may read before it sets them.
    pub unassigned: Vec<Register>,
    /// A frame holds the `.local` variables, then the `.param` ones.
    pub local_bytes: usize,
    pub param_bytes: usize,
    /// Byte ranges in the `.param` part of the frame.
    pub params: Vec<Range<usize>>,
    pub results: Vec<Range<usize>>,
}

/// An index into a warp's registers.
pub(crate) type Register = u32;
/// The register that takes discarded results.
pub(crate) const SINK: Register = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Register(Register),
    /// An index into [`Program::constants`].
    Constant(u32),
}

impl Source {
    pub fn register(self) -> Option<Register> {
        if let Source::Register(register) = self { Some(register) } else { None }
    }
}

pub(crate) const ZERO: Source = Source::Constant(0);

#[derive(Clone, Copy)]
pub(crate) struct Guard {
    pub register: Register,
    pub negated: bool,
}

pub(crate) struct Op {
    /// Only on the kinds for which [`Kind::takes_guard`] holds.
    pub guard: Option<Guard>,
    /// An index into [`Program::lines`].
    pub line: Option<u32>,
    pub kind: Kind,
}

impl Op {
    /// Where the operation may branch to, and whether control can fall through to the next one.
    pub fn successors(&self) -> (Option<usize>, bool) {
        match self.kind {
            Kind::Branch { target } => (Some(target as usize), self.guard.is_some()),
            Kind::Return | Kind::Exit | Kind::Trap => (None, false),
            _ => (None, true),
        }
    }
}

pub(crate) enum Kind {
    Compute {
        result: Register,
        sources: [Source; 4],
        apply: Apply,
        flow: Flow,
    },
    Special {
        result: Register,
        which: Special,
    },
    /// Reads a parameter of the kernel.
    Param {
        result: Register,
        offset: usize,
        scalar: Scalar,
    },
    Access(Box<Access>),
    TextureRead(Box<TextureRead>),
    SurfaceAccess(Box<SurfaceAccess>),
    /// Reads the number of texels on one axis of a texture or a surface.
    ObjectSize {
        result: Register,
        kind: ObjectKind,
        handle: Source,
        axis: usize,
    },
    AsyncCopy(AsyncStep),
    Branch {
        target: u32,
    },
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    Sleep,
    Fence(Order),
    Collective(Box<Collective>),
    Matrix(Box<MatrixOp>),
    Barrier(Box<Barrier>),
    ClusterArrive {
        /// False for a relaxed arrival, which releases only what earlier fences have.
        releases: bool,
    },
    ClusterWait,
}

impl Kind {
    /// Whether a guard can mask lanes off for this operation without the warp diverging. The
    /// decoder puts a branch around the other kinds.
    pub fn takes_guard(&self) -> bool {
        matches!(
            self,
            Kind::Compute { .. } | Kind::Access(_) | Kind::AsyncCopy(_) | Kind::Branch { .. }
        )
    }
}

/// A value that depends on where or when a thread runs. A number is an axis: 0 for x, to 2 for z.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Cluster(usize),
    ClusterCount(usize),
    BlockInCluster(usize),
    ClusterSize(usize),
    ClusterRank,
    ClusterBlocks,
    IsExplicitCluster,
    Lane,
    Warp,
    Multiprocessor,
    ActiveMask,
    Clock,
    DynamicSharedBytes,
    TotalSharedBytes,
    /// The address of the counter for grid-wide barriers: 0 unless the launch is cooperative.
    GridBarrier,
    /// The address of the launch's parameters.
    Params,
    /// The address of the running function's local variables.
    Frame,
    /// The address of the module's variable with this index, which differs between devices.
    Variable(usize),
}

pub(crate) struct Call {
    pub callee: Callee,
    /// Byte ranges in the `.param` part of the caller's frame.
    pub arguments: Vec<Range<usize>>,
    pub results: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Function(usize),
    Pointer(Source),
    System(System),
}

/// The functions that the driver provides.
#[derive(Clone, Copy)]
pub(crate) enum System {
    Printf,
    AssertFail,
    Malloc,
    Free,
}
