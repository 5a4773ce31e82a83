//! A launch, from its shape and arguments to the stream.

mod arg;
mod condition;
mod dims;
mod pointer;
mod shape;

use std::panic::Location;

use crate::backend::Command;
use crate::error::{LaunchSite, Result};
use crate::kernel::{Function, Kernel};
use crate::staging;
use crate::stream::{Immediate, Kind, Stream, is_in_capture};
pub use arg::Arg;
pub(crate) use arg::Source;
pub use dims::Dims;
use dims::Sizes;
pub use pointer::{
    Argument, In, InOut, Input, Null, Out, Output, RawInput, RawOutput, Tracked, pointer,
};
#[cfg(feature = "cudarc-0_19")]
pub(crate) use pointer::{HasLength, IntoArg, Readable, Writable, argument};
pub(crate) use shape::Shape;

/// Where and in what shape a kernel runs: the first argument of every launcher.
///
/// [`Stream::launch`] and [`Stream::threads`] make one. Its sizes are checked at the launch.
#[derive(Clone, Copy, Debug)]
#[must_use = "pass it to a kernel's launcher"]
pub struct Launch<'a> {
    stream: &'a Stream,
    /// In blocks if there is a `block`, and otherwise in threads.
    extent: Sizes,
    block: Option<Sizes>,
    cluster: Option<Sizes>,
    shared_bytes: usize,
    cooperative: bool,
}

impl Stream {
    /// A launch of `grid` blocks of `block` threads each.
    pub fn launch(&self, grid: impl Dims, block: impl Dims) -> Launch<'_> {
        Launch { block: Some(Sizes::new(block)), ..self.threads(grid) }
    }

    /// A launch of at least `count` threads along each axis, in blocks that suit the kernel.
    ///
    /// The count is rounded up to whole blocks, so the kernel must check its index.
    pub fn threads(&self, count: impl Dims) -> Launch<'_> {
        Launch {
            stream: self,
            extent: Sizes::new(count),
            block: None,
            cluster: None,
            shared_bytes: 0,
            cooperative: false,
        }
    }
}

impl Launch<'_> {
    /// Gives each block this much dynamic shared memory. More than 48 KiB needs no further step.
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    /// Runs all the blocks at once, so that the whole grid can synchronise.
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// Groups the blocks into clusters of this size, on `sm_90` and later.
    pub fn cluster(self, blocks: impl Dims) -> Self {
        Self { cluster: Some(Sizes::new(blocks)), ..self }
    }
}

/// Checks a launch and enqueues it. If it has host slices, also copies them and waits.
///
/// The driver's code pushes ours out of the processor's caches between two launches, so each jump
/// costs. Inlined into a launcher, where the kinds of the arguments are known, this is straight code.
///
/// # Safety
///
/// `args` match the kernel's parameters in number and type. With them and this shape, provided
/// that its conditions hold, the kernel stays within its memory, has no data race, and writes
/// nothing that was lent only for reading.
#[track_caller]
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn launch<const N: usize>(
    launch: Launch<'_>,
    kernel: &'static Kernel,
    args: &mut [Arg<'_>; N],
) -> Result<()> {
    let (stream, signature) = (launch.stream, &kernel.signature);
    let site = LaunchSite { kernel: signature.name, location: Location::caller() };
    let context = &**stream.context();
    // This comes before any call, after which the compiler no longer knows what `args` hold.
    let mut is_plain = !(stream.is_capturing() | is_in_capture());
    let (mut uses, mut params) = ([None; N], [std::ptr::null(); N]);
    for (index, arg) in args.iter().enumerate() {
        is_plain &= arg.is_plain_on(context);
        (uses[index], params[index]) = (arg.used(), arg.bytes().0);
    }

    context.check()?;
    let function = kernel.function(context)?;
    let shape = &match shape::plain(&launch, &context.limits, function) {
        Some(shape) => shape,
        None => match shape::resolve(launch, signature.name, function)? {
            Some(shape) => shape,
            None => return Ok(()),
        },
    };
    if signature.trusted || !signature.conditions.is_empty() {
        condition::check(signature, shape, args)?;
    }
    let checked = || Checked { stream, kernel, function, shape, site };
    if !is_plain {
        // SAFETY: the caller vouches for the kernel.
        return unsafe { checked().stage(args) };
    }
    // SAFETY: the caller vouches for the kernel. `params` are those of `args`, whose buffers are
    // this device's and all among `uses`.
    unsafe {
        stream.enqueue_with(
            uses.iter().copied(),
            function.variables,
            &[site],
            #[inline(always)]
            || match context.backend.try_launch(stream.id(), function.id, shape, &mut params) {
                Some(Ok(())) => Ok(()),
                Some(Err(failure)) => Err(context.explain_launch(failure, &[site])),
                None => checked().submit(args),
            },
        )
    }
}

/// A launch whose shape and conditions have passed their checks.
struct Checked<'a> {
    stream: &'a Stream,
    kernel: &'static Kernel,
    function: &'a Function,
    shape: &'a Shape,
    site: LaunchSite,
}

impl Checked<'_> {
    /// # Safety
    ///
    /// As for `Backend::submit`.
    #[inline(never)]
    unsafe fn submit(&self, args: &[Arg<'_>]) -> Result<()> {
        let Self { stream, kernel: Kernel { signature, .. }, function, shape, site } = *self;
        let command = Command::Launch { function: function.id, shape, signature, args };
        // SAFETY: the caller vouches for it.
        unsafe { stream.submit(command, &[site]) }
    }

    /// # Safety
    ///
    /// As for `launch`. The buffers are this device's, and any other memory lasts long enough.
    unsafe fn enqueue(&self, args: &[Arg<'_>]) -> Result<()> {
        let uses = args.iter().map(Arg::used);
        // SAFETY: the buffers are all among `uses`, and the caller vouches for the rest.
        unsafe {
            self.stream
                .enqueue_with(uses, self.function.variables, &[self.site], || self.submit(args))
        }
    }

    /// Launches with any arguments, also those that a kernel cannot take as they are: host slices,
    /// cudarc's slices and padded values. Any launch in or beside a capture comes this way too.
    ///
    /// # Safety
    ///
    /// As for `launch`.
    #[inline(never)]
    unsafe fn stage(&self, args: &mut [Arg<'_>]) -> Result<()> {
        for (arg, param) in args.iter().zip(self.kernel.signature.params) {
            if let Source::Device { region, .. } = arg.source {
                self.stream.context().require_own(region.context(), || {
                    format!("the buffer for `{}` of `{}`", param.name(), self.site.kernel)
                })?;
            }
        }
        let has_host_slices = args.iter().any(|arg| arg.host_slice().is_some());
        if has_host_slices {
            self.stream.refuse_in_capture("a launch with `In`, `Out` or `InOut`")?;
        }
        if self.stream.is_capturing() {
            self.stream.note_kernel(self.kernel);
        } else if is_in_capture() {
            self.check_immediate(args, has_host_slices)?;
        }
        let run = |args: &[Arg<'_>]| {
            // SAFETY: staging keeps its memory until the stream is done, and cudarc frees its own
            // on a stream that is made to wait.
            let enqueue = || unsafe { self.enqueue(args) };
            #[cfg(feature = "cudarc-0_19")]
            let enqueue =
                || crate::interop::with_foreign(self.stream, &self.kernel.signature, args, enqueue);
            enqueue()
        };
        arg::with_zeroed_padding(args, |args| {
            if !has_host_slices {
                return run(args);
            }
            staging::launch(self.stream, self.function, self.shape, args, &run)
        })
    }

    /// Fails if the launch would make the graph wrong that this thread is capturing.
    #[cold]
    fn check_immediate(&self, args: &[Arg<'_>], has_host_slices: bool) -> Result<()> {
        let written = self.function.variables.filter(|access| access.writes);
        let buffers = args.iter().filter_map(|arg| Some(arg.used()?.access));
        // No graph can hold a launch with host slices, so that one is not meant for the graph.
        let kind = if has_host_slices {
            Kind::Transfer
        } else {
            Kind::Launch { is_tracked: args.iter().all(Arg::is_tracked) }
        };
        let accesses = &Vec::from_iter(buffers.chain(written));
        let name = Some(self.site.kernel);
        self.stream.check_immediate(&Immediate { call: "a launch", name, kind, accesses })
    }
}
