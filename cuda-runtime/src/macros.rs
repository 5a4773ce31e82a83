//! The macro that users call. It tells the procedural macro what that macro cannot see from the
//! host: this crate's name, the target and the profile.

#[doc(hidden)]
pub use cuda_macros::expand as __expand;

/// Compiles CUDA C++ at build time, and defines a typed Rust function, a *launcher*, for each
/// kernel.
///
/// The source is written directly in the macro, in one string literal, or in a file. Options go in
/// front of the source:
///
/// | Option | Meaning |
/// |---|---|
/// | `#![file("kernels/gemm.cu")]` | Source from a file, relative to `Cargo.toml`. Inline source is appended. |
/// | `#![include("kernels/include")]` | A folder to search for headers. |
/// | `#![define(TILE = 16, FAST)]` | Preprocessor definitions. |
/// | `#![flags("--use_fast_math")]` | Further compiler flags. |
/// | `#![compiler(nvcc)]`, `#![compiler(nvrtc)]` | Forces a compiler. |
/// | `#![arch(sm_80..)]`, `#![arch(sm_75, sm_90a)]` | The GPU architectures to compile for. The default is `sm_75..`. |
/// | `#![instantiate(scale_f32 = scale<float, 4>)]` | Names an instance of a template kernel. |
/// | `#![types(Real: float, double, half)]` | A set of types for `generic`, which becomes a trait. |
/// | `#![generic(gemm<T: Real, TILE: [8, 16]>)]` | Gives a template one generic launcher for all these instances. |
/// | `#![map(lerp)]` | Makes a launcher that calls this `__device__` function for each element. |
/// | `#![reduce(total = add, dot = add(multiply))]` | The same for a reduction with this operator. |
/// | `#![scan(running = add)]` | The same for an inclusive scan. |
/// | `#![filter(positives = is_positive)]` | The same for copying the elements that pass this test. |
/// | `#![export(BLOCK, Grid)]` | Gives Rust a constant, or a type that no kernel uses. |
/// | `#![use(Particle = physics::Particle)]` | Takes this Rust type for a CUDA type. It must be an [`Element`](trait@crate::Element). |
/// | `#![derive(Grid: Eq, Hash)]` | More derives on a generated type. |
/// | `#![allow(warnings)]` | Silences this source's warnings. |
/// | `#![checked]`, `#![checked(saxpy, blas::dot)]` | Puts bounds checks into all kernels, or those listed, and makes their launchers safe. |
/// | `#![requires(saxpy: x.len() >= n)]` | Conditions that are checked before each launch. |
/// | `#![unsafe(trust(saxpy))]` | Makes the launcher a safe function on your word, with no checks in the kernel. |
///
/// A string in `file`, `include` or `flags` may be written with `concat!` and `env!`. So
/// `#![file(concat!(env!("OUT_DIR"), "/k.cu"))]` takes a source that a build script has written.
/// `#![flags("-isystem", "third_party")]` names a folder of headers whose warnings are not shown.
///
/// Each kernel `name` gives a function `name` and a [`Kernel`](crate::Kernel), `name::KERNEL`. Each
/// `__device__` or `__constant__` variable gives a [`Global`](crate::Global), `name::GLOBAL`. The
/// structs and enums that kernels and variables use become Rust types, and a namespace becomes a
/// module. A generic has `name::kernel::<T>()` in place of `KERNEL`. If it has lists of values, that
/// function and the launcher take a `name::Variant`, which must be one of `name::VARIANTS`.
///
/// A launcher takes a [`Launch`](crate::Launch) and then the kernel's arguments: an
/// [`Input`](crate::Input) for each pointer that the kernel only reads, and an
/// [`Output`](crate::Output) for each that it writes. [`Launch`](crate::Launch) lists the errors
/// that a launcher returns.
///
/// A launcher from `map`, `reduce`, `scan` or `filter` takes a [`Stream`](crate::Stream), then its
/// result or a reduction's initial value, and then the function's arguments. For a parameter `T` or
/// `const T &` that is an `Input`, one `T` for all elements, or [`Indices`](crate::Indices). For a
/// `T &` it is an `Output`, and for a `const T *` an `Input` of any length. A reduction waits for its
/// value, and a filter for its count. Their `name::to` takes a buffer for that, and only enqueues.
///
/// # Safety
///
/// The launcher of a `checked` kernel is a safe function, and the functions of `map`, `reduce`, `scan`
/// and `filter` are always checked. An access out of bounds, a write to a read-only argument or a
/// failed `assert` gives [`Error::CheckFailed`](crate::Error::CheckFailed),
/// and the device goes on working. Code that cannot be checked is a compile error.
///
/// Any other launcher is an `unsafe fn`. Its caller promises that, with this grid, block and
/// arguments, the kernel stays within its memory, has no data race, writes to no read-only argument,
/// and uses raw addresses and texture handles only for live memory that no other work conflicts with.
///
/// With `trust`, the kernel's author promises that once, for every launch that meets the `requires`
/// conditions, whatever the buffers and variables contain.
///
/// # Examples
///
/// A checked kernel:
///
/// ```
/// use cuda_runtime::{Device, Error, InOut, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void negate(int *x) { x[threadIdx.x] *= -1; }
/// }
///
/// let device = Device::auto()?;
/// let mut x = [1, 2, 3];
/// negate(device.launch(1, 3), InOut(&mut x))?;
/// assert_eq!(x, [-1, -2, -3]);
///
/// let one_too_many = negate(device.launch(1, 4), InOut(&mut x));
/// assert!(matches!(one_too_many, Err(Error::CheckFailed { .. })));
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
///
/// A map and a reduction:
///
/// ```
/// use cuda_runtime::{Device, In, cuda_kernel};
///
/// cuda_kernel! {
///     #![map(multiply)]
///     #![reduce(dot = add(multiply))]
///     __device__ int multiply(int a, int b) { return a * b; }
///     __device__ int add(int a, int b) { return a + b; }
/// }
///
/// let device = Device::auto()?;
/// let mut tens = device.zeros(3)?;
/// multiply(&device, &mut tens, In(&[1, 2, 3]), 10)?;
/// assert_eq!(dot(&device, 0, &tens, In(&[1, 0, 1]))?, 40);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
///
/// A template as a generic, with an exported constant:
///
/// ```
/// use cuda_runtime::{Device, InOut, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     #![export(BLOCK)]
///     #![types(Number: int, float)]
///     #![generic(add<T: Number, STEP: [1, 10]>)]
///     constexpr int BLOCK = 2;
///     template <typename T, int STEP> __global__ void add(T *x) { x[threadIdx.x] += STEP; }
/// }
///
/// let mut x = [0.5f32, 1.5];
/// add(Device::auto()?.launch(1, BLOCK), add::Variant { STEP: 10 }, InOut(&mut x))?;
/// assert_eq!(x, [10.5, 11.5]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
///
/// A trusted kernel, with a condition:
///
/// ```
/// use cuda_runtime::{Device, Error, InOut, cuda_kernel};
///
/// cuda_kernel! {
///     #![define(FACTOR = 2)]
///     #![requires(scale: x.len() >= n)]
///     #![unsafe(trust(scale))]
///
///     __global__ void scale(float *x, int n) {
///         int i = blockIdx.x * blockDim.x + threadIdx.x;
///         if (i < n) x[i] *= FACTOR;
///     }
/// }
///
/// let device = Device::auto()?;
/// let mut x = [1.0, 2.0, 3.0];
/// scale(device.threads(3), InOut(&mut x), 3)?;
/// assert_eq!(x, [2.0, 4.0, 6.0]);
///
/// let too_long = scale(device.threads(4), InOut(&mut x), 4);
/// assert!(matches!(too_long, Err(Error::ConditionFailed { .. })));
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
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
