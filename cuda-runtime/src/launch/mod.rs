//! A launch, from its shape and arguments to the stream.
//!
//! Start at `steps`, which runs these in order:
//!
//! 1. Validate: `shape`, `condition`, `images` and `usage`. A strict simulator adds `spare` threads.
//! 2. Stage: `padding`, `host_slices` and `pinned`.
//! 3. Enqueue: `call`, with `checked` for a checked kernel and `cudarc` for that crate's slices.
//! 4. Finish: `host_slices` waits, and copies the results back.
//!
//! `short` holds the shortcuts that most launches take.

mod arg;
mod call;
mod checked;
mod condition;
mod config;
#[cfg(feature = "cudarc-0_19")]
mod cudarc;
mod generic;
mod host_slices;
mod images;
mod operand;
mod packed;
mod padding;
#[cfg(test)]
mod paths_agree;
mod pinned;
mod pointer;
mod separate;
mod shape;
mod short;
mod sizes;
mod spare;
mod steps;
mod usage;

pub use arg::Arg;
#[cfg(feature = "cudarc-0_19")]
pub(crate) use arg::CudarcSlice;
pub(crate) use arg::Source;
pub use config::Launch;
pub use generic::{Holds, Suggests, unknown_variant};
pub(crate) use operand::{HoldsOperand, IntoOperand, Supply, input_operand};
pub use operand::{Indices, Operand, OperandArg, OperandElements};
pub use pointer::{
    Argument, In, InOut, Input, Null, Out, Output, RawInput, RawOutput, Tracked, pointer,
};
#[cfg(feature = "cudarc-0_19")]
pub(crate) use pointer::{HasLength, IntoArg, Readable, Writable, argument};
pub use steps::{launch, launch_checked};
