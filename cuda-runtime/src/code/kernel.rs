//! One kernel of an embedded module.

use std::fmt;

use super::image::Image;
use super::key::TableKey;
use super::module::Module;
use super::signature::{KernelCode, Signature};

/// A compiled kernel, to ask about its code and its resources. `cuda_kernel!` defines one as
/// `name::KERNEL` beside each launcher `name`.
///
/// # Examples
///
/// ```
/// cuda_runtime::cuda_kernel! {
///     __global__ void halve(float *x) { x[threadIdx.x] /= 2; }
/// }
///
/// assert_eq!(halve::KERNEL.name(), "halve");
/// assert!(halve::KERNEL.ptx().contains("st.global.f32"));
/// ```
pub struct Kernel {
    pub(crate) module: &'static Module,
    pub(crate) signature: Signature,
    pub(crate) key: TableKey,
}

/// Describes a kernel.
pub const fn kernel(module: &'static Module, signature: Signature) -> Kernel {
    Kernel { module, signature, key: TableKey::new() }
}

impl Kernel {
    /// The launcher's name. An instance of a generic has its arguments too, as in `gemm<float, 16>`.
    pub fn name(&self) -> &'static str {
        self.signature.name
    }

    /// The PTX of the whole `cuda_kernel!` call that defines this kernel, for the first
    /// architecture in `#![arch(...)]` that has the kernel.
    pub fn ptx(&self) -> &'static str {
        let of_arch = |code: &KernelCode| {
            self.module
                .images
                .iter()
                .filter(|image| image.arch == code.arch)
                .find_map(Image::as_ptx)
        };
        self.signature.facts.code.iter().find_map(of_arch).unwrap_or_default()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.name())
    }
}
