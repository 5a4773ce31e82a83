//! The [`Element`] trait, and its implementations for numbers, `bool` and arrays.

/// A type that can be copied to and from a device byte for byte.
///
/// Numbers, `bool`, CUDA's vector types and arrays of elements implement it, and so do the structs
/// and enums that `cuda_kernel!` generates.
///
/// # Safety
///
/// Every bit pattern must be a valid value of the type, which rules out references, `char`, `bool`
/// fields and Rust enums.
///
/// Padding is allowed. A kernel sees the padding of a generated struct as zeros, but the padding of
/// a type for which you implement this trait is copied as it is.
///
/// # Examples
///
/// ```
/// #[repr(C)]
/// #[derive(Clone, Copy, Debug, PartialEq)]
/// struct Particle {
///     position: [f32; 3],
///     mass: f32,
/// }
///
/// // SAFETY: all the fields are floats, for which every bit pattern is valid.
/// unsafe impl cuda_runtime::Element for Particle {}
///
/// # let device = cuda_runtime::Device::auto()?;
/// let particles = [Particle { position: [0.0, 1.0, 2.0], mass: 5.0 }];
/// assert_eq!(device.upload(&particles)?.to_vec()?, particles);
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
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// Whether bytes from a device need `normalize` before they are a valid value.
    #[doc(hidden)]
    const HAS_BOOL: bool = false;

    /// Makes each `bool` inside the value 0 or 1.
    ///
    /// # Safety
    ///
    /// The pointer is valid for reads and writes, and each byte outside padding is initialised.
    #[doc(hidden)]
    unsafe fn normalize(_value: *mut Self) {}

    /// Whether a value needs `zero_padding` before its bytes go to a device.
    #[doc(hidden)]
    const HAS_PADDING: bool = false;

    /// Writes zeros over the value's padding, at any depth. It reads nothing.
    ///
    /// # Safety
    ///
    /// The pointer is valid for writes. It need not be aligned.
    #[doc(hidden)]
    unsafe fn zero_padding(_value: *mut Self) {}
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        // SAFETY: every bit pattern is a number.
        unsafe impl Element for $number {}
    )*};
}
numbers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
numbers!(f32, f64, half::f16, half::bf16);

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
