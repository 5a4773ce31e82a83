//! CUDA C++ kernels inside Rust, checked at build time and launched through typed functions.
//!
//! A [`Device`] is a GPU or the simulator. Work goes onto a [`Stream`], and a device is its own
//! default stream. A kernel's pointer parameters take host slices ([`In`], [`Out`], [`InOut`]) or
//! memory that stays on the device ([`Buffer`], [`View`], [`ViewMut`]).
//!
//! ```no_run
//! use cuda_runtime::Device;
//!
//! let device = Device::auto()?;
//! let numbers = device.upload(&[1, 2, 3, 4])?;
//! let mut tail = device.zeros::<i32>(2)?;
//! device.new_stream()?.copy(numbers.slice(2..), &mut tail)?;
//! assert_eq!(tail.to_vec()?, [3, 4]);
//! # Ok::<(), cuda_runtime::Error>(())
//! ```
//!
//! Operations on a buffer take effect in program order, on whichever streams they run. A call that
//! takes a host slice returns when its work is done; the others only enqueue.

mod backend;
mod device;
mod element;
mod error;
mod front;
#[cfg(feature = "cudarc-0_19")]
mod interop;
mod kernel;
mod launch;
mod memory;
mod staging;
mod stream;

pub use half::{self, bf16, f16};

pub use device::{Device, DeviceAttributes, MemoryInfo};
pub use element::{DevicePtr, Element, opaque::*, vector::*};
pub use error::{Error, FaultKind, LaunchSite, Result};
#[doc(hidden)]
pub use front::__expand;
#[cfg(feature = "cudarc-0_19")]
pub use interop::{Lent, LentMut};
pub use kernel::{Global, Kernel, KernelAttributes};
pub use launch::{Dims, In, InOut, Input, Launch, Null, Out, Output};
pub use memory::{
    AddressMode, Buffer, CopySource, CopyTarget, Pinned, Sampling, Texel, Texture, View, ViewMut,
};
pub use stream::{Event, Graph, Stream};

/// What generated code, `cargo cuda` and the tests call. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::device::has_peer_access;
    #[cfg(feature = "sim")]
    pub use crate::device::lazy_simulator;
    pub use crate::kernel::{Condition, Expr, Image, Module, Op, Param, Signature, global, kernel};
    pub use crate::launch::{Arg, Argument, RawInput, RawOutput, Tracked, launch, pointer};
    pub use crate::stream::is_done;
}

/// Locks past poisoning: no lock in this crate guards an invariant that a panic can break halfway.
#[inline(always)]
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
