//! What a kernel's pointer parameters take.
//!
//! In each trait `T` is the element type, or `c_void`, for which any element type will do.

use std::ffi::c_void;

use super::arg::{Arg, Source};
use super::generic::Holds;
use super::operand::{HoldsOperand, Operand, input_operand};
use crate::element::{DevicePtr, Element};
use crate::memory::{Buffer, Pinned, View, ViewMut};
use crate::staging::HostSlice;
pub(crate) use sealed::{HasLength, IntoArg, Readable, Writable};

/// A kernel argument: a host slice that is copied to the device before the kernel runs.
///
/// A launch with a host slice blocks until the kernel is done. To keep data on the device between
/// launches, use a [`Buffer`].
///
/// # Examples
///
/// ```
/// use cuda_runtime::{In, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void sum(int *total, const int *x) { atomicAdd(total, x[threadIdx.x]); }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut total = device.zeros(1)?;
/// sum(device.launch(1, 3), &mut total, In(&[1, 2, 3]))?;
/// assert_eq!(total.to_vec()?, [6]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct In<'a, T>(pub &'a [T]);

/// A kernel argument: a host slice that receives the kernel's output.
///
/// The kernel sees zeros in place of the slice's contents. The launch blocks until the kernel is
/// done and the whole slice is copied back.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Out, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void set_first(int *out) { out[0] = 1; }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut out = [9, 9];
/// set_first(device.launch(1, 1), Out(&mut out))?;
/// assert_eq!(out, [1, 0]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Out<'a, T>(pub &'a mut [T]);

/// A kernel argument: a host slice that is copied to the device, and back after the kernel has run.
/// The launch blocks until then.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{InOut, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void increment(int *x) { x[threadIdx.x] += 1; }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut x = [1, 2];
/// increment(device.launch(1, 2), InOut(&mut x))?;
/// assert_eq!(x, [2, 3]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct InOut<'a, T>(pub &'a mut [T]);

/// A kernel argument: a null pointer. Its `len()` in a `requires` condition is 0.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Null, Out, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void value_or(int *out, const int *value, int fallback) {
///         *out = value ? *value : fallback;
///     }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut out = [0];
/// value_or(device.launch(1, 1), Out(&mut out), Null, 7)?;
/// assert_eq!(out, [7]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Null;

/// The orphan rule lets another crate implement one of these public traits for a type of this
/// crate, if `T` is that crate's own. So each public trait has a private supertrait of its own,
/// which takes `T` too.
mod sealed {
    pub trait IntoArg<T>: super::Holds {
        fn into_arg<'a>(self) -> super::Arg<'a>
        where
            Self: 'a;
    }

    #[diagnostic::on_unimplemented(message = "only cuda-runtime can make a type an `Input`")]
    pub trait Readable<T> {}

    #[diagnostic::on_unimplemented(message = "only cuda-runtime can make a type an `Output`")]
    pub trait Writable<T> {}

    #[diagnostic::on_unimplemented(message = "only cuda-runtime can give an argument a length")]
    pub trait HasLength<T> {}
}

/// Whatever any pointer parameter takes.
pub trait Argument<T>: IntoArg<T> {}

/// What `const T*` takes.
pub trait RawInput<T>: Argument<T> + Readable<T> {}

/// What a `T*` that the kernel writes takes.
pub trait RawOutput<T>: Argument<T> + Writable<T> {}

/// An argument with a length: all but [`DevicePtr`].
pub trait Tracked<T>: Argument<T> + HasLength<T> {}

/// An argument for a `const T*` parameter: [`In`], a shared or mutable borrow of a [`Buffer`] or a
/// [`Pinned`], a view, [`Null`], or an `Option` of one of those, where `None` is a null pointer.
///
/// Use this trait to write a generic wrapper of a launcher. `T` is `c_void` for `const void*`,
/// which takes any element type. Other crates cannot implement this trait.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{In, Input, Out, Output, Result, Stream, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void negate(int *to, const int *from) {
///         int i = blockIdx.x * blockDim.x + threadIdx.x;
///         to[i] = -from[i];
///     }
/// }
///
/// fn negate_pair(stream: &Stream, to: impl Output<i32>, from: impl Input<i32>) -> Result<()> {
///     negate(stream.launch(1, 2), to, from)
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let (mut buffer, mut host) = (device.zeros(2)?, [0; 2]);
/// negate_pair(&device, &mut buffer, In(&[1, 2]))?;
/// negate_pair(&device, Out(&mut host), &buffer)?;
/// assert_eq!((buffer.to_vec()?, host), (vec![-1, -2], [1, 2]));
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
pub trait Input<T>: RawInput<T> + Tracked<T> + Operand<T> {}

/// An argument for a `T*` parameter that the kernel writes: [`Out`], [`InOut`], a `&mut`
/// [`Buffer`] or [`Pinned`], a [`ViewMut`], [`Null`], or an `Option` of one of those, where `None` is
/// a null pointer.
///
/// Use this trait to write a generic wrapper of a launcher, as the example on [`Input`] does. `T`
/// is `c_void` for `void*`, which takes any element type. Other crates cannot implement this trait.
pub trait Output<T>: RawOutput<T> + Tracked<T> {}

/// Erases a pointer argument's type.
#[inline]
pub fn pointer<'a, T, A: Argument<T> + 'a>(argument: A) -> Arg<'a> {
    argument.into_arg()
}

/// Makes a type with elements `E` an argument for `E*` and for `void*`, with the given traits.
/// `input`, `output` and `either` stand for all those of an argument that has a length.
macro_rules! argument {
    (@operand $type:ty) => {
        impl<E: Element> $crate::launch::HoldsOperand for $type {
            type __Operands = dyn $crate::launch::Suggests<E, Unit = ()>;
        }
        $crate::launch::input_operand!([E: Element] E, $type);
        $crate::launch::input_operand!([E: Element] std::ffi::c_void, $type);
    };
    ($type:ty: input; $($rest:tt)+) => {
        argument!($type: HasLength, Tracked, Readable, RawInput, Input; $($rest)+);
        argument!(@operand $type);
    };
    ($type:ty: output; $($rest:tt)+) => {
        argument!($type: HasLength, Tracked, Writable, RawOutput, Output; $($rest)+);
    };
    ($type:ty: either; $($rest:tt)+) => {
        argument!($type: HasLength, Tracked, Readable, RawInput, Input, Writable, RawOutput, Output; $($rest)+);
        argument!(@operand $type);
    };
    ($type:ty: $($marker:ident),+; |$this:ident| $arg:expr) => {
        impl<E: Element> $crate::launch::Holds for $type {
            type __Elements = dyn $crate::launch::Suggests<E, Unit = ()>;
        }
        argument!(@for E, $type: $($marker),+; |$this| $arg);
        argument!(@for std::ffi::c_void, $type: $($marker),+; |$this| $arg);
    };
    (@for $target:ty, $type:ty: $($marker:ident),+; |$this:ident| $arg:expr) => {
        impl<E: Element> IntoArg<$target> for $type {
            #[inline]
            fn into_arg<'a>(self) -> Arg<'a>
            where
                Self: 'a,
            {
                let $this = self;
                $arg
            }
        }
        impl<E: Element> Argument<$target> for $type {}
        $(impl<E: Element> $marker<$target> for $type {})+
    };
}

#[cfg(feature = "cudarc-0_19")]
pub(crate) use argument;

argument!(In<'_, E>: input; |slice| Arg::new(Source::Host(HostSlice::input(slice.0)), 0));
argument!(Out<'_, E>: output; |slice| Arg::new(Source::Host(HostSlice::output(slice.0, false)), 0));
argument!(InOut<'_, E>: output; |slice| Arg::new(Source::Host(HostSlice::output(slice.0, true)), 0));
argument!(&Buffer<E>: input; |buffer| buffer.region().into_arg(false));
argument!(&Pinned<E>: input; |pinned| pinned.region().into_arg(false));
argument!(View<'_, E>: input; |view| view.region().into_arg(false));
argument!(&View<'_, E>: input; |view| view.region().into_arg(false));
argument!(&ViewMut<'_, E>: input; |view| view.region().into_arg(false));
argument!(&mut Buffer<E>: either; |buffer| Buffer::region(buffer).into_arg(true));
argument!(&mut Pinned<E>: either; |pinned| Pinned::slice_mut(pinned, ..).region().into_arg(true));
argument!(ViewMut<'_, E>: either; |view| view.region().into_arg(true));
argument!(&mut ViewMut<'_, E>: either; |view| view.region().into_arg(true));
argument!(DevicePtr<E>: Readable, RawInput, Writable, RawOutput; |pointer| Arg::new(Source::Raw, pointer.address()));

impl Holds for DevicePtr<c_void> {
    type __Elements = ();
}
impl IntoArg<c_void> for DevicePtr<c_void> {
    fn into_arg<'a>(self) -> Arg<'a> {
        Arg::new(Source::Raw, self.address())
    }
}
impl Argument<c_void> for DevicePtr<c_void> {}
impl Readable<c_void> for DevicePtr<c_void> {}
impl RawInput<c_void> for DevicePtr<c_void> {}
impl Writable<c_void> for DevicePtr<c_void> {}
impl RawOutput<c_void> for DevicePtr<c_void> {}

impl Holds for Null {
    type __Elements = ();
}

impl<A: Holds> Holds for Option<A> {
    type __Elements = A::__Elements;
}

impl HoldsOperand for Null {
    type __Operands = ();
}

impl<A: HoldsOperand> HoldsOperand for Option<A> {
    type __Operands = A::__Operands;
}

input_operand!([T] T, Null);
input_operand!([T, A: Input<T>] T, Option<A>);

impl<T> IntoArg<T> for Null {
    fn into_arg<'a>(self) -> Arg<'a> {
        Arg::new(Source::Null, 0)
    }
}

impl<T, A: IntoArg<T>> IntoArg<T> for Option<A> {
    fn into_arg<'a>(self) -> Arg<'a>
    where
        Self: 'a,
    {
        self.map_or_else(|| pointer::<T, _>(Null), A::into_arg)
    }
}

macro_rules! optional {
    ($($marker:ident),*) => {$(
        impl<T> $marker<T> for Null {}
        impl<T, A: $marker<T>> $marker<T> for Option<A> {}
    )*};
}
optional!(Argument, Readable, RawInput, Writable, RawOutput, HasLength, Tracked, Input, Output);
