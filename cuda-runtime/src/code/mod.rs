//! What `cuda_kernel!` embeds in a program: code images, modules, and the signatures of kernels.
//!
//! All of it is `static` data that knows no device. `kernel` loads it on one.

mod checks;
mod image;
mod kernel;
mod key;
mod module;
mod signature;

pub use checks::CheckTable;
pub use image::Image;
pub(crate) use image::{Code, candidates};
pub use kernel::{Kernel, kernel};
pub(crate) use key::TableKey;
pub use module::Module;
pub(crate) use module::Symbols;
pub use signature::{Condition, Expr, Facts, KernelCode, Member, Op, Param, Signature, Tiling};
