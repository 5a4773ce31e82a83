//! Runs the PTX of `cuda_kernel!` on the CPU, with memory and race checks.
//!
//! Programs use the simulator through `cuda_runtime::Device::simulator`. This crate's own interface
//! is not public. It resembles the CUDA driver's: allocate, load, launch.
//!
//! ```
//! use cuda_sim::__private::{Device, Launch, Settings};
//!
//! let device = Device::new();
//! let module = device.load(
//!     ".entry answer(.param .u64 out) {
//!         .reg .b64 %rd<2>;
//!         ld.param.u64 %rd1, [out];
//!         st.u8 [%rd1], 42;
//!     }",
//! )?;
//! let out = device.alloc(1)?;
//! let launch = Launch {
//!     name: "answer",
//!     grid: [1; 3],
//!     block: [1; 3],
//!     cluster: None,
//!     shared_bytes: 0,
//!     cooperative: false,
//!     params: &[&out.to_le_bytes()],
//!     pointers: &[],
//!     is_checked: false,
//!     settings: Settings::default(),
//! };
//! device.launch(&module.kernel("answer")?, &launch, &mut std::io::stdout())?;
//! let mut byte = [0];
//! device.read(out, &mut byte)?;
//! assert_eq!(byte, [42]);
//! # Ok::<(), cuda_sim::__private::Error>(())
//! ```
//!
//! # How it works
//!
//! `decode` turns a kernel and its callees into a `program` of simple operations. `run` schedules
//! the launch's blocks and warps, and `interpret` executes each operation for all the active lanes
//! of a warp at once. Everything runs on the calling thread in a fixed order, so every run of a
//! launch gives the same result.

#![forbid(unsafe_code)]

mod bounds;
mod code;
mod count;
mod decode;
mod device;
mod error;
mod fault;
mod float;
mod interpret;
mod lanes;
mod launch;
mod limits;
mod matrix;
mod memory;
mod module;
mod program;
mod race;
mod run;
mod state;
mod texture;
mod undefined;

/// What the project's other crates call. It is not part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::count::{Counts, LineCounts, Traffic};
    pub use crate::device::Device;
    pub use crate::error::{Error, FaultKind, Report, SourceLine};
    pub use crate::launch::{Access, Launch, Pointer, Settings};
    pub use crate::limits::{ArrayLimits, LIMITS, Limits, accepts};
    pub use crate::module::{Kernel, Module};
    pub use crate::program::KernelAttributes;
    pub use crate::texture::{AddressMode, Array, Channel, Sampling, Shape, Texture};
}
