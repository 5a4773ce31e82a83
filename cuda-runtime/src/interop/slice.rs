//! Makes cudarc's slices and views launch arguments.
//!
//! cudarc is told that a slice is used on the slice's own stream, so that its tracking stays right.
//! `launch::cudarc` orders a launch on another stream against that one.

use std::sync::Arc;

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};

use super::element::refuse_bool;
use crate::element::Element;
use crate::launch::{
    Arg, Argument, CudarcSlice, HasLength, Input, IntoArg, Output, RawInput, RawOutput, Readable,
    Source, Tracked, Writable, argument,
};

/// `borrow` must use the slice for `'a`, as cudarc's `device_ptr` and its kin do.
fn slice_arg<'a, E: Element, S>(
    slice: S,
    (home, len): (*const CudaStream, usize),
    writes: bool,
    borrow: impl FnOnce(S, &'a CudaStream) -> (u64, SyncOnDrop<'a>),
) -> Arg<'a> {
    refuse_bool::<E>();
    // SAFETY: a slice holds its stream in an `Arc` that never changes, and is borrowed for `'a`.
    let home = unsafe { &*home };
    let (address, _used) = borrow(slice, home);
    let address = if len == 0 { 0 } else { address };
    Arg::new(
        Source::Cudarc(CudarcSlice { home, bytes: len * size_of::<E>(), writes, _used }),
        address,
    )
}

macro_rules! slices {
    ($($type:ty: $direction:tt => $borrow:ident, $writes:literal;)*) => {$(
        argument!($type: $direction; |slice| {
            let facts = (Arc::as_ptr(slice.stream()), slice.len());
            slice_arg::<E, _>(slice, facts, $writes, |slice, home| slice.$borrow(home))
        });
    )*};
}
slices! {
    &CudaSlice<E>: input => device_ptr, false;
    &CudaView<'_, E>: input => device_ptr, false;
    &CudaViewMut<'_, E>: input => device_ptr, false;
    CudaView<'_, E>: input => view_ptr, false;
    &mut CudaSlice<E>: either => device_ptr_mut, true;
    &mut CudaViewMut<'_, E>: either => device_ptr_mut, true;
    CudaViewMut<'_, E>: either => view_ptr_mut, true;
}
