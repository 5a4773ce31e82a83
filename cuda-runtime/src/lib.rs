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

// The modules are layers, listed here from the lowest up. Each uses only those listed before it.
// A higher layer may add methods to a lower layer's type, as `launch` does to `Stream`; lower layers
// do not call them.
//
//   lock        taking a mutex past poisoning
//   error       `Error` and its messages
//   element     the types that device memory holds
//   code        what the macro embeds: images, modules and signatures
//   descriptor  shapes, raw arguments and texture layouts, as a backend takes them
//   backend     the `Backend` trait, with the NVIDIA driver and the simulator behind it
//   order       timelines and the ledger, which say what an operation must wait for
//   context     the state of one device
//   stream      streams, events, graphs and stream-ordered allocations
//   staging     copies between ordinary host memory and the device
//   memory      buffers, views, pinned memory and textures
//   device      choosing and opening a device
//   kernel      loading kernels and variables on a device
//   launch      validating, staging, enqueuing and finishing a launch
//   interop     conversions to and from cudarc's types
//   front       the `cuda_kernel!` macro
mod backend;
mod code;
mod context;
mod descriptor;
mod device;
mod element;
mod error;
mod front;
#[cfg(feature = "cudarc-0_19")]
mod interop;
mod kernel;
mod launch;
mod lock;
mod memory;
mod order;
mod staging;
mod stream;

pub use half::{self, bf16, f16};

pub use code::Kernel;
pub use descriptor::{AddressMode, Sampling};
pub use device::{Device, DeviceAttributes, MemoryInfo};
pub use element::{DevicePtr, Element, opaque::*, vector::*};
pub use error::{Error, FaultKind, LaunchSite, Result};
#[doc(hidden)]
pub use front::__expand;
#[cfg(feature = "cudarc-0_19")]
pub use interop::{Lent, LentMut};
pub use kernel::{Global, KernelAttributes};
pub use launch::{Dims, In, InOut, Input, Launch, Null, Out, Output};
pub use memory::{Buffer, CopySource, CopyTarget, Pinned, Texel, Texture, View, ViewMut};
pub use stream::{Event, Graph, Stream};

/// What generated code, `cargo cuda` and the tests call. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::code::{
        Condition, Expr, Image, KernelCode, Module, Op, Param, Signature, kernel,
    };
    pub use crate::device::has_peer_access;
    #[cfg(feature = "sim")]
    pub use crate::device::lazy_simulator;
    pub use crate::kernel::global;
    pub use crate::launch::{Arg, Argument, RawInput, RawOutput, Tracked, launch, pointer};
    pub use crate::stream::is_done;
}
