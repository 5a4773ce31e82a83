//! A device address as a value.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::definition::Element;

/// A raw device address, as a kernel sees `T*`.
///
/// It has no length and keeps nothing alive, and the runtime does not order the work that goes
/// through it. Only an `unsafe` launch can use one.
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

    /// The `CUdeviceptr`.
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
