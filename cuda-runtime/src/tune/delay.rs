//! Keeps a stream busy for a while, so that the host can enqueue work ahead of it.
//!
//! The kernel ends by itself. One that waited for the host would hang with a call that blocks, with a
//! full queue, and under a profiler or `CUDA_LAUNCH_BLOCKING`.

use std::time::Duration;

use crate::code::{Image, Kernel, Module, Signature, kernel};
use crate::error::{Error, Result};
use crate::launch::{Arg, launch};
use crate::stream::Stream;

static MODULE: Module =
    Module::new("cuda-runtime", &[Image::ptx("sm_50", include_str!("delay.ptx"))])
        .without_variables();
static KERNEL: Kernel = kernel(&MODULE, Signature::new("cuda_runtime_delay"));

pub(super) fn enqueue(stream: &Stream, time: Duration) -> Result<()> {
    let nanoseconds = time.as_nanos() as u64;
    // SAFETY: the kernel takes one `u64`, and accesses no memory.
    match unsafe { launch(stream.launch(1, 1), &KERNEL, &mut [Arg::value(&nanoseconds)]) } {
        // A driver may have been installed without its compiler. Times then include the host's gaps.
        Err(Error::Load { .. }) => Ok(()),
        result => result,
    }
}
