//! The macro that users call. It tells the procedural macro what that macro cannot see from the
//! host: this crate's name, the target and the profile.

#[doc(hidden)]
pub use cuda_macros::expand as __expand;

/// Compiles CUDA C++ at build time, and defines a typed launch function for each of its kernels.
///
/// ```
/// use cuda_runtime::{Device, In, Out, cuda_kernel};
///
/// cuda_kernel! {
///     #![define(FACTOR = 2)]
///
///     __global__ void scale(float *out, const float *x) {
///         out[threadIdx.x] = FACTOR * x[threadIdx.x];
///     }
/// }
///
/// fn doubled(device: &Device, x: &[f32; 4]) -> cuda_runtime::Result<[f32; 4]> {
///     let mut out = [0.0; 4];
///     // SAFETY: 4 threads, and each buffer holds 4 elements.
///     unsafe { scale(device.launch(1, 4), Out(&mut out), In(x)) }?;
///     Ok(out)
/// }
/// ```
///
/// The source is bare tokens, one string literal, or a file. Options go in front of it:
///
/// | Option | Meaning |
/// |---|---|
/// | `#![file("kernels/gemm.cu")]` | Source from a file, relative to `Cargo.toml`. Inline source is appended. |
/// | `#![include("kernels/include")]` | An include folder. |
/// | `#![define(TILE = 16, FAST)]` | Preprocessor definitions. |
/// | `#![flags("--use_fast_math")]` | Further compiler flags. |
/// | `#![compiler(nvcc)]`, `#![compiler(nvrtc)]` | Forces a compiler. |
/// | `#![arch(sm_80..)]`, `#![arch(sm_75, sm_90a)]` | Architectures. The default is `sm_75..`. |
/// | `#![instantiate(scale_f32 = scale<float, 4>)]` | Names an instance of a template kernel. |
/// | `#![allow(warnings)]` | Silences this source's warnings. |
/// | `#![requires(saxpy: x.len() >= n)]` | Conditions that are checked before each launch. |
/// | `#![unsafe(trust(saxpy))]` | Makes the launcher a safe function. |
///
/// Each kernel `name` gives a function `name` and a [`Kernel`](crate::Kernel), `name::KERNEL`. Each
/// `__device__` or `__constant__` variable gives a [`Global`](crate::Global), `name::GLOBAL`. The
/// structs and enums that those use become types, and a namespace becomes a module.
#[macro_export]
macro_rules! cuda_kernel {
    ($($tokens:tt)*) => {
        #[cfg(debug_assertions)]
        $crate::__for_target! { debug $($tokens)* }
        #[cfg(not(debug_assertions))]
        $crate::__for_target! { release $($tokens)* }
    };
}

#[cfg(windows)]
#[doc(hidden)]
#[macro_export]
macro_rules! __for_target {
    ($($tokens:tt)*) => { $crate::__expand! { $crate windows $($tokens)* } };
}

#[cfg(all(not(windows), target_arch = "aarch64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __for_target {
    ($($tokens:tt)*) => { $crate::__expand! { $crate aarch64 $($tokens)* } };
}

#[cfg(not(any(windows, target_arch = "aarch64")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __for_target {
    ($($tokens:tt)*) => { $crate::__expand! { $crate other $($tokens)* } };
}
