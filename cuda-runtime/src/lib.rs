//! CUDA C++ kernels inside Rust, compiled with your crate and launched through safe, typed functions.
//!
//! [`cuda_kernel!`] compiles CUDA source while Cargo builds your crate, and defines a Rust function
//! for each kernel: its *launcher*. With `#![checked]` the kernel gets bounds checks and its
//! launcher is safe: a stray index is an [`Error::CheckFailed`], and the device goes on working.
//!
//! ```
//! use cuda_runtime::{Device, In, cuda_kernel};
//!
//! cuda_kernel! {
//!     #![checked]
//!     __global__ void saxpy(float a, const float *x, float *y, int n) {
//!         int i = blockIdx.x * blockDim.x + threadIdx.x;
//!         if (i < n) y[i] += a * x[i];
//!     }
//! }
//!
//! let device = Device::auto()?;
//! let mut y = device.upload(&[1.0, 2.0, 3.0])?;
//! saxpy(device.threads(3), 10.0, In(&[4.0, 5.0, 6.0]), &mut y, 3)?;
//! assert_eq!(y.to_vec()?, [41.0, 52.0, 63.0]);
//! # Ok::<(), cuda_runtime::Error>(())
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Open a GPU, or the CPU simulator | [`Device`] |
//! | Choose a kernel's grid and block | [`Launch`] |
//! | Pass a host slice to a kernel | [`In`], [`Out`], [`InOut`] |
//! | Map, reduce, scan or filter with no index and no launch shape | [`cuda_kernel!`], [`Indices`] |
//! | Keep data on the device | [`Buffer`], [`View`], [`ViewMut`] |
//! | Read and write textures and surfaces | [`Image`], [`Sampling`] |
//! | Read or set a `__constant__` or `__device__` variable | [`Global`] |
//! | Overlap or replay work | [`Stream`], [`Pinned`], [`Event`], [`Graph`] |
//! | Find out why a kernel is slow | [`Profile`] |
//! | Time a kernel, or pick its fastest variant | [`Stream::time`], [`Stream::tune`] |
//! | Wait in async code | [`Event`], [`Buffer::to_vec_async`], [`Completion`] |
//! | Handle a failure | [`Error`] |
//!
//! # Order of operations
//!
//! Work is enqueued on a [`Stream`], and a [`Device`] derefs to its default stream. Operations on a
//! buffer take effect in program order, on whichever streams they run. A launch or a copy with a
//! host slice returns when its work is done. Other launches and copies return once they are
//! enqueued.
//!
//! # Cargo features
//!
//! | Feature | Effect |
//! |---|---|
//! | `sim` | Adds the CPU simulator, which [`Device::auto`] uses where there is no GPU. |
//! | `fetch-toolkit` | The build downloads NVIDIA's compiler if it finds no CUDA toolkit. |
//! | `fetch-full-toolkit` | The same, with nvcc and cuRAND's headers, for sources with host code, Thrust, Eigen or cuRAND. |
//! | `cudarc-0_19` | Shares memory and streams with cudarc 0.19, and so with cuBLAS and NCCL. |
//! | `bytemuck` | Vector types, and generated structs that allow it, are `bytemuck::Pod`. [`derive(Element)`](derive@Element) takes fields that are `Pod`. |
//! | `num-complex` | `Complex32` and `Complex64` of num-complex 0.4 are [`Element`](trait@Element)s. |
//! | `standalone` (default) | Selects cudarc's bindings for CUDA 12.0. Turn it off in a library, and in a program that selects the bindings itself. |

#![warn(clippy::missing_errors_doc, clippy::missing_panics_doc)]

// docs/architecture.md lists these modules as layers. Each uses only those below it.
mod backend;
mod binding;
mod check;
mod code;
mod context;
mod descriptor;
mod device;
mod dims;
mod element;
mod error;
mod fill;
mod future;
#[cfg(feature = "cudarc-0_19")]
mod interop;
mod kernel;
mod launch;
mod lock;
mod macros;
mod memory;
mod operation;
mod order;
mod profile;
mod staging;
mod stream;
mod tune;

pub use half::{self, bf16, f16};

pub use code::Kernel;
pub use descriptor::{AddressMode, Sampling};
pub use device::{Device, DeviceAttributes, MemoryInfo};
pub use dims::Dims;
pub use element::{DevicePtr, Element, opaque::*, vector::*};
pub use error::{CheckKind, Error, FaultKind, LaunchSite, Result};
pub use future::Completion;
#[cfg(feature = "cudarc-0_19")]
pub use interop::{Lent, LentMut};
pub use kernel::{Global, KernelAttributes};
pub use launch::{In, InOut, Indices, Input, Launch, Null, Out, Output};
#[doc(hidden)]
pub use macros::__expand;
pub use memory::{Buffer, CopySource, CopyTarget, Image, Pinned, Texel, Texture, View, ViewMut};
pub use profile::{Profile, ProfileCounts, ProfileLine};
pub use stream::{Event, Graph, Stream};

/// What generated code, `cargo cuda` and the tests call. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "bytemuck")]
    pub use bytemuck;

    pub use crate::binding::exports as binding;
    pub use crate::code::{
        CheckTable, Condition, Expr, Facts, Image, KernelCode, Member, Module, Op, Param,
        Signature, Tiling, kernel,
    };
    pub use crate::device::has_peer_access;
    #[cfg(feature = "sim")]
    pub use crate::device::lazy_simulator;
    pub use crate::element::vector::from_windows::{Int4A32, Uint4A32};
    pub use crate::element::{Assumed, Field, field};
    pub use crate::kernel::{LISTING_VARIABLE, Listing, callable_by_trusted, global};
    pub use crate::launch::{
        Arg, Argument, Holds, Operand, OperandArg, OperandElements, RawInput, RawOutput, Suggests,
        Tracked, launch, launch_checked, pointer, unknown_variant,
    };
    pub use crate::operation::{Operation, require_same_length};
    pub use crate::profile::exports as profile;

    /// # Errors
    ///
    /// [`Error::Capture`](crate::Error::Capture), which names `call`, on the stream of a capture.
    pub fn refuse_in_capture(stream: &crate::Stream, call: &'static str) -> crate::Result<()> {
        stream.refuse_in_capture(call)
    }
}
