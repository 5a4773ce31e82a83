//! Runs the PTX of `cuda_kernel!` on the CPU, with memory and race checks.
//!
//! Programs reach it through `cuda_runtime::Device::simulator`. The interface here resembles a
//! driver's: allocate, load, launch.
//!
//! ```
//! use cuda_sim::{Device, Launch, Settings};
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
//!     settings: Settings::default(),
//! };
//! device.launch(&module.kernel("answer")?, &launch, &mut std::io::stdout())?;
//! let mut byte = [0];
//! device.read(out, &mut byte)?;
//! assert_eq!(byte, [42]);
//! # Ok::<(), cuda_sim::Error>(())
//! ```
//!
//! Inside, `decode` turns a kernel and its callees into a `program` of simple operations, and `run`
//! executes those a warp at a time on one host thread, so that every run is the same. `race` keeps
//! the order between accesses, and `float` does the arithmetic that the host's own cannot.

#![forbid(unsafe_code)]

mod decode;
mod device;
mod error;
mod float;
mod lanes;
mod launch;
mod limits;
mod memory;
mod module;
mod program;
mod race;
mod run;

pub use device::Device;
pub use error::{Error, FaultKind, Report, SourceLine};
pub use launch::{Access, Launch, Pointer, Settings};
pub use limits::{LIMITS, Limits, accepts};
pub use module::{Facts, Kernel, Module};
