//! The element types that the algorithms take, and what the kernels need to know about each.

use cuda_runtime::{Element, bf16, f16};

pub(crate) use sealed::Kind;

mod sealed {
    /// How a number's bits are read.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Kind {
        Unsigned,
        Signed,
        F16,
        Bf16,
        F32,
        F64,
    }

    #[diagnostic::on_unimplemented(message = "only cuda-algorithms can make a type a `Number`")]
    pub trait Sealed {
        const __KIND: Kind;

        fn __from_low_bits(bits: u64) -> Self;
    }
}

/// An integer of 8 to 64 bits, `usize`, `isize`, [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
/// Other crates cannot implement this trait.
///
/// # Examples
///
/// ```
/// use cuda_algorithms::{Algorithms, Number};
/// use cuda_runtime::{Result, Stream};
///
/// fn sorted<T: Number>(stream: &Stream, numbers: &[T]) -> Result<Vec<T>> {
///     let mut buffer = stream.upload(numbers)?;
///     stream.sort(&mut buffer)?;
///     buffer.to_vec()
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// assert_eq!(sorted(&device, &[2i8, -1])?, [-1, 2]);
/// assert_eq!(sorted(&device, &[0.5, 0.25])?, [0.25, 0.5]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Number`",
    label = "the elements must be numbers",
    note = "the numbers are the integers of 8 to 64 bits, `usize`, `isize`, `f16`, `bf16`, `f32` and `f64`"
)]
pub trait Number: Element + sealed::Sealed {}

/// [`f16`](struct@f16), [`bf16`], `f32` or `f64`. Other crates cannot implement this trait.
///
/// # Examples
///
/// ```
/// use cuda_algorithms::{Algorithms, Float};
/// use cuda_runtime::{Buffer, Result, Stream};
///
/// fn noise<T: Float>(stream: &Stream, len: usize) -> Result<Buffer<T>> {
///     let mut noise = stream.zeros(len)?;
///     stream.fill_normal(&mut noise, 7)?;
///     Ok(noise)
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// assert!(noise::<f64>(&device, 10)?.to_vec()?.iter().any(|&x| x < 0.0));
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
///
/// Integers have no normal distribution:
///
/// ```compile_fail,E0277
/// # use cuda_algorithms::Algorithms;
/// # let device = cuda_runtime::Device::auto()?;
/// device.fill_normal(&mut device.zeros::<i32>(10)?, 7)?;
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a floating-point type, so it has no normal distribution",
    label = "the elements must be `f16`, `bf16`, `f32` or `f64`",
    note = "`fill_uniform` gives random integers"
)]
pub trait Float: Number {}

macro_rules! numbers {
    ($($kind:ident: $($type:ty),+;)+) => {$($(
        impl sealed::Sealed for $type {
            const __KIND: Kind = Kind::$kind;

            fn __from_low_bits(bits: u64) -> Self {
                Self::from_le_bytes(std::array::from_fn(|byte| (bits >> (8 * byte)) as u8))
            }
        }
        impl Number for $type {}
    )+)+};
}
numbers! {
    Unsigned: u8, u16, u32, u64, usize;
    Signed: i8, i16, i32, i64, isize;
    F16: f16;
    Bf16: bf16;
    F32: f32;
    F64: f64;
}

impl Float for f16 {}
impl Float for bf16 {}
impl Float for f32 {}
impl Float for f64 {}

/// Maps a number's bits to an unsigned integer with the same order, which for floats is that of
/// `total_cmp`: flip `magnitude` if the number is negative, and then flip `sign`.
///
/// The kernels take these masks at run time, so one instance serves all numbers of a width.
#[derive(Clone, Copy)]
pub(crate) struct KeyOrder {
    pub sign: u64,
    pub magnitude: u64,
}

impl KeyOrder {
    pub fn of<T: Number>() -> Self {
        let sign = 1 << (8 * size_of::<T>() - 1);
        match T::__KIND {
            Kind::Unsigned => Self { sign: 0, magnitude: 0 },
            Kind::Signed => Self { sign, magnitude: 0 },
            Kind::F16 | Kind::Bf16 | Kind::F32 | Kind::F64 => Self { sign, magnitude: sign - 1 },
        }
    }
}
