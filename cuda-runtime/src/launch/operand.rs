//! What the launchers of `map`, `reduce`, `scan` and `filter` take for a function's parameter.

use super::arg::Arg;
use super::generic::Suggests;
use crate::element::Element;
use crate::error::Result;
pub(crate) use sealed::{HoldsOperand, IntoOperand};

/// An argument of a launcher from `map`, `reduce`, `scan` or `filter`: each element's position, from 0.
///
/// The parameter may be an integer, a `float` or a `double`. If its type cannot hold the last position
/// exactly, the launcher returns [`Error::InvalidLaunch`](crate::Error::InvalidLaunch).
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Indices, cuda_kernel};
///
/// cuda_kernel! {
///     #![map(ramp)]
///     __device__ float ramp(int i, float step) { return i * step; }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut x = device.zeros(3)?;
/// ramp(&device, &mut x, Indices, 0.5)?;
/// assert_eq!(x.to_vec()?, [0.0, 0.5, 1.0]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Indices;

/// The argument for one parameter of a function, with its type erased.
pub struct OperandArg<'a>(pub(crate) Supply<'a>);

/// Where the values of a parameter come from.
pub(crate) enum Supply<'a> {
    /// For a parameter that is read, or with `is_written` for a `T &`.
    Elements { pointer: Arg<'a>, is_written: bool },
    /// A whole buffer.
    Lookup(Arg<'a>),
    /// One value for all elements.
    Fill(Arg<'a>),
    /// The type `name` holds each position up to `last`.
    Indices { last: u64, name: &'static str },
}

/// See `pointer.rs` for why the public trait has private supertraits.
mod sealed {
    /// As `Holds`, which a `DevicePtr` has as a pointer, and would need again as a value.
    pub trait HoldsOperand {
        type __Operands: ?Sized
        where
            Self: Sized;
    }

    pub trait IntoOperand<T>: HoldsOperand {
        /// A value is moved into `place`, so that the result can point to it.
        fn __into_operand<'a>(self, place: &'a mut Option<T>) -> super::OperandArg<'a>
        where
            Self: Sized + 'a;
    }

    /// A number that counts exactly up to `LAST`.
    pub trait Position {
        const LAST: u64;
    }
}

/// What a parameter `T` or `const T &` takes: an [`Input`](super::Input), a `T` or [`Indices`].
pub trait Operand<T>: IntoOperand<T> {}

/// `dyn Suggests<E>` if the operand `A` has elements `E`.
pub type OperandElements<A> = <A as HoldsOperand>::__Operands;

impl<T: Element> HoldsOperand for T {
    type __Operands = dyn Suggests<T, Unit = ()>;
}

impl<T: Element> IntoOperand<T> for T {
    #[inline]
    fn __into_operand<'a>(self, place: &'a mut Option<T>) -> OperandArg<'a>
    where
        Self: 'a,
    {
        OperandArg(Supply::Fill(Arg::value(place.insert(self))))
    }
}

impl<T: Element> Operand<T> for T {}

macro_rules! positions {
    ($($number:ty $(= $last:expr)?),*) => {$(
        impl sealed::Position for $number {
            const LAST: u64 = [$($last,)? <$number>::MAX as u64][0];
        }
    )*};
}
positions!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
positions!(f32 = 1 << f32::MANTISSA_DIGITS, f64 = 1 << f64::MANTISSA_DIGITS);

impl HoldsOperand for Indices {
    type __Operands = ();
}

impl<T: sealed::Position> IntoOperand<T> for Indices {
    #[inline]
    fn __into_operand<'a>(self, _: &'a mut Option<T>) -> OperandArg<'a>
    where
        Self: 'a,
    {
        OperandArg(Supply::Indices { last: T::LAST, name: std::any::type_name::<T>() })
    }
}

impl<T: sealed::Position> Operand<T> for Indices {}

/// Makes a type that is an `Input<$target>` an operand too.
macro_rules! input_operand {
    ([$($parameters:tt)*] $target:ty, $type:ty) => {
        impl<$($parameters)*> $crate::launch::IntoOperand<$target> for $type {
            #[inline]
            fn __into_operand<'a>(self, _: &'a mut Option<$target>) -> $crate::launch::OperandArg<'a>
            where
                Self: 'a,
            {
                $crate::launch::OperandArg::read($crate::launch::pointer::<$target, _>(self))
            }
        }
        impl<$($parameters)*> $crate::launch::Operand<$target> for $type {}
    };
}
pub(crate) use input_operand;

impl<'a> OperandArg<'a> {
    /// For a parameter `T` or `const T &`.
    #[inline]
    pub fn new<T>(operand: impl Operand<T> + 'a, place: &'a mut Option<T>) -> Self {
        operand.__into_operand(place)
    }

    #[inline]
    pub(crate) fn read(pointer: Arg<'a>) -> Self {
        Self(Supply::Elements { pointer, is_written: false })
    }

    /// For a parameter `T &`.
    #[inline]
    pub fn written(pointer: Arg<'a>) -> Self {
        Self(Supply::Elements { pointer, is_written: true })
    }

    /// For a parameter `const T *`.
    #[inline]
    pub fn lookup(pointer: Arg<'a>) -> Self {
        Self(Supply::Lookup(pointer))
    }

    /// For a parameter that is a texture or a surface, which is the same for all elements.
    #[inline]
    pub fn handle(handle: Arg<'a>) -> Self {
        Self(Supply::Fill(handle))
    }

    /// Passes the pointer to the elements, if there is one, through `check`.
    ///
    /// # Errors
    ///
    /// Those of `check`.
    pub fn check_pointer(self, check: impl FnOnce(Arg<'a>) -> Result<Arg<'a>>) -> Result<Self> {
        Ok(Self(match self.0 {
            Supply::Elements { pointer, is_written } => {
                Supply::Elements { pointer: check(pointer)?, is_written }
            }
            other => other,
        }))
    }
}
