//! Sizes along one to three axes.

/// The size of a grid, a block or a cluster: an `i32`, a `u32` or a `usize`, or a pair or a triple
/// of them. A size that does not fit makes the launch an error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no size for a launch",
    note = "use an `i32`, a `u32` or a `usize`, or a pair or a triple of them"
)]
pub trait Dims: sealed::Axes {}

/// The sizes that a launch was given. They are converted where the compiler still knows their
/// types, so that unsigned ones need no check.
#[derive(Clone, Copy, Debug)]
pub(super) enum Sizes {
    Valid([u64; 3]),
    Negative { axis: usize, size: i64 },
}

impl Sizes {
    #[inline]
    pub fn new(dims: impl Dims) -> Self {
        let sizes = dims.axes();
        match (0..3).find(|&axis| sizes[axis] < 0) {
            None => Self::Valid(sizes.map(|size| size as u64)),
            Some(axis) => Self::Negative { axis, size: sizes[axis] as i64 },
        }
    }
}

mod sealed {
    pub trait Axis {
        fn size(self) -> i128;
    }

    pub trait Axes {
        fn axes(self) -> [i128; 3];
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
        }

        impl Dims for $integer {}
    )*};
}
integers!(i32, u32, usize);

impl<X: Axis, Y: Axis> Axes for (X, Y) {
    fn axes(self) -> [i128; 3] {
        [self.0.size(), self.1.size(), 1]
    }
}

impl<X: Axis, Y: Axis> Dims for (X, Y) {}

impl<X: Axis, Y: Axis, Z: Axis> Axes for (X, Y, Z) {
    fn axes(self) -> [i128; 3] {
        [self.0.size(), self.1.size(), self.2.size()]
    }
}

impl<X: Axis, Y: Axis, Z: Axis> Dims for (X, Y, Z) {}
