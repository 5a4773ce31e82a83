//! Counter-based random numbers.

use cuda_runtime::{Result, Stream, ViewMut};

use crate::number::{Float, Kind, Number};

mod kernels {
    cuda_runtime::cuda_kernel! {
        #![file("src/random/fill.cu")]
        #![flags("--fmad=false")]
        #![checked]
        #![export(THREADS, GROUPS_PER_THREAD)]
    }
}
use kernels::{Format, GROUPS_PER_THREAD, THREADS};

/// The random bytes that one counter gives.
const GROUP_BYTES: u32 = 16;

pub(crate) fn fill_uniform<T: Number>(stream: &Stream, x: ViewMut<'_, T>, seed: u64) -> Result<()> {
    let (len, bytes) = (x.len() as u64, size_of::<T>() as u32);
    let per_group = GROUP_BYTES / bytes;
    let launch = stream.launch(blocks(len, per_group), THREADS);
    kernels::uniform(launch, x, len, bytes, per_group, format(T::__KIND), seed)
}

pub(crate) fn fill_normal<T: Float>(stream: &Stream, x: ViewMut<'_, T>, seed: u64) -> Result<()> {
    let (len, bytes) = (x.len() as u64, size_of::<T>() as u32);
    // A half takes the random bits of an `f32`.
    let per_group = GROUP_BYTES / bytes.max(4);
    let launch = stream.launch(blocks(len, per_group), THREADS);
    kernels::normal(launch, x, len, bytes, per_group, format(T::__KIND), seed)
}

fn blocks(len: u64, per_group: u32) -> u64 {
    len.div_ceil((per_group * GROUPS_PER_THREAD * THREADS).into())
}

fn format(kind: Kind) -> Format {
    match kind {
        Kind::Unsigned | Kind::Signed => Format::Integer,
        Kind::F16 => Format::F16,
        Kind::Bf16 => Format::Bf16,
        Kind::F32 => Format::F32,
        Kind::F64 => Format::F64,
    }
}
