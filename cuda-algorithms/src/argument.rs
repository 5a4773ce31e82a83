//! The buffers, pinned memory and views that the algorithms take. The crate does not export these traits,
//! so no other can name them or implement them.

use cuda_runtime::{Buffer, Element, Pinned, View, ViewMut};

/// Device memory that an algorithm reads.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a borrow of device memory with elements `{T}`",
    label = "expected `&buffer`, or a view such as `buffer.slice(..)`",
    note = "`Stream::upload` copies a host slice into a buffer"
)]
pub trait AsView<T> {
    fn view(&self) -> View<'_, T>;
}

/// Device memory that an algorithm writes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a mutable borrow of device memory with elements `{T}`",
    label = "expected `&mut buffer`, or a view such as `buffer.slice_mut(..)`",
    note = "`Stream::upload` copies a host slice into a buffer"
)]
pub trait AsViewMut<T> {
    fn view_mut(&mut self) -> ViewMut<'_, T>;
}

macro_rules! readable {
    ($($type:ty),+) => {$(
        impl<T: Element> AsView<T> for $type {
            fn view(&self) -> View<'_, T> {
                self.slice(..)
            }
        }
    )+};
}
readable!(&Buffer<T>, &Pinned<T>, View<'_, T>, &View<'_, T>, &ViewMut<'_, T>);

macro_rules! writable {
    ($($type:ty),+) => {$(
        readable!($type);
        impl<T: Element> AsViewMut<T> for $type {
            fn view_mut(&mut self) -> ViewMut<'_, T> {
                self.slice_mut(..)
            }
        }
    )+};
}
writable!(&mut Buffer<T>, &mut Pinned<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>);
