//! The reasons why code cannot be checked.

use crate::interface::Handle;

/// A line, as an index into the module's line table.
pub(crate) type LineId = Option<u32>;

/// Why something cannot be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    /// The instruction's spelling.
    UnknownInstruction(String),
    UnknownOperand(String),
    IndirectCall,
    /// The function's symbol.
    ExternalCall(String),
    Recursion,
    OtherBlocksMemory,
    /// The limit.
    TooLarge(usize),
    FormatIsNoLiteral,
    StringIsNoLiteral,
    /// The place of a `%s` among the arguments depends on the size of `long`.
    StringAfterLong,
    /// The conversion, from its `%`.
    Conversion(String),
    /// The handle that an instruction needs cannot be a parameter of this kind.
    HandleIsNoParameter(Handle),
    LinearTexture,
    LayeredImage,
    SparseTexture,
    /// What the PTX has, as a noun.
    Unusual(String),
}

const LAUNCH_IN_UNSAFE: &str =
    "leave this kernel out of `checked`, and launch it in `unsafe` or with `trust`";

impl Problem {
    /// The reason, in words that follow "because", and the help.
    pub fn words(&self) -> (String, &'static str) {
        use Problem::*;
        match self {
            UnknownInstruction(spelling) => (
                format!("the checks do not know what the instruction `{spelling}` accesses"),
                LAUNCH_IN_UNSAFE,
            ),
            UnknownOperand(spelling) => (
                format!("the checks do not know this form of the instruction `{spelling}`"),
                LAUNCH_IN_UNSAFE,
            ),
            IndirectCall => (
                "a call through a pointer, or to a virtual function, could run any code".into(),
                "call the function by name, from a `switch` or through a template parameter",
            ),
            ExternalCall(name) if matches!(&**name, "malloc" | "free") => (
                format!("it calls `{name}`, and the bounds of the heap's memory are not known"),
                "pass a buffer for the kernel to work in",
            ),
            ExternalCall(name) => {
                (format!("it calls `{name}`, whose code is not in the source"), LAUNCH_IN_UNSAFE)
            }
            Recursion => (
                "a recursive call could overflow the stack".into(),
                "use a loop, with an array as the stack",
            ),
            OtherBlocksMemory => {
                ("it reaches into the shared memory of another block".into(), LAUNCH_IN_UNSAFE)
            }
            TooLarge(limit) => (
                format!("with all its calls inlined, it has over {limit} lines of PTX"),
                "call its large functions from fewer places, or split the kernel",
            ),
            FormatIsNoLiteral => (
                "the format of this `printf` is not a string literal".into(),
                "write the format as a literal",
            ),
            StringIsNoLiteral => (
                "the argument for a `%s` is not a string literal, so it may have no end".into(),
                "print the characters one by one with `%c`",
            ),
            StringAfterLong => (
                "a `%s` of `printf` comes after a `long`, which Windows and Linux read differently"
                    .into(),
                "cast the number to `long long`, and print it with `%lld`",
            ),
            Conversion(text) => (
                format!("it is not certain what `printf` reads for `{text}`"),
                "use the conversions `cdiouxXpeEfgGaAs`; beside a `%s`, use no `*`, and only \
                 the sizes `h`, `l` and `ll`",
            ),
            HandleIsNoParameter(Handle::Texture) => (
                "this texture is not a parameter of the type `cudaTextureObject_t`".into(),
                "give the kernel such a parameter, and pass it the result of `Image::texture`",
            ),
            HandleIsNoParameter(Handle::Surface) => (
                "this surface is not a parameter of the type `cudaSurfaceObject_t`".into(),
                "give the kernel such a parameter, and pass it the result of `Image::surface`",
            ),
            LinearTexture => (
                "`tex1Dfetch` needs the texture of a buffer, and only that of an image can be \
                 passed"
                    .into(),
                "pass the buffer as a `const` pointer, or read a 1-D `Image` with `tex1D`",
            ),
            LayeredImage => (
                "it uses layers or the faces of a cubemap, and an image has neither".into(),
                "use a 3-D `Image`, or leave this kernel out of `checked`",
            ),
            SparseTexture => (
                "it asks whether a texel is resident, and an image is never sparse".into(),
                "remove the last argument, since all the texels of an `Image` are resident",
            ),
            Unusual(what) => (format!("its PTX has {what}"), LAUNCH_IN_UNSAFE),
        }
    }
}

/// The problems of one kernel, each with its line.
pub(crate) type Problems = Vec<(LineId, Problem)>;
