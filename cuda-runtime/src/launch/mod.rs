//! A launch, from its shape and arguments to the stream.

mod arg;
mod condition;
mod dims;
mod pointer;
mod shape;

use std::panic::Location;

use crate::backend::Command;
use crate::error::{LaunchSite, Result};
#[cfg(feature = "cudarc-0_19")]
use crate::interop::with_foreign;
use crate::kernel::Kernel;
use crate::staging;
use crate::stream::{Stream, Use};
pub use arg::Arg;
pub(crate) use arg::Source;
pub use dims::Dims;
pub use pointer::{
    Argument, In, InOut, Input, Null, Out, Output, RawInput, RawOutput, Tracked, pointer,
};
#[cfg(feature = "cudarc-0_19")]
pub(crate) use pointer::{IntoArg, argument};
pub(crate) use shape::Shape;

/// Where and in what shape a kernel runs: the first argument of every launcher.
///
/// [`Stream::launch`] and [`Stream::threads`] make one. Its sizes are checked at the launch.
#[derive(Clone, Copy, Debug)]
#[must_use = "pass it to a kernel's launcher"]
pub struct Launch<'a> {
    stream: &'a Stream,
    /// In blocks if there is a `block`, and otherwise in threads.
    extent: [i128; 3],
    block: Option<[i128; 3]>,
    cluster: Option<[i128; 3]>,
    shared_bytes: usize,
    cooperative: bool,
}

impl Stream {
    /// A launch of `grid` blocks of `block` threads each.
    pub fn launch(&self, grid: impl Dims, block: impl Dims) -> Launch<'_> {
        Launch {
            block: Some(block.axes()),
            ..self.threads(grid)
        }
    }

    /// A launch of at least `count` threads along each axis, in blocks that suit the kernel.
    ///
    /// The count is rounded up to whole blocks, so the kernel must check its index.
    pub fn threads(&self, count: impl Dims) -> Launch<'_> {
        Launch {
            stream: self,
            extent: count.axes(),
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
        Self {
            shared_bytes: bytes,
            ..self
        }
    }

    /// Runs all the blocks at once, so that the whole grid can synchronise.
    pub fn cooperative(self) -> Self {
        Self {
            cooperative: true,
            ..self
        }
    }

    /// Groups the blocks into clusters of this size, on `sm_90` and later.
    pub fn cluster(self, blocks: impl Dims) -> Self {
        Self {
            cluster: Some(blocks.axes()),
            ..self
        }
    }
}

/// Checks a launch and enqueues it. If it has host slices, also copies them and waits.
///
/// # Safety
///
/// `args` match the kernel's parameters in number and type. With them and this shape, provided
/// that its conditions hold, the kernel stays within its memory, has no data race, and writes
/// nothing that was lent only for reading.
#[track_caller]
pub unsafe fn launch(
    launch: Launch<'_>,
    kernel: &'static Kernel,
    args: &mut [Arg<'_>],
) -> Result<()> {
    let (stream, signature) = (launch.stream, &kernel.signature);
    let site = LaunchSite {
        kernel: signature.name,
        location: Location::caller(),
    };
    let context = stream.context();
    context.check()?;
    let function = kernel.function(context)?;
    let Some(shape) = &shape::resolve(&launch, signature.name, function)? else {
        return Ok(());
    };
    condition::check(signature, shape, args)?;

    let mut blocks = false;
    for (arg, param) in args.iter().zip(signature.params) {
        let what = || format!("the buffer for `{}` of `{}`", param.name(), signature.name);
        match &arg.source {
            Source::Host(_) => blocks = true,
            Source::Device { region, .. } => context.require_own(region.context(), what)?,
            _ => {}
        }
    }

    let run = |args: &[Arg<'_>]| {
        let buffers = args.iter().filter_map(|arg| match arg.source {
            Source::Device { region, writes } => region.used(writes),
            _ => None,
        });
        let uses = buffers.chain([Use {
            access: function.variables,
            owner: None,
        }]);
        let command = Command::Launch {
            function: function.id,
            shape,
            signature,
            args,
        };
        // SAFETY: the buffers are this device's and are all among `uses`, staging keeps its memory
        // until the stream is done, and the caller vouches for the kernel.
        with_foreign(stream, signature, args, || unsafe {
            stream.enqueue(uses, &[site], &[command])
        })
    };
    if !blocks {
        return run(args);
    }
    stream.refuse_in_capture("a launch with `In`, `Out` or `InOut`")?;
    staging::launch(stream, function, shape, args, &run)
}

/// Without cudarc's slices, no other stream has a say in a launch.
#[cfg(not(feature = "cudarc-0_19"))]
#[inline]
fn with_foreign(
    _: &Stream,
    _: &crate::kernel::Signature,
    _: &[Arg<'_>],
    launch: impl FnOnce() -> Result<()>,
) -> Result<()> {
    launch()
}
