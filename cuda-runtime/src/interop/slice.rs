//! cudarc's slices and views as launch arguments.
//!
//! cudarc is told that a slice is used on the slice's own stream, so its tracking stays right. A
//! launch on another stream then waits for that one first, and makes it wait in turn.

use std::sync::Arc;

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};

use super::{id, refuse_bool, require_context};
use crate::backend::Command;
use crate::element::Element;
use crate::error::Result;
use crate::kernel::Signature;
use crate::launch::{
    Arg, Argument, HasLength, Input, IntoArg, Output, RawInput, RawOutput, Readable, Source,
    Tracked, Writable, argument,
};
use crate::stream::Stream;

pub(crate) struct Foreign<'a> {
    home: &'a CudaStream,
    pub bytes: usize,
    /// Tells cudarc, after the launch, that the use has been enqueued.
    _used: SyncOnDrop<'a>,
}

/// `borrow` must use the slice for `'a`, as cudarc's `device_ptr` and its kin do.
fn foreign<'a, E: Element, S>(
    slice: S,
    (home, len): (*const CudaStream, usize),
    borrow: impl FnOnce(S, &'a CudaStream) -> (u64, SyncOnDrop<'a>),
) -> Arg<'a> {
    refuse_bool::<E>();
    // SAFETY: a slice holds its stream in an `Arc` that never changes, and is borrowed for `'a`.
    let home = unsafe { &*home };
    let (address, _used) = borrow(slice, home);
    let address = if len == 0 { 0 } else { address };
    Arg::new(Source::Foreign(Foreign { home, bytes: len * size_of::<E>(), _used }), address)
}

macro_rules! slices {
    ($($type:ty: $direction:tt => $borrow:ident;)*) => {$(
        argument!($type: $direction; |slice| {
            let facts = (Arc::as_ptr(slice.stream()), slice.len());
            foreign::<E, _>(slice, facts, |slice, home| slice.$borrow(home))
        });
    )*};
}
slices! {
    &CudaSlice<E>: input => device_ptr;
    &CudaView<'_, E>: input => device_ptr;
    &CudaViewMut<'_, E>: input => device_ptr;
    CudaView<'_, E>: input => view_ptr;
    &mut CudaSlice<E>: either => device_ptr_mut;
    &mut CudaViewMut<'_, E>: either => device_ptr_mut;
    CudaViewMut<'_, E>: either => view_ptr_mut;
}

/// Runs `launch` in order with the streams of the cudarc slices among `args`.
#[inline]
pub(crate) fn with_foreign(
    stream: &Stream,
    signature: &Signature,
    args: &[Arg<'_>],
    launch: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let context = stream.context();
    let homes = || {
        args.iter().zip(signature.params).filter_map(|(arg, param)| match &arg.source {
            Source::Foreign(foreign) => Some((foreign.home, param)),
            _ => None,
        })
    };
    for (home, param) in homes() {
        require_context(context, home.context(), || {
            format!("the cudarc slice for `{}` of `{}`", param.name(), signature.name)
        })?;
    }
    let others = || homes().map(|(home, _)| id(home)).filter(|&home| home != stream.id());
    // In a graph, the order against cudarc's streams is up to whoever replays it.
    if others().next().is_none() || stream.is_capturing() {
        return launch();
    }
    let event = stream.new_event(false)?;
    let join = |first, then| {
        // SAFETY: the commands name no memory, and the slices keep their streams alive.
        context.call(|backend| unsafe {
            backend.submit(first, Command::Record(event.id()))?;
            backend.submit(then, Command::Wait(event.id()))
        })
    };
    others().try_for_each(|home| join(home, stream.id()))?;
    launch()?;
    others().try_for_each(|home| join(stream.id(), home)).or_else(|_| stream.synchronize())
}
