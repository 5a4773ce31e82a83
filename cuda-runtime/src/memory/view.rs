//! Borrowed parts of a buffer or of pinned memory, and the methods that a buffer shares with them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::buffer::Buffer;
use super::cast::cast_len;
use super::region::{Region, same_length};
use crate::device::Device;
use crate::element::{DevicePtr, Element};
use crate::error::{Error, Result};
use crate::staging;
use crate::stream::WorkKind;

/// A part of a [`Buffer`] or a [`Pinned`](crate::Pinned) that is borrowed for reading: the device's
/// `&[T]`.
///
/// Pass a view for a pointer that a kernel reads, or as the source of a copy.
///
/// # Examples
///
/// ```
/// # let device = cuda_runtime::Device::auto()?;
/// let buffer = device.upload(&[1, 2, 3, 4])?;
/// let middle = buffer.slice(1..3);
/// assert_eq!(middle.to_vec()?, [2, 3]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
pub struct View<'a, T> {
    region: Region<'a>,
    pub(super) len: usize,
    element: PhantomData<&'a [T]>,
}

/// A part of a [`Buffer`] or a [`Pinned`](crate::Pinned) that is borrowed for writing: the device's
/// `&mut [T]`.
///
/// Different streams may work on disjoint parts of one buffer at the same time.
///
/// # Examples
///
/// ```
/// # let device = cuda_runtime::Device::auto()?;
/// let mut buffer = device.upload(&[1, 2, 3, 4])?;
/// device.zero(buffer.slice_mut(2..))?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 0, 0]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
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
    /// `region` holds `len` elements.
    pub(super) fn of(region: Region<'a>, len: usize) -> Self {
        Self { region, len, element: PhantomData }
    }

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
    pub(super) fn exclusive(self) -> ViewMut<'a, T> {
        ViewMut { region: self.region, len: self.len, element: PhantomData }
    }
}

impl<'a, T> ViewMut<'a, T> {
    pub(crate) fn region(&self) -> Region<'a> {
        self.region
    }
}

#[track_caller]
pub(super) fn in_range<V>(view: Result<V>) -> V {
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

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len == 0
            }

            /// The device that the elements belong to.
            ///
            /// # Examples
            ///
            /// ```
            /// # let device = cuda_runtime::Device::auto()?;
            /// assert_eq!(device.zeros::<u8>(4)?.device(), device);
            /// # Ok::<(), cuda_runtime::Error>(())
            /// ```
            pub fn device(&self) -> Device {
                self.region().home().device()
            }

            /// The device address of the first element.
            ///
            /// The pointer does not keep the memory alive, and work that uses the pointer is not
            /// ordered against other streams. [`DevicePtr`] has an example.
            ///
            /// Pinned memory has no device address on the simulator, or on a GPU that cannot map it.
            /// The pointer then counts from null, so a kernel that uses it faults.
            pub fn as_ptr(&self) -> DevicePtr<T> {
                DevicePtr::from_address(self.region().address())
            }

            /// Borrows the elements in `range`. [`View`] has an example.
            ///
            /// # Panics
            ///
            /// If the range is out of bounds. [`Self::try_slice`] returns an error instead.
            #[track_caller]
            pub fn slice(&self, range: impl RangeBounds<usize>) -> View<$life, T> {
                in_range(self.try_slice(range))
            }

            /// Borrows the elements in `range`, like [`Self::slice`] but without a panic.
            ///
            /// # Errors
            ///
            /// [`Error::InvalidValue`] if the range is out of bounds, or starts after its end.
            pub fn try_slice(&self, range: impl RangeBounds<usize>) -> Result<View<$life, T>> {
                View::of(self.region(), self.len).part(range)
            }

            /// Borrows `..middle` and `middle..`.
            ///
            /// # Panics
            ///
            /// If `middle` is greater than the length.
            ///
            /// # Examples
            ///
            /// ```
            /// # let device = cuda_runtime::Device::auto()?;
            /// let buffer = device.upload(&[1, 2, 3])?;
            /// let (left, right) = buffer.split_at(1);
            /// assert_eq!((left.to_vec()?, right.to_vec()?), (vec![1], vec![2, 3]));
            /// # Ok::<(), cuda_runtime::Error>(())
            /// ```
            #[track_caller]
            pub fn split_at(&self, middle: usize) -> (View<$life, T>, View<$life, T>) {
                (self.slice(..middle), self.slice(middle..))
            }

            /// Allocates a buffer on the same device and enqueues a copy of the elements into it,
            /// without blocking. Both go on the stream that made the elements.
            ///
            /// # Errors
            ///
            /// - [`Error::OutOfMemory`] if the device has too little free memory.
            /// - [`Error::Capture`] inside a [capture](crate::Stream::capture) whose work so far
            ///   writes the elements.
            /// - The [common errors](crate::Error#common-errors).
            ///
            /// # Examples
            ///
            /// ```
            /// # let device = cuda_runtime::Device::auto()?;
            /// let mut buffer = device.upload(&[1, 2])?;
            /// let before = buffer.try_clone()?;
            /// device.zero(&mut buffer)?;
            /// assert_eq!(before.to_vec()?, [1, 2]);
            /// # Ok::<(), cuda_runtime::Error>(())
            /// ```
            pub fn try_clone(&self) -> Result<Buffer<T>> {
                let region = self.region();
                region.check_against_captures("`try_clone`", WorkKind::Transfer, false)?;
                region.to_buffer(self.len)
            }

            /// Borrows the same bytes as elements of type `U`. Nothing is copied or converted.
            ///
            /// # Errors
            ///
            /// [`Error::InvalidValue`] if the bytes are no whole number of `U`s, if their address is
            /// misaligned for `U`, if `U` has no bytes, if `T` or `U` contains a `bool`, or if
            /// the elements are in pinned memory and have padding.
            ///
            /// # Examples
            ///
            /// ```
            /// use cuda_runtime::Float2;
            ///
            /// # let device = cuda_runtime::Device::auto()?;
            /// let numbers = device.upload(&[1f32, 2.0, 3.0, 4.0])?;
            /// assert_eq!(numbers.cast::<Float2>()?.to_vec()?[1], Float2 { x: 3.0, y: 4.0 });
            /// // A `Float2` is aligned to 8 bytes, and this view starts after 4.
            /// assert!(numbers.slice(1..3).cast::<Float2>().is_err());
            /// # Ok::<(), cuda_runtime::Error>(())
            /// ```
            pub fn cast<U: Element>(&self) -> Result<View<$life, U>> {
                let region = self.region();
                Ok(View::of(region, cast_len::<T, U>(region)?))
            }

            /// Waits for pending writes to the elements, and copies them into a new `Vec`.
            ///
            /// # Errors
            ///
            /// - [`Error::OutOfHostMemory`] if the `Vec` cannot be allocated.
            /// - [`Error::Capture`] inside a [capture](crate::Stream::capture) whose work so far
            ///   writes the elements.
            /// - [`Error::CheckFailed`] if a checked launch that wrote the elements has failed.
            /// - The [common errors](crate::Error#common-errors).
            pub fn to_vec(&self) -> Result<Vec<T>> {
                to_vec(self.region(), self.len)
            }

            /// Waits for pending writes to the elements, and copies them into `target`.
            ///
            /// # Errors
            ///
            /// - [`Error::LengthMismatch`] if `target` has a different length.
            /// - [`Error::Capture`] inside a [capture](crate::Stream::capture) whose work so far
            ///   writes the elements.
            /// - [`Error::CheckFailed`] if a checked launch that wrote the elements has failed.
            ///   `target` then holds unspecified values.
            /// - The [common errors](crate::Error#common-errors).
            ///
            /// # Examples
            ///
            /// ```
            /// # let device = cuda_runtime::Device::auto()?;
            /// let mut tail = [0; 2];
            /// device.upload(&[1, 2, 3])?.slice(1..).copy_to_slice(&mut tail)?;
            /// assert_eq!(tail, [2, 3]);
            /// # Ok::<(), cuda_runtime::Error>(())
            /// ```
            pub fn copy_to_slice(&self, target: &mut [T]) -> Result<()> {
                same_length(self.len, target.len())?;
                let region = self.region();
                region.check_against_captures("`copy_to_slice`", WorkKind::Host, false)?;
                // SAFETY: both sides are `len` elements, and both are borrowed until it returns.
                unsafe { region.download(target.as_mut_ptr()) }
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
            /// Borrows the elements in `range` for writing. [`ViewMut`] has an example.
            ///
            /// # Panics
            ///
            /// If the range is out of bounds. [`Self::try_slice_mut`] returns an error instead.
            #[track_caller]
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
                self.slice(range).exclusive()
            }

            /// Borrows the elements in `range` for writing, like [`Self::slice_mut`] but without a
            /// panic.
            ///
            /// # Errors
            ///
            /// [`Error::InvalidValue`] if the range is out of bounds, or starts after its end.
            pub fn try_slice_mut(
                &mut self,
                range: impl RangeBounds<usize>,
            ) -> Result<ViewMut<'_, T>> {
                self.try_slice(range).map(View::exclusive)
            }

            /// Borrows `..middle` and `middle..` for writing, as two disjoint views.
            ///
            /// # Panics
            ///
            /// If `middle` is greater than the length.
            ///
            /// # Examples
            ///
            /// ```
            /// # let device = cuda_runtime::Device::auto()?;
            /// let mut buffer = device.upload(&[1, 2, 0, 0])?;
            /// let (left, right) = buffer.split_at_mut(2);
            /// device.copy(&left, right)?;
            /// assert_eq!(buffer.to_vec()?, [1, 2, 1, 2]);
            /// # Ok::<(), cuda_runtime::Error>(())
            /// ```
            #[track_caller]
            pub fn split_at_mut(&mut self, middle: usize) -> (ViewMut<'_, T>, ViewMut<'_, T>) {
                (self.slice(..middle).exclusive(), self.slice(middle..).exclusive())
            }

            /// Borrows the same bytes for writing, as elements of type `U`.
            ///
            /// # Errors
            ///
            /// The same as for [`Self::cast`].
            ///
            /// # Examples
            ///
            /// ```
            /// # let device = cuda_runtime::Device::auto()?;
            /// let mut bytes = device.zeros::<u8>(4)?;
            /// bytes.cast_mut::<u16>()?.copy_from_slice(&[0x0201, 0x0403])?;
            /// assert_eq!(bytes.to_vec()?, [1, 2, 3, 4]);
            /// # Ok::<(), cuda_runtime::Error>(())
            /// ```
            pub fn cast_mut<U: Element>(&mut self) -> Result<ViewMut<'_, U>> {
                self.cast().map(View::exclusive)
            }

            /// Overwrites the elements with `source`. Blocks until the copy is done.
            ///
            /// [`Buffer`] has an example.
            ///
            /// # Errors
            ///
            /// - [`Error::LengthMismatch`] if `source` has a different length.
            /// - [`Error::OutOfHostMemory`] if the elements have padding, and the host has no room
            ///   for a temporary copy in which to zero it.
            /// - [`Error::Capture`] inside a [capture](crate::Stream::capture) whose work so far
            ///   uses the elements.
            /// - The [common errors](crate::Error#common-errors).
            pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()> {
                same_length(source.len(), self.len)?;
                let region = self.region();
                region.check_against_captures("`copy_from_slice`", WorkKind::Host, true)?;
                // SAFETY: both sides are `len` elements, and both are borrowed until it returns.
                unsafe { region.upload(source.as_ptr()) }
            }
        }
    };
}
writing!(Buffer<T>);
writing!(ViewMut<'_, T>);

fn to_vec<T: Element>(region: Region<'_>, len: usize) -> Result<Vec<T>> {
    region.check_against_captures("`to_vec`", WorkKind::Host, false)?;
    // SAFETY: the region has `len` elements, and a download that succeeds leaves them all valid.
    unsafe { staging::fill_new_vec(len, |to| region.download(to)) }
}
