//! The buffers and views that the algorithms take.

use cuda_runtime::__private::length_mismatch;
use cuda_runtime::{Buffer, Element, Result, View, ViewMut};

/// The orphan rule lets another crate implement a public trait for `&Buffer<T>` if `T` is that
/// crate's own. So each has a private supertrait that takes `T` too.
mod sealed {
    use cuda_runtime::{View, ViewMut};

    pub trait Readable<T> {
        fn __view(&self) -> View<'_, T>;
    }

    pub trait Writable<T> {
        fn __view_mut(&mut self) -> ViewMut<'_, T>;
    }
}

/// Device memory that an algorithm reads: a [`View`], a [`ViewMut`], or a borrow of one or of a
/// [`Buffer`]. Other crates cannot implement this trait.
///
/// # Examples
///
/// ```
/// use cuda_algorithms::{Algorithms, AsView};
/// use cuda_runtime::{Result, Stream};
///
/// fn has_negatives(stream: &Stream, x: impl AsView<i32>) -> Result<bool> {
///     Ok(stream.min(x)?.is_some_and(|least| least < 0))
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let x = device.upload(&[-1, 2, 3])?;
/// assert!(has_negatives(&device, &x)?);
/// assert!(!has_negatives(&device, x.slice(1..))?);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a borrow of device memory with elements `{T}`",
    label = "expected `&buffer`, or a view such as `buffer.slice(..)`",
    note = "`Stream::upload` copies a host slice into a buffer"
)]
pub trait AsView<T>: sealed::Readable<T> {}

/// Device memory that an algorithm writes: a `&mut` [`Buffer`], or a [`ViewMut`] by value or by
/// `&mut`. Other crates cannot implement this trait.
///
/// # Examples
///
/// ```
/// use cuda_algorithms::{Algorithms, AsViewMut};
/// use cuda_runtime::{Result, Stream};
///
/// fn sort_bytes(stream: &Stream, bytes: impl AsViewMut<u8>) -> Result<()> {
///     stream.sort(bytes)
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut word = device.upload(b"cuda")?;
/// sort_bytes(&device, word.slice_mut(1..))?;
/// assert_eq!(word.to_vec()?, b"cadu");
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a mutable borrow of device memory with elements `{T}`",
    label = "expected `&mut buffer`, or a view such as `buffer.slice_mut(..)`",
    note = "`Stream::upload` copies a host slice into a buffer"
)]
pub trait AsViewMut<T>: sealed::Writable<T> {}

macro_rules! readable {
    ($($type:ty),+) => {$(
        impl<T: Element> sealed::Readable<T> for $type {
            fn __view(&self) -> View<'_, T> {
                self.slice(..)
            }
        }
        impl<T: Element> AsView<T> for $type {}
    )+};
}
readable!(&Buffer<T>, View<'_, T>, &View<'_, T>, &ViewMut<'_, T>);

macro_rules! writable {
    ($($type:ty),+) => {$(
        readable!($type);
        impl<T: Element> sealed::Writable<T> for $type {
            fn __view_mut(&mut self) -> ViewMut<'_, T> {
                self.slice_mut(..)
            }
        }
        impl<T: Element> AsViewMut<T> for $type {}
    )+};
}
writable!(&mut Buffer<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>);

/// Fails unless two arguments of `method`, each given by its name and its length, are equally long.
pub(crate) fn require_same_length(
    method: &str,
    (first, source): (&str, usize),
    (second, target): (&str, usize),
) -> Result<()> {
    if source == target {
        return Ok(());
    }
    let reason = format!(
        "the arguments of `{method}` differ in length: `{first}` has {source} elements, and `{second}` has {target}\n\
         help: slice the longer one"
    );
    Err(length_mismatch(source, target, reason))
}
