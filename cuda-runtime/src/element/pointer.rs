//! A device address as a value.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::definition::Element;

/// A raw device address: what a kernel sees as a `T*`.
///
/// The pointer has no length and keeps no memory alive, and the runtime does not order the work
/// that uses it against other streams. Only an `unsafe` launcher takes one. Use it for pointers
/// inside structs and arrays, and for another library's memory.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{In, Out, cuda_kernel};
///
/// cuda_kernel! {
///     __global__ void heads(int *out, const int *const *rows) {
///         out[threadIdx.x] = rows[threadIdx.x][0];
///     }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let (a, b) = (device.upload(&[1, 2])?, device.upload(&[3])?);
/// let mut out = [0; 2];
/// // SAFETY: each thread has a row that is not empty, and nothing else uses the rows.
/// unsafe { heads(device.launch(1, 2), Out(&mut out), In(&[a.as_ptr(), b.as_ptr()])) }?;
/// assert_eq!(out, [1, 3]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[repr(transparent)]
pub struct DevicePtr<T> {
    address: u64,
    element: PhantomData<fn() -> T>,
}

impl<T> DevicePtr<T> {
    /// The null pointer.
    pub const fn null() -> Self {
        Self::from_address(0)
    }

    /// Wraps a `CUdeviceptr`.
    pub const fn from_address(address: u64) -> Self {
        Self { address, element: PhantomData }
    }

    /// The address, as a `CUdeviceptr`.
    pub const fn address(self) -> u64 {
        self.address
    }

    /// Whether this is the null pointer.
    pub const fn is_null(self) -> bool {
        self.address == 0
    }
}

// SAFETY: it is a `u64` that the host never dereferences.
unsafe impl<T: 'static> Element for DevicePtr<T> {}

// SAFETY: it is a `u64`, and zero is the null pointer.
#[cfg(feature = "bytemuck")]
unsafe impl<T> bytemuck::Zeroable for DevicePtr<T> {}

// SAFETY: it is a `u64`, of which `from_address` takes any.
#[cfg(feature = "bytemuck")]
unsafe impl<T: 'static> bytemuck::Pod for DevicePtr<T> {}

// Deriving these would demand each trait of `T`.
impl<T> Clone for DevicePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePtr<T> {}

impl<T> Default for DevicePtr<T> {
    fn default() -> Self {
        Self::null()
    }
}

impl<T> PartialEq for DevicePtr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl<T> Eq for DevicePtr<T> {}

impl<T> Hash for DevicePtr<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address.hash(state);
    }
}

impl<T> fmt::Debug for DevicePtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePtr({:#x})", self.address)
    }
}
