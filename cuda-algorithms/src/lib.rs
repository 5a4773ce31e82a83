//! Sorting, sums, prefix sums and random numbers on the GPU, with no CUDA to write.
//!
//! The trait [`Algorithms`] adds them to the streams and devices of [`cuda_runtime`]. They take
//! buffers, pinned memory and views of any [`Number`], of any length and alignment, and run on the
//! simulator too. The crate comes with its kernels compiled, so it needs no CUDA toolkit.
//!
//! ```
//! use cuda_algorithms::Algorithms;
//! use cuda_runtime::Device;
//!
//! let device = Device::auto()?;
//! let mut samples = device.zeros::<f32>(1001)?;
//! device.fill_normal(&mut samples, 42)?;
//! device.sort(&mut samples)?;
//! let median = samples.slice(500..501).to_vec()?[0];
//! assert!(median.abs() < 0.2);
//! # Ok::<(), cuda_runtime::Error>(())
//! ```

#![warn(clippy::missing_errors_doc, clippy::missing_panics_doc)]

// docs/architecture.md lists these modules as layers. Each uses only those below it.
mod algorithms;
mod argument;
mod number;
mod random;
mod sort;
mod sums;

pub use algorithms::Algorithms;
pub use number::{Float, Number};
