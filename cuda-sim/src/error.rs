//! The simulator's errors, and the text of the report for a failed check.

use std::fmt;

/// Why a call to the simulator failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// An allocation does not fit.
    OutOfMemory {
        /// The bytes asked for.
        requested: u64,
        /// The bytes left.
        free: u64,
    },
    /// The host named memory that is not inside one allocation.
    BadRange {
        /// Where the range starts.
        address: u64,
        /// The range's length.
        bytes: u64,
    },
    /// The PTX is malformed, or exceeds a limit of the device.
    BadPtx(String),
    /// The module has no kernel with this symbol.
    NoSuchKernel(String),
    /// The kernel, or a function that it calls, needs something that the simulator lacks.
    Unsupported {
        /// What is missing, such as ``the instruction `pmevent` ``.
        what: String,
        /// Where the source uses it.
        line: Option<SourceLine>,
    },
    /// The launch exceeds a limit, or does not match the kernel.
    BadLaunch(String),
    /// A check failed while the kernel ran.
    Fault(Box<Report>),
}

/// A failed check.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Which check failed.
    pub kind: FaultKind,
    /// The kernel's name.
    pub kernel: String,
    /// The `blockIdx` of the thread at fault.
    pub block: [u32; 3],
    /// The `threadIdx` of the thread at fault.
    pub thread: [u32; 3],
    /// The line that the thread was running, if the PTX has line information.
    pub line: Option<SourceLine>,
    /// The line of the other access of a race, or of the other thread in a barrier fault or a
    /// deadlock.
    pub other_line: Option<SourceLine>,
    /// What happened.
    pub message: String,
    /// Further lines of the report: the other thread, and what to do.
    pub(crate) notes: Vec<String>,
}

/// The checks that a kernel can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside its buffer, view or variable.
    OutOfBounds,
    /// An address that is not a multiple of the size of the access.
    Misaligned,
    /// An access through a null pointer.
    Null,
    /// A write to memory that the kernel may only read.
    ReadOnly,
    /// A use of an undefined value, such as one from memory that nothing wrote.
    Uninitialized,
    /// Two unordered accesses to the same byte, of which at least one changes its value.
    Race,
    /// A barrier or a warp operation that not all of its threads reach.
    Barrier,
    /// Threads wait for something that cannot happen.
    Deadlock,
    /// The kernel exceeded the launch's `Settings::step_limit`.
    StepLimit,
    /// A device `assert` failed.
    Assert,
    /// The kernel ran `trap`, or called something that is not a function.
    Trap,
    /// Calls need more stack than a thread has.
    StackOverflow,
    /// A handle that is no texture's or surface's, or an access that does not suit its object.
    Texture,
}

/// A line of the user's source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    /// The file, as the compiler named it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// ` at file:line`, or nothing.
pub(crate) fn at(line: Option<&SourceLine>) -> String {
    line.map(|line| format!(" at {line}")).unwrap_or_default()
}

/// `block (0, 0, 0), thread (5, 0, 0)`
pub(crate) fn thread_name([bx, by, bz]: [u32; 3], [x, y, z]: [u32; 3]) -> String {
    format!("block ({bx}, {by}, {bz}), thread ({x}, {y}, {z})")
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, thread) = (at(self.line.as_ref()), thread_name(self.block, self.thread));
        write!(f, "{}\n  in kernel `{}`{line}, {thread}", self.message, self.kernel)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::OutOfMemory { requested, free } => write!(
                f,
                "the simulator cannot allocate {requested} bytes, with {free} free; use less memory"
            ),
            Error::BadRange { address, bytes } => {
                write!(f, "the {bytes} bytes at {address:#x} are not inside one allocation")
            }
            Error::BadPtx(reason) => write!(f, "the simulator cannot load the PTX: {reason}"),
            Error::NoSuchKernel(symbol) => write!(f, "the PTX has no kernel `{symbol}`"),
            Error::Unsupported { what, line } => write!(
                f,
                "the simulator does not support {what}{}; run this kernel on a GPU",
                at(line.as_ref())
            ),
            Error::BadLaunch(reason) => f.write_str(reason),
            Error::Fault(report) => report.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
