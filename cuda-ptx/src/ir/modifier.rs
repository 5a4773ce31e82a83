//! The tables of modifiers: the words after the first in `ld.global.f32`.

use super::keywords::keywords;
use super::matrix::{MatrixFlag, MatrixLayout, MatrixRole, MatrixShape, MatrixType};
use super::opcode::Opcode;
use super::texture::{BoundaryMode, Component, Geometry, Mipmap, SurfaceFormat, TextureQuery};

/// Defines [`Modifier`], with one variant for each family of keywords.
macro_rules! families {
    ($($family:ident)*) => {
        /// One modifier of an instruction, or of a register declaration.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Modifier<'a> {
            $(#[doc = concat!("See [`", stringify!($family), "`].")] $family($family),)*
            /// A word that is in no table.
            Other(&'a str),
        }

        impl<'a> Modifier<'a> {
            /// The keyword, without a leading dot.
            pub fn text(self) -> &'a str {
                match self {
                    $(Self::$family(keyword) => keyword.text(),)*
                    Self::Other(text) => text,
                }
            }
        }

        $(impl From<$family> for Modifier<'_> {
            fn from(keyword: $family) -> Self {
                Self::$family(keyword)
            }
        })*
    };
}

families! {
    Type Space VectorWidth Rounding IntegerRounding Part Operation Scope Semantics CacheOperator
    CacheHint Flag Comparison FloatClass PermuteMode ShuffleMode VoteMode SyncStep
    Geometry Mipmap Component TextureQuery SurfaceFormat BoundaryMode
    MatrixShape MatrixRole MatrixLayout MatrixType MatrixFlag
}

impl<'a> Modifier<'a> {
    /// The meaning of `text` after `opcode`. The opcode matters because PTX reuses words: `.lo` is
    /// a comparison in `setp`, and half of a product in `mul`.
    pub(crate) fn of_instruction(opcode: Opcode<'_>, text: &'a str) -> Self {
        let specific = match opcode {
            Opcode::Setp | Opcode::Set => Comparison::from_text(text).map(Self::Comparison),
            Opcode::Testp => FloatClass::from_text(text).map(Self::FloatClass),
            Opcode::Prmt => PermuteMode::from_text(text).map(Self::PermuteMode),
            Opcode::Shfl => ShuffleMode::from_text(text).map(Self::ShuffleMode),
            Opcode::Vote | Opcode::Match => VoteMode::from_text(text).map(Self::VoteMode),
            Opcode::Bar | Opcode::Barrier | Opcode::Mbarrier | Opcode::Cp => {
                SyncStep::from_text(text).map(Self::SyncStep)
            }
            Opcode::Tex | Opcode::Tld4 | Opcode::Txq => (Geometry::from_text(text)
                .map(Self::Geometry))
            .or_else(|| Mipmap::from_text(text).map(Self::Mipmap))
            .or_else(|| Component::from_text(text).map(Self::Component))
            .or_else(|| TextureQuery::from_text(text).map(Self::TextureQuery)),
            Opcode::Suld | Opcode::Sust | Opcode::Sured | Opcode::Suq => {
                (Geometry::from_text(text).map(Self::Geometry))
                    .or_else(|| SurfaceFormat::from_text(text).map(Self::SurfaceFormat))
                    .or_else(|| BoundaryMode::from_text(text).map(Self::BoundaryMode))
                    .or_else(|| TextureQuery::from_text(text).map(Self::TextureQuery))
            }
            Opcode::Mma
            | Opcode::Wmma
            | Opcode::Ldmatrix
            | Opcode::Stmatrix
            | Opcode::Movmatrix => (MatrixShape::from_text(text).map(Self::MatrixShape))
                .or_else(|| MatrixRole::from_text(text).map(Self::MatrixRole))
                .or_else(|| MatrixLayout::from_text(text).map(Self::MatrixLayout))
                .or_else(|| MatrixType::from_text(text).map(Self::MatrixType))
                .or_else(|| MatrixFlag::from_text(text).map(Self::MatrixFlag)),
            _ => None,
        };
        specific.unwrap_or_else(|| Self::from_text(text))
    }

    /// The meaning of `text` among the families that any instruction may use.
    pub(crate) fn from_text(text: &'a str) -> Self {
        macro_rules! first_of {
            ($($family:ident)*) => {
                $(if let Some(keyword) = $family::from_text(text) {
                    return Self::$family(keyword);
                })*
            };
        }
        first_of! {
            Type Space VectorWidth Rounding IntegerRounding Part Operation Scope Semantics
            CacheOperator CacheHint Flag
        }
        Self::Other(text)
    }
}

keywords! {
    /// The type of an operand, a register or one scalar of a variable.
    Type {
        B32 = "b32": "32 untyped bits",
        B64 = "b64": "64 untyped bits",
        B16 = "b16": "16 untyped bits",
        B8 = "b8": "8 untyped bits",
        B128 = "b128": "128 untyped bits",
        Pred = "pred": "a predicate, true or false",
        U64 = "u64": "an unsigned 64-bit integer",
        U32 = "u32": "an unsigned 32-bit integer",
        U16 = "u16": "an unsigned 16-bit integer",
        U8 = "u8": "an unsigned 8-bit integer",
        S64 = "s64": "a signed 64-bit integer",
        S32 = "s32": "a signed 32-bit integer",
        S16 = "s16": "a signed 16-bit integer",
        S8 = "s8": "a signed 8-bit integer",
        F32 = "f32": "an IEEE single-precision float",
        F64 = "f64": "an IEEE double-precision float",
        F16 = "f16": "an IEEE half-precision float",
        Bf16 = "bf16": "a float with 8 bits of exponent and 7 of fraction",
        Tf32 = "tf32": "a float with 8 bits of exponent and 10 of fraction, held in 32 bits",
        U16x2 = "u16x2": "two `.u16`",
        S16x2 = "s16x2": "two `.s16`",
        F16x2 = "f16x2": "two `.f16`",
        Bf16x2 = "bf16x2": "two `.bf16`",
        E4m3x2 = "e4m3x2": "two floats with 4 bits of exponent and 3 of fraction",
        E5m2x2 = "e5m2x2": "two floats with 5 bits of exponent and 2 of fraction",
        Texref = "texref": "an opaque reference to a texture",
        Samplerref = "samplerref": "an opaque reference to a sampler",
        Surfref = "surfref": "an opaque reference to a surface",
    }
}

impl Type {
    /// The size in bytes.
    pub fn size(self) -> u64 {
        use Type::*;
        match self {
            Pred | B8 | U8 | S8 => 1,
            B16 | U16 | S16 | F16 | Bf16 | E4m3x2 | E5m2x2 => 2,
            B32 | U32 | S32 | F32 | Tf32 | U16x2 | S16x2 | F16x2 | Bf16x2 => 4,
            B64 | U64 | S64 | F64 | Texref | Samplerref | Surfref => 8,
            B128 => 16,
        }
    }
}

keywords! {
    /// A state space. An access that names none uses a generic address. Only instructions use the
    /// forms with `::`.
    Space {
        Param = "param": "the parameters of a kernel or of a call",
        Global = "global": "the device's memory",
        Const = "const": "the module's read-only `__constant__` memory",
        Shared = "shared": "the memory of one block",
        Local = "local": "the memory of one thread",
        Register = "reg": "registers, in which a function may also take parameters",
        SharedCta = "shared::cta": "the shared memory of the thread's own block",
        SharedCluster = "shared::cluster": "the shared memory of any block of the cluster",
        ParamEntry = "param::entry": "the parameters of a kernel",
        ParamFunc = "param::func": "the parameters of a call",
    }
}

impl Space {
    /// The space without its `::` qualifier.
    #[inline]
    pub fn unqualified(self) -> Space {
        match self {
            Space::SharedCta | Space::SharedCluster => Space::Shared,
            Space::ParamEntry | Space::ParamFunc => Space::Param,
            space => space,
        }
    }
}

keywords! {
    /// How many scalars a vector has.
    VectorWidth {
        V2 = "v2": "two",
        V4 = "v4": "four",
        V8 = "v8": "eight",
    }
}

impl VectorWidth {
    /// The number of scalars.
    #[inline]
    pub fn count(self) -> usize {
        match self {
            VectorWidth::V2 => 2,
            VectorWidth::V4 => 4,
            VectorWidth::V8 => 8,
        }
    }
}

keywords! {
    /// How a result is rounded to a floating-point type.
    Rounding {
        NearestEven = "rn": "to the nearest value, with ties to the even one",
        NearestAway = "rna": "to the nearest value, with ties away from zero",
        Zero = "rz": "towards zero",
        Down = "rm": "towards minus infinity",
        Up = "rp": "towards plus infinity",
    }
}

keywords! {
    /// How `cvt` rounds a floating-point value to a whole number.
    IntegerRounding {
        NearestEven = "rni": "to the nearest integer, with ties to the even one",
        Zero = "rzi": "towards zero",
        Down = "rmi": "towards minus infinity",
        Up = "rpi": "towards plus infinity",
    }
}

keywords! {
    /// Which part of an integer product is kept. In `dp2a`, which half of `b` is used.
    Part {
        Low = "lo": "the lower half",
        High = "hi": "the upper half",
        Wide = "wide": "all of it, in a result twice as wide as the sources",
    }
}

keywords! {
    /// How an atomic, a reduction or a `setp` combines values.
    Operation {
        Add = "add": "the sum",
        Min = "min": "the minimum",
        Max = "max": "the maximum",
        And = "and": "the bitwise or logical and",
        Or = "or": "the bitwise or logical or",
        Xor = "xor": "the bitwise or logical exclusive or",
        Increment = "inc": "adds 1, and wraps to 0 after the operand",
        Decrement = "dec": "subtracts 1, and wraps to the operand after 0",
        Exchange = "exch": "replaces the old value",
        CompareAndSwap = "cas": "replaces the old value if it is the expected one",
        Count = "popc": "counts the true predicates",
    }
}

keywords! {
    /// The threads that a fence, an ordered access or a barrier synchronises.
    Scope {
        Block = "cta": "the thread's block",
        Cluster = "cluster": "the thread's cluster",
        Device = "gpu": "the device",
        GlobalLevel = "gl": "the device, as `membar` spells it",
        System = "sys": "all devices and the host",
    }
}

keywords! {
    /// How an access or a fence takes part in the memory model.
    Semantics {
        Weak = "weak": "a plain access, which is the default",
        Volatile = "volatile": "an access that is always made, as if relaxed",
        Mmio = "mmio": "an access to memory-mapped I/O",
        Relaxed = "relaxed": "atomic, without ordering other accesses",
        Acquire = "acquire": "later accesses stay after it",
        Release = "release": "earlier accesses stay before it",
        AcquireRelease = "acq_rel": "both acquire and release",
        SequentiallyConsistent = "sc": "also in one total order with all such fences",
    }
}

keywords! {
    /// Which caches an access goes through.
    CacheOperator {
        NonCoherent = "nc": "the read-only cache",
        AllLevels = "ca": "every level",
        Global = "cg": "L2, but not L1",
        Streaming = "cs": "every level, for data that is used once",
        LastUse = "lu": "every level, for data that is not read again",
        Volatile = "cv": "fetches again, whatever is cached",
        WriteBack = "wb": "writes back later",
        WriteThrough = "wt": "writes through L2 to system memory",
    }
}

keywords! {
    /// Advice to the caches, which never changes a result.
    CacheHint {
        L1EvictNormal = "L1::evict_normal": "the usual eviction priority",
        L1EvictUnchanged = "L1::evict_unchanged": "keeps the eviction priority",
        L1EvictFirst = "L1::evict_first": "evicts this data first",
        L1EvictLast = "L1::evict_last": "evicts this data last",
        L1NoAllocate = "L1::no_allocate": "does not cache this data",
        L2EvictNormal = "L2::evict_normal": "the usual eviction priority",
        L2EvictUnchanged = "L2::evict_unchanged": "keeps the eviction priority",
        L2EvictFirst = "L2::evict_first": "evicts this data first",
        L2EvictLast = "L2::evict_last": "evicts this data last",
        L2Prefetch64 = "L2::64B": "prefetches 64 bytes",
        L2Prefetch128 = "L2::128B": "prefetches 128 bytes",
        L2Prefetch256 = "L2::256B": "prefetches 256 bytes",
        L2Policy = "L2::cache_hint": "the last operand is a cache policy",
    }
}

keywords! {
    /// A modifier that belongs to no family.
    Flag {
        To = "to": "`cvta` converts from a generic address",
        Uniform = "uni": "all active lanes take the same path",
        Indexed = "idx": "`brx` picks its target by an index",
        Approximate = "approx": "a fast approximation",
        FullRange = "full": "an approximate division that works for all divisors",
        FlushToZero = "ftz": "subnormal sources and results count as zero",
        NoFlushToZero = "noftz": "subnormal values are kept",
        Saturate = "sat": "clamps an integer to its type, or a float to between 0 and 1",
        SaturateFinite = "satfinite": "gives the largest finite value in place of infinity",
        Relu = "relu": "a negative result becomes zero",
        PropagateNan = "NaN": "`min` or `max` gives NaN if either source is NaN",
        XorSign = "xorsign": "the result's sign is the exclusive or of the sources' signs",
        Abs = "abs": "`min` or `max` compares absolute values",
        CarryOut = "cc": "sets the carry flag",
        Clamp = "clamp": "a bit count above 32 counts as 32",
        Wrap = "wrap": "a bit count is taken modulo 32",
        Left = "l": "`shf` shifts left",
        Right = "r": "`shf` shifts right",
        ShiftAmount = "shiftamt": "`bfind` counts from the top bit",
        Sync = "sync": "waits for the lanes in the mask operand",
        Aligned = "aligned": "all threads of the warp execute this same instruction",
        Warp = "warp": "a barrier among the lanes of a warp",
        Async = "async": "the operation completes in the background",
        Bulk = "bulk": "copies a whole range of bytes",
        Store = "store": "`wmma` writes its matrix to memory",
        Mbarrier = "mbarrier": "`cp` signals a barrier object",
        NoIncrement = "noinc": "the arrival is already part of the barrier's count",
        NoComplete = "noComplete": "the arrival does not end the barrier's phase",
        Parity = "parity": "the awaited phase is given by its parity",
        Proxy = "proxy": "a fence between different ways of reaching memory",
        Alias = "alias": "a proxy fence between two addresses of the same memory",
        MbarrierInit = "mbarrier_init": "a fence that orders only `mbarrier.init`",
        L1 = "L1": "prefetches into the first-level cache",
        L2 = "L2": "prefetches into the second-level cache",
    }
}

keywords! {
    /// The test of `setp` and `set`. With a NaN, only the unordered tests hold.
    Comparison {
        Equal = "eq": "`a == b`",
        NotEqual = "ne": "`a < b` or `a > b`",
        Less = "lt": "`a < b`",
        LessOrEqual = "le": "`a <= b`",
        Greater = "gt": "`a > b`",
        GreaterOrEqual = "ge": "`a >= b`",
        Lower = "lo": "`a < b`, unsigned",
        LowerOrSame = "ls": "`a <= b`, unsigned",
        Higher = "hi": "`a > b`, unsigned",
        HigherOrSame = "hs": "`a >= b`, unsigned",
        EqualOrUnordered = "equ": "`a == b`, or either is NaN",
        NotEqualOrUnordered = "neu": "`a != b`, or either is NaN",
        LessOrUnordered = "ltu": "`a < b`, or either is NaN",
        LessEqualOrUnordered = "leu": "`a <= b`, or either is NaN",
        GreaterOrUnordered = "gtu": "`a > b`, or either is NaN",
        GreaterEqualOrUnordered = "geu": "`a >= b`, or either is NaN",
        Ordered = "num": "neither is NaN",
        Unordered = "nan": "either is NaN",
    }
}

keywords! {
    /// The values for which `testp` holds.
    FloatClass {
        Finite = "finite": "neither infinite nor NaN",
        Infinite = "infinite": "plus or minus infinity",
        Number = "number": "not NaN",
        NotANumber = "notanumber": "NaN",
        Normal = "normal": "finite and not subnormal, which includes zero",
        Subnormal = "subnormal": "between zero and the least normal value",
    }
}

keywords! {
    /// A fixed pattern of `prmt`, in which the low two bits of `c` name a starting byte.
    PermuteMode {
        ForwardExtract = "f4e": "four bytes upwards",
        BackwardExtract = "b4e": "four bytes downwards",
        Replicate8 = "rc8": "one byte four times",
        EdgeClampLeft = "ecl": "the byte replaces those below it",
        EdgeClampRight = "ecr": "the byte replaces those above it",
        Replicate16 = "rc16": "one 16-bit half twice",
    }
}

keywords! {
    /// Which lane `shfl` reads from.
    ShuffleMode {
        Up = "up": "the lane's own number minus `b`",
        Down = "down": "the lane's own number plus `b`",
        Butterfly = "bfly": "the lane's own number xor `b`",
        Index = "idx": "lane `b`",
    }
}

keywords! {
    /// What `vote` and `match` ask of the lanes.
    VoteMode {
        All = "all": "whether all are true, or in `match` whether all are equal",
        Any = "any": "whether any is true, or in `match` which equal this lane",
        Uniform = "uni": "whether all agree",
        Ballot = "ballot": "a mask of those that are true",
    }
}

keywords! {
    /// What a thread does at a barrier, to an `mbarrier`, or about its asynchronous copies.
    SyncStep {
        Sync = "sync": "arrives and waits",
        Arrive = "arrive": "arrives without waiting",
        Wait = "wait": "waits for the cluster's threads to arrive",
        Reduce = "red": "arrives, waits, and combines a predicate from each thread",
        Init = "init": "sets up an `mbarrier` for a number of arrivals",
        Invalidate = "inval": "ends the life of an `mbarrier`",
        ArriveDrop = "arrive_drop": "arrives, and is not expected in later phases",
        TestWait = "test_wait": "tests whether a phase has ended",
        TryWait = "try_wait": "waits a limited time for a phase to end",
        CommitGroup = "commit_group": "makes the copies started so far a group",
        WaitGroup = "wait_group": "waits for all but the latest groups of copies",
        WaitAll = "wait_all": "waits for all copies",
    }
}
