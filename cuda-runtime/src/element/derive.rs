//! The derive macro, with the documentation that `cuda-macros` cannot test.

/// Implements [`Element`](trait@crate::Element) for a struct of your own, with no `unsafe`.
///
/// The struct must be `Copy`, and `#[repr(C)]` or `#[repr(transparent)]`. It may also be `packed`
/// or have an `align`. Each field must be an `Element` or, with the feature `bytemuck`, a
/// `bytemuck::Pod` such as `glam::Vec3`. That rules out references, raw pointers, `char`, tuples
/// and Rust enums.
///
/// At any depth, the struct's padding reaches the device as zeros, and a `bool` in which a kernel
/// has stored any other byte than 0 comes back as `true`.
///
/// A download can put any value into any field, also a private one. So do not derive `Element` for
/// a struct whose `unsafe` code relies on the values of its fields.
///
/// # Examples
///
/// ```
/// #![forbid(unsafe_code)]
/// use cuda_runtime::Element;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Element)]
/// #[repr(C)]
/// struct Particle {
///     position: [f32; 3],
///     alive: bool,
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let particles = [Particle { position: [0.0, 1.0, 2.0], alive: true }];
/// assert_eq!(device.upload(&particles)?.to_vec()?, particles);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
///
/// ## Generic structs
///
/// A generic struct is an `Element` for those arguments that make its fields `Element`s. For a
/// parameter to take `Pod` types instead, declare it as `T: Pod`.
///
/// ```
/// use std::marker::PhantomData;
///
/// #[derive(Clone, Copy, cuda_runtime::Element)]
/// #[repr(C)]
/// struct Samples<T, Unit, const N: usize>([T; N], PhantomData<Unit>);
///
/// #[derive(Clone, Copy)]
/// enum Volts {}
///
/// # let device = cuda_runtime::Device::auto()?;
/// let samples = device.zeros::<Samples<f32, Volts, 2>>(1)?;
/// assert_eq!(samples.to_vec()?[0].0, [0.0, 0.0]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
///
/// ## Another name for this crate
///
/// If `Cargo.toml` renames `cuda-runtime`, or you use it through another crate, give its path:
///
/// ```
/// # use cuda_runtime as gpu;
/// #[derive(Clone, Copy, gpu::Element)]
/// #[element(crate = gpu)]
/// #[repr(transparent)]
/// struct Mass(f32);
///
/// # let device = gpu::Device::auto()?;
/// assert_eq!(device.upload(&[Mass(2.0)])?.to_vec()?[0].0, 2.0);
/// # Ok::<(), gpu::Error>(())
/// ```
pub use cuda_macros::Element;

/// The supertraits of `Element`, as a bound on the impl that stands beside the derive's errors.
/// Nothing implements it.
pub trait Assumed<Error>: Copy + Send + Sync + 'static {}
