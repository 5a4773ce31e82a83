//! The `Element` trait, and its implementations for numbers, `bool` and arrays.

use std::marker::PhantomData;

use super::field::{self, Field};

/// A type that can be copied to and from a device byte for byte.
///
/// Numbers, `bool`, CUDA's vector types and arrays of elements implement it, and so do the structs
/// and enums that `cuda_kernel!` generates. With the feature `num-complex`, so do `Complex32` and
/// `Complex64`. For a struct of your own, use [`#[derive(Element)]`](derive@crate::Element), which
/// is safe.
///
/// # Safety
///
/// If you implement the trait by hand, every bit pattern must be a valid value of the type, which
/// rules out references, `char`, `bool` fields and Rust enums.
///
/// Padding is allowed. A kernel sees the padding of a generated or derived struct as zeros, but the
/// padding of a type for which you implement this trait by hand is copied as it is.
///
/// # Examples
///
/// ```
/// #[repr(C)]
/// #[derive(Clone, Copy)]
/// union Word {
///     float: f32,
///     bits: u32,
/// }
///
/// // SAFETY: every bit pattern is valid for both fields.
/// unsafe impl cuda_runtime::Element for Word {}
///
/// # let device = cuda_runtime::Device::auto()?;
/// let words = device.upload(&[Word { float: 1.0 }])?.to_vec()?;
/// // SAFETY: both fields fill the union.
/// assert_eq!(unsafe { words[0].bits }, 1f32.to_bits());
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
///
/// ## Vector types
///
/// CUDA's `float4` is [`Float4`](crate::Float4), `uchar2` is [`Uchar2`](crate::Uchar2), and so on.
///
/// ```
/// use cuda_runtime::Float4;
///
/// # let device = cuda_runtime::Device::auto()?;
/// let points = device.upload(&[Float4::from([1.0, 2.0, 3.0, 4.0])])?;
/// assert_eq!(points.to_vec()?[0].z, 3.0);
/// assert_eq!(align_of::<Float4>(), 16);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an `Element`, so it cannot be copied to or from a device",
    label = "not an `Element`",
    note = "give a struct of your own `#[derive(Clone, Copy, cuda_runtime::Element)]` and `#[repr(C)]`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// All the fields of a derived struct, from which the items below follow. Any other type lists
    /// none, and defines those items itself if it has a `bool` or padding.
    #[doc(hidden)]
    const __FIELDS: &'static [Field] = &[];

    /// The alignment that a kernel expects of the type.
    #[doc(hidden)]
    const __DEVICE_ALIGN: usize = align_of::<Self>();

    /// Whether bytes from a device need `normalize` before they are a valid value.
    #[doc(hidden)]
    const HAS_BOOL: bool = field::has_bool(Self::__FIELDS);

    /// Makes each `bool` inside the value 0 or 1.
    ///
    /// # Safety
    ///
    /// The pointer is valid for reads and writes, and each byte outside padding is initialised.
    /// It need not be aligned.
    #[doc(hidden)]
    #[inline]
    unsafe fn normalize(value: *mut Self) {
        // SAFETY: the caller vouches for the value, and the impl for its fields.
        unsafe { field::normalize(Self::__FIELDS, value.cast()) }
    }

    /// Whether a value needs `zero_padding` before its bytes go to a device.
    #[doc(hidden)]
    const HAS_PADDING: bool = field::has_padding(Self::__FIELDS, size_of::<Self>());

    /// Writes zeros over the value's padding, at any depth. It reads nothing.
    ///
    /// # Safety
    ///
    /// The pointer is valid for writes. It need not be aligned.
    #[doc(hidden)]
    #[inline]
    unsafe fn zero_padding(value: *mut Self) {
        if Self::HAS_PADDING {
            // SAFETY: the caller vouches for the value, and the impl for its fields.
            unsafe { field::zero_padding(Self::__FIELDS, value.cast(), size_of::<Self>()) }
        }
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        // SAFETY: every bit pattern is a number.
        unsafe impl Element for $number {}
    )*};
}
numbers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
numbers!(f32, f64, half::f16, half::bf16);

// SAFETY: it is two floats.
#[cfg(feature = "num-complex")]
unsafe impl Element for num_complex::Complex32 {
    const __DEVICE_ALIGN: usize = 8;
}

// SAFETY: it is two floats.
#[cfg(feature = "num-complex")]
unsafe impl Element for num_complex::Complex64 {
    const __DEVICE_ALIGN: usize = 16;
}

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + Send + Sync + 'static> Element for PhantomData<T> {}

// SAFETY: zero is `false`, and `normalize` leaves only 0 or 1.
unsafe impl Element for bool {
    const HAS_BOOL: bool = true;

    unsafe fn normalize(value: *mut Self) {
        let byte = value.cast::<u8>();
        // SAFETY: the caller vouches for the byte, which is never read as a `bool`.
        unsafe { byte.write(u8::from(byte.read() != 0)) }
    }
}

// SAFETY: an array is valid when its elements are.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const __DEVICE_ALIGN: usize = T::__DEVICE_ALIGN;
    const HAS_BOOL: bool = T::HAS_BOOL;

    unsafe fn normalize(value: *mut Self) {
        // SAFETY: the array is `size_of::<Self>()` bytes of `T`.
        unsafe { normalize_bytes::<T>(value.cast(), size_of::<Self>()) }
    }

    const HAS_PADDING: bool = T::HAS_PADDING;

    unsafe fn zero_padding(value: *mut Self) {
        if T::HAS_PADDING {
            for index in 0..N {
                // SAFETY: the element lies within the array.
                unsafe { T::zero_padding(value.cast::<T>().add(index)) }
            }
        }
    }
}

/// `normalize_bytes` for one element type, as a pointer for code that has erased the type.
pub(crate) type Normalize = unsafe fn(*mut u8, usize);

/// Makes bytes that came from a device valid values of `T`, by making each `bool` 0 or 1.
///
/// # Safety
///
/// `start` points to `bytes` writable bytes that hold whole values of `T`, but for their `bool`s.
pub(crate) unsafe fn normalize_bytes<T: Element>(start: *mut u8, bytes: usize) {
    if T::HAS_BOOL {
        for index in 0..bytes.checked_div(size_of::<T>()).unwrap_or(0) {
            // SAFETY: the element lies within the caller's bytes.
            unsafe { T::normalize(start.cast::<T>().add(index)) }
        }
    }
}
