//! Borrowed parts of a buffer, and the methods that a buffer shares with them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::buffer::Buffer;
use super::region::{Region, same_length};
use crate::element::{DevicePtr, Element};
use crate::error::{Error, Result};
use crate::staging;
use crate::stream::WorkKind;

/// A part of a [`Buffer`] that is borrowed for reading.
pub struct View<'a, T> {
    region: Region<'a>,
    pub(super) len: usize,
    element: PhantomData<&'a [T]>,
}

/// A part of a [`Buffer`] that is borrowed for writing.
///
/// Work on parts that do not overlap may overlap in time.
pub struct ViewMut<'a, T> {
    region: Region<'a>,
    pub(super) len: usize,
    element: PhantomData<&'a mut [T]>,
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T> View<'a, T> {
    pub(crate) fn region(&self) -> Region<'a> {
        self.region
    }

    fn part(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len as u128,
        };
        if start > end || end > self.len as u128 {
            let reason =
                format!("the range {start}..{end} is not within a buffer of {} elements", self.len);
            return Err(Error::InvalidValue { reason });
        }
        let (start, len) = (start as usize, (end - start) as usize);
        let (offset, bytes) = (self.region.offset + start * size_of::<T>(), len * size_of::<T>());
        Ok(Self { region: Region { offset, bytes, ..self.region }, len, element: PhantomData })
    }

    /// Only for a caller that holds these elements exclusively for `'a`.
    fn exclusive(self) -> ViewMut<'a, T> {
        ViewMut { region: self.region, len: self.len, element: PhantomData }
    }
}

impl<'a, T> ViewMut<'a, T> {
    pub(crate) fn region(&self) -> Region<'a> {
        self.region
    }
}

#[track_caller]
fn in_range<V>(view: Result<V>) -> V {
    match view {
        Ok(view) => view,
        Err(error) => panic!("{error}"),
    }
}

/// The methods that read. `$life` is how long the views that they return may live.
macro_rules! reading {
    ($name:ident $(<$outer:lifetime>)?, $life:lifetime) => {
        impl<$($outer,)? T: Element> $name<$($outer,)? T> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.len
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.len == 0
            }

            /// The address of the first element. Work that goes through it is not ordered, and
            /// does not keep the memory alive.
            pub fn as_ptr(&self) -> DevicePtr<T> {
                DevicePtr::from_address(self.region().address())
            }

            /// Borrows the elements in `range`.
            ///
            /// # Panics
            ///
            /// If the range is out of bounds, as with a slice. [`Self::try_slice`] does not.
            #[track_caller]
            pub fn slice(&self, range: impl RangeBounds<usize>) -> View<$life, T> {
                in_range(self.try_slice(range))
            }

            /// Borrows the elements in `range`, or fails if it is out of bounds.
            pub fn try_slice(&self, range: impl RangeBounds<usize>) -> Result<View<$life, T>> {
                View { region: self.region(), len: self.len, element: PhantomData }.part(range)
            }

            /// Waits for the work that writes it, and copies it to the host.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                to_vec(self.region(), self.len)
            }

            /// Waits for the work that writes it, and copies it into a slice of the same length.
            pub fn copy_to_slice(&self, target: &mut [T]) -> Result<()> {
                same_length(self.len, target.len())?;
                let region = self.region();
                region.check_against_captures("`copy_to_slice`", WorkKind::Host, false)?;
                // SAFETY: both sides are `len` elements, and both are borrowed until it returns.
                unsafe { staging::download(region.home(), target.as_mut_ptr(), region.device_range(false)) }
            }
        }

        impl<$($outer,)? T> fmt::Debug for $name<$($outer,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let (kind, element) = (stringify!($name), std::any::type_name::<T>());
                write!(f, "{kind}([{element}; {}] on {})", self.len, self.region().context())
            }
        }
    };
}
reading!(Buffer, '_);
reading!(View<'a>, 'a);
reading!(ViewMut<'a>, '_);

macro_rules! writing {
    ($type:ty) => {
        impl<T: Element> $type {
            /// Borrows the elements in `range` for writing.
            ///
            /// # Panics
            ///
            /// If the range is out of bounds, as with a slice. [`Self::try_slice_mut`] does not.
            #[track_caller]
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
                self.slice(range).exclusive()
            }

            /// Borrows the elements in `range` for writing, or fails if it is out of bounds.
            pub fn try_slice_mut(
                &mut self,
                range: impl RangeBounds<usize>,
            ) -> Result<ViewMut<'_, T>> {
                self.try_slice(range).map(View::exclusive)
            }

            /// Borrows the elements before `middle` and those from it on, both for writing.
            ///
            /// # Panics
            ///
            /// If `middle` is greater than the length, as with a slice.
            #[track_caller]
            pub fn split_at_mut(&mut self, middle: usize) -> (ViewMut<'_, T>, ViewMut<'_, T>) {
                (self.slice(..middle).exclusive(), self.slice(middle..).exclusive())
            }

            /// Overwrites it with a slice of the same length, and returns when that is done.
            pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()> {
                same_length(source.len(), self.len)?;
                let region = self.region();
                region.check_against_captures("`copy_from_slice`", WorkKind::Host, true)?;
                // SAFETY: both sides are `len` elements, and both are borrowed until it returns.
                unsafe {
                    staging::upload(region.home(), region.device_range(true), source.as_ptr())
                }
            }
        }
    };
}
writing!(Buffer<T>);
writing!(ViewMut<'_, T>);

fn to_vec<T: Element>(region: Region<'_>, len: usize) -> Result<Vec<T>> {
    region.check_against_captures("`to_vec`", WorkKind::Host, false)?;
    let mut values = Vec::<T>::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| Error::OutOfHostMemory { requested: region.bytes as u128 })?;
    // SAFETY: there is room for `len` elements, and a download that succeeds leaves them all valid.
    unsafe {
        if T::HAS_BOOL {
            values.as_mut_ptr().write_bytes(0, len);
        }
        staging::download(region.home(), values.as_mut_ptr(), region.device_range(false))?;
        values.set_len(len);
    }
    Ok(values)
}
