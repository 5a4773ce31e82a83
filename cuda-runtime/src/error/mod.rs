//! What can go wrong at run time. `message` puts each case into words.

mod message;

use std::panic::Location;
use std::sync::Arc;

pub(crate) use message::FAILED_CHECK_NOTE;

/// The result of a call that touches a device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// The device stays usable after every error but [`Error::Fault`]. `Debug` prints the same text as
/// `Display`, so that an error which `main` returns is readable.
///
/// # Common errors
///
/// Any function that uses a device can return these, besides the errors that it lists:
///
/// - [`Error::Fault`] if a kernel has failed on the device. Launches are asynchronous, so a GPU
///   reports the fault from a later call.
/// - [`Error::OutOfMemory`] if the driver runs out of memory for its own needs.
/// - [`Error::Driver`] if the driver refuses a call for any other reason.
/// - [`Error::Unsupported`] if the function enqueues work on a stream on which cudarc has begun or
///   ended a graph capture.
///
/// # Examples
///
/// ```
/// use cuda_runtime::Error;
///
/// # let device = cuda_runtime::Device::auto()?;
/// let error = device.zeros::<f32>(4)?.copy_from_slice(&[1.0; 3]).unwrap_err();
/// assert!(matches!(error, Error::LengthMismatch { source: 3, target: 4, .. }));
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The NVIDIA driver is missing, too old or does not start.
    #[non_exhaustive]
    NoDriver {
        /// What is wrong with the driver.
        reason: String,
    },
    /// The driver has no GPU with this index.
    #[non_exhaustive]
    NoDevice {
        /// The index that was asked for.
        index: usize,
        /// How many GPUs there are.
        count: usize,
    },
    /// None of the embedded code for a kernel or a variable loads on this device.
    #[non_exhaustive]
    Load {
        /// The kernel or the variable.
        name: &'static str,
        /// The device, the driver, the embedded architectures, the driver's log and the fix.
        report: String,
    },
    /// A block has more threads than the device allows.
    #[non_exhaustive]
    BlockTooLarge {
        /// The kernel's name.
        kernel: &'static str,
        /// The threads in one block.
        threads: u64,
        /// The most that the device allows.
        limit: u64,
    },
    /// One axis of a block is longer than the device allows.
    #[non_exhaustive]
    BlockAxisTooLarge {
        /// The kernel's name.
        kernel: &'static str,
        /// `'x'`, `'y'` or `'z'`.
        axis: char,
        /// The threads along that axis.
        size: u64,
        /// The most that the device allows.
        limit: u64,
    },
    /// One axis of the grid is longer than the device allows.
    #[non_exhaustive]
    GridTooLarge {
        /// The kernel's name.
        kernel: &'static str,
        /// `'x'`, `'y'` or `'z'`.
        axis: char,
        /// The blocks along that axis.
        size: u64,
        /// The most that the device allows.
        limit: u64,
    },
    /// The threads of one block need more registers than a block can have.
    #[non_exhaustive]
    TooManyRegisters {
        /// The kernel's name.
        kernel: &'static str,
        /// The registers that each thread uses.
        registers: u32,
        /// The threads in one block.
        threads: u64,
        /// The most threads that fit.
        limit: u64,
    },
    /// A block has more threads than the kernel's `__launch_bounds__`.
    #[non_exhaustive]
    LaunchBounds {
        /// The kernel's name.
        kernel: &'static str,
        /// The threads in one block.
        threads: u64,
        /// The kernel's bound.
        limit: u64,
    },
    /// A block needs more shared memory than the device has for one.
    #[non_exhaustive]
    TooMuchSharedMemory {
        /// The kernel's name.
        kernel: &'static str,
        /// The bytes that the kernel declares.
        static_bytes: u64,
        /// The bytes of dynamic shared memory that the launch asks for.
        dynamic_bytes: u64,
        /// The most that the device allows for both.
        limit: u64,
    },
    /// The blocks of a cooperative launch do not all fit on the device at once.
    #[non_exhaustive]
    CooperativeGridTooLarge {
        /// The kernel's name.
        kernel: &'static str,
        /// The blocks in the grid.
        blocks: u64,
        /// The most that fit.
        limit: u64,
    },
    /// A launch is wrong in another way: a negative size, a cluster that does not divide the grid,
    /// a shape that a trusted kernel does not take, a `Variant` that was not built, or a texture or
    /// surface handle that is no live [`Image`](crate::Image)'s.
    #[non_exhaustive]
    InvalidLaunch {
        /// The kernel's name.
        kernel: &'static str,
        /// What is wrong.
        reason: String,
    },
    /// One of the kernel's `requires` conditions does not hold. Nothing was copied or launched.
    #[non_exhaustive]
    ConditionFailed {
        /// The kernel's name.
        kernel: &'static str,
        /// The condition as written.
        condition: &'static str,
        /// The values of the parameters and lengths in the condition.
        values: String,
    },
    /// The device has too little free memory.
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes that were asked for, or 0 if the driver ran out while doing something else.
        requested: u128,
        /// The bytes of device memory that are free.
        free: usize,
        /// The device's total memory in bytes.
        total: usize,
    },
    /// The host has too little memory, or cannot pin that much.
    #[non_exhaustive]
    OutOfHostMemory {
        /// The bytes that were asked for.
        requested: u128,
    },
    /// The two sides of a copy differ in length, or two arguments of a map, a reduction, a scan or a filter do.
    #[non_exhaustive]
    LengthMismatch {
        /// The elements in the source, or in the first argument that has a length.
        source: usize,
        /// The elements in the target, or in the argument that differs.
        target: usize,
        /// The message, unless the mismatch is in a copy.
        #[doc(hidden)]
        reason: Option<Box<str>>,
    },
    /// A buffer, an image, an event or a graph was used on a device that it does not belong to.
    #[non_exhaustive]
    WrongDevice {
        /// The buffer, image, event or graph, in words.
        what: String,
        /// The device that it belongs to.
        owner: String,
        /// The device that it was used on.
        used_on: String,
    },
    /// The call cannot be part of a graph, or it would run ahead of captured work that it conflicts
    /// with. See [`Stream::capture`](crate::Stream::capture).
    #[non_exhaustive]
    Capture {
        /// What was called.
        call: &'static str,
        /// What is wrong, and the fix.
        reason: String,
    },
    /// An argument or an environment variable has an invalid value.
    #[non_exhaustive]
    InvalidValue {
        /// The value, and what would do instead.
        reason: String,
    },
    /// The device, or this build of the crate, does not support the operation.
    #[non_exhaustive]
    Unsupported {
        /// What it lacks.
        reason: String,
    },
    /// A checked kernel failed one of its checks, and the thread at fault stopped. The buffers that
    /// the launch could write hold unspecified values, and the device goes on working.
    ///
    /// The first of these calls returns the error, and no later one does:
    ///
    /// - The launcher, if it has host slices. They are left unchanged.
    /// - [`Stream::synchronize`](crate::Stream::synchronize) on the launch's stream, or a wait for
    ///   a later [`Event`](crate::Event) of that stream.
    /// - A download of memory that the launch could write, or that its thread wrote later on the
    ///   same stream.
    /// - A later launch with host slices, by the same thread on the same stream.
    /// - Any of these for later work that uses the launch's results, also on another stream.
    ///
    /// An error that no call returned is printed to stderr when the process exits. [`CheckKind`] has
    /// an example.
    #[non_exhaustive]
    CheckFailed {
        /// The kernel's name.
        kernel: &'static str,
        /// Which kind of check failed.
        kind: CheckKind,
        /// The parameter or the variable that was accessed, or words such as `local memory`. `None`
        /// if the failure concerns no such memory, and `index` and `len` are then 0.
        name: Option<&'static str>,
        /// The element that was accessed. It counts bytes in local memory, and in a struct that was
        /// passed by value. For an image it is the coordinate that is wrong, where `x` counts bytes,
        /// or the number of coordinates if that is wrong.
        index: i64,
        /// How many elements there are, in the same unit.
        len: u64,
        /// The file with the kernel's code that failed, or an empty string if that is not known.
        file: &'static str,
        /// The line in that file, or 0 if it is not known.
        line: u32,
        /// The `blockIdx` of the first thread to fail.
        block: [u32; 3],
        /// The `threadIdx` of that thread.
        thread: [u16; 3],
        /// The file, line and column where the launcher was called.
        location: &'static Location<'static>,
        /// How many later launches failed too. No call returns their errors.
        further_failures: u32,
        /// The first line of the error's text, behind a thin pointer to keep `Error` small.
        #[doc(hidden)]
        message: Arc<String>,
    },
    /// A kernel failed while it ran. Every later call on the device does nothing and returns an equal
    /// error, whose text says that the fault came earlier.
    #[non_exhaustive]
    Fault {
        /// What went wrong.
        kind: FaultKind,
        /// The launches that were in flight, oldest first. One of them is the cause. The simulator
        /// lists only that one.
        launches: Vec<LaunchSite>,
        /// What the driver or the simulator says about it.
        report: String,
        /// Whether the simulator found the fault. If so, `report` names the line in the kernel.
        simulated: bool,
        #[doc(hidden)]
        telling: Telling,
    },
    /// The driver refused a call for a reason that has no variant of its own.
    #[non_exhaustive]
    Driver {
        /// The driver function.
        call: &'static str,
        /// The `CUresult` that the driver returned.
        code: u32,
        /// The driver's name and description for that code.
        description: String,
    },
}

impl std::error::Error for Error {}

/// Whether an [`Error::Fault`] is from the call that noticed the fault. This only changes its text, so
/// all values are equal.
#[derive(Clone, Copy, Debug, Eq)]
pub enum Telling {
    First,
    Repeat { is_shared_simulator: bool },
}

impl PartialEq for Telling {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

// From this size on, clippy warns about each function of a user's that returns the error.
const _: () = assert!(size_of::<Error>() < 128);

impl Error {
    #[cold]
    pub(crate) fn uncapturable(call: &'static str) -> Self {
        let reason = format!(
            "{call} cannot be part of a graph\n\
             help: inside `capture`, use only launches on buffers, `copy`, `zero`, `fill` and `Stream::write`"
        );
        Self::Capture { call, reason }
    }
}

/// The kind of an [`Error::CheckFailed`].
///
/// # Examples
///
/// ```
/// use cuda_runtime::{CheckKind, Error, Out, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void fill(int *out) { out[threadIdx.x] = 1; }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut out = [0; 4];
/// let result = fill(device.launch(1, 5), Out(&mut out));
/// let Err(Error::CheckFailed { kind, name, index, len, .. }) = result else { panic!("in bounds") };
/// assert_eq!((kind, name, index, len), (CheckKind::OutOfBoundsWrite, Some("out"), 4, 4));
/// assert_eq!(out, [0; 4]);
///
/// // The device goes on working.
/// fill(device.launch(1, 4), Out(&mut out))?;
/// assert_eq!(out, [1; 4]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckKind {
    /// A read outside an argument, an image, a variable or the thread's local memory.
    OutOfBoundsRead,
    /// A write or an atomic operation outside such memory.
    OutOfBoundsWrite,
    /// A write to memory that the kernel may only read, such as an [`In`](crate::In).
    ReadOnlyWrite,
    /// A device `assert` failed.
    Assert,
    /// Anything else that stops a thread, such as `__trap()`, a misaligned access to a surface, or
    /// `tex3D` of a 2-D image.
    Other,
}

/// The kind of an [`Error::Fault`].
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Device, Error, FaultKind, Out, cuda_kernel};
///
/// cuda_kernel! {
///     __global__ void fill(int *out) { out[threadIdx.x] = 1; }
/// }
///
/// let simulator = Device::simulator();
/// // SAFETY: the fifth thread is out of bounds, but the simulator stops it before it writes.
/// let result = unsafe { fill(simulator.launch(1, 5), Out(&mut [0; 4])) };
/// let Err(Error::Fault { kind, launches, .. }) = result else { panic!("no fault") };
/// assert_eq!(kind, FaultKind::IllegalAddress);
/// assert_eq!(launches[0].kernel, "fill");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside the memory that the kernel may use.
    IllegalAddress,
    /// An access at an address that is not a multiple of the access's size.
    MisalignedAddress,
    /// A device `assert` failed.
    Assert,
    /// `__trap()`, an illegal instruction or an overflow of the stack.
    Trap,
    /// The kernel ran past the display's watchdog or the simulator's step limit.
    Timeout,
    /// A data race. Only the simulator finds these.
    DataRace,
    /// A use of an undefined value, such as one from memory that nothing wrote. Only the simulator
    /// finds these.
    UninitializedRead,
    /// Threads wait for one another forever. Only the simulator finds these.
    Deadlock,
    /// Anything else that stops a device, such as an error of the hardware.
    Other,
}

/// A kernel, and the Rust code that launched it.
///
/// An [`Error::Fault`] lists the launches that may have caused it. [`FaultKind`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchSite {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The file, line and column where the launcher was called.
    pub location: &'static Location<'static>,
}
