//! Sizes along one to three axes.

use crate::element::vector::Dim3;

/// The size of a grid, a block, a cluster or an image: an `i32`, a `u32`, a `u64` or a `usize`, a pair
/// or a triple of them, an array of one to three, or a [`Dim3`]. Other crates cannot implement this trait.
///
/// An axis that is left out has size 1. A size that is negative or over the device's limit makes
/// the call return an error, and is never truncated.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Out, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void block_size(dim3 *out) {
///         if (threadIdx.x + threadIdx.y + threadIdx.z == 0) *out = blockDim;
///     }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut out = [Default::default()];
/// block_size(device.launch(1, (8u32, 4usize)), Out(&mut out))?;
/// assert_eq!(out[0], [8, 4, 1].into());
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no size for a launch or an image",
    note = "use an `i32`, a `u32`, a `u64` or a `usize`, a pair or a triple of them, an array of one to three, or a `Dim3`"
)]
pub trait Dims: sealed::Axes {}

mod sealed {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is no size for an axis of a launch or an image",
        note = "convert it to an `i32`, a `u32`, a `u64` or a `usize`"
    )]
    pub trait Axis {
        fn size(self) -> i128;
    }

    pub trait Axes {
        fn axes(self) -> [i128; 3];
        /// How many axes are written out.
        fn axis_count(&self) -> usize;
    }
}
use sealed::{Axes, Axis};

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Axis for $integer {
            #[inline]
            fn size(self) -> i128 {
                self as i128
            }
        }

        impl Axes for $integer {
            #[inline]
            fn axes(self) -> [i128; 3] {
                [self.size(), 1, 1]
            }

            fn axis_count(&self) -> usize {
                1
            }
        }

        impl Dims for $integer {}
    )*};
}
integers!(i32, u32, u64, usize);

impl<X: Axis, Y: Axis> Axes for (X, Y) {
    fn axes(self) -> [i128; 3] {
        [self.0.size(), self.1.size(), 1]
    }

    fn axis_count(&self) -> usize {
        2
    }
}

impl<X: Axis, Y: Axis> Dims for (X, Y) {}

impl<X: Axis, Y: Axis, Z: Axis> Axes for (X, Y, Z) {
    fn axes(self) -> [i128; 3] {
        [self.0.size(), self.1.size(), self.2.size()]
    }

    fn axis_count(&self) -> usize {
        3
    }
}

impl<X: Axis, Y: Axis, Z: Axis> Dims for (X, Y, Z) {}

macro_rules! arrays {
    ($($len:literal),*) => {$(
        impl<A: Axis> Axes for [A; $len] {
            #[inline]
            fn axes(self) -> [i128; 3] {
                let mut axes = [1; 3];
                axes[..$len].copy_from_slice(&self.map(A::size));
                axes
            }

            fn axis_count(&self) -> usize {
                $len
            }
        }

        impl<A: Axis> Dims for [A; $len] {}
    )*};
}
arrays!(1, 2, 3);

impl Axes for Dim3 {
    #[inline]
    fn axes(self) -> [i128; 3] {
        (self.x, self.y, self.z).axes()
    }

    fn axis_count(&self) -> usize {
        3
    }
}

impl Dims for Dim3 {}
