//! Uploads that do not block, of values that the caller may change as soon as the call returns.

use super::copier::run_copy;
use super::device_range::DeviceRange;
use super::host_copy::HostCopy;
use super::host_slice::HostSlice;
use super::stores::Stores;
use crate::backend::Command;
use crate::error::Result;
use crate::order::Access;
use crate::stream::{Allocation, Backing, MemoryUse, Stream};

/// Enqueues an upload of a copy of `from`, in one command. A graph keeps its copy in device memory.
///
/// # Safety
///
/// `from` is readable and as long as the range, which is live memory of the stream's device.
pub(crate) unsafe fn enqueue_upload(
    stream: &Stream,
    to: DeviceRange<'_>,
    from: HostSlice,
) -> Result<()> {
    let (context, DeviceRange { address, bytes, used, .. }) = (stream.context(), to);
    if bytes == 0 {
        return context.check_fault();
    }
    if !stream.is_capturing() {
        // SAFETY: the space holds the bytes, and stays as it is until the stream has run the upload.
        return context.with_upload_space(stream.timeline(), bytes, |space| unsafe {
            run_copy(HostCopy::into_staging(space, from, Stores::for_staging(bytes)), || ());
            stream.enqueue(used, &[], &[Command::Upload { to: address, from: space, bytes }])
        });
    }
    let outside = stream.outside_capture();
    let block = context.allocate(outside.id(), bytes as u128, 1)?;
    let (kept_at, kept) = (block.address, Allocation::new(outside, Backing::Device(block)));
    let of_kept =
        |writes| MemoryUse { access: Access::whole(kept.resource, writes), owner: Some(&kept) };
    // SAFETY: `kept` is new and has `bytes` bytes, and the graph keeps it alive.
    unsafe {
        let range = DeviceRange { address: kept_at, used: Some(of_kept(true)), ..to };
        enqueue_upload(outside, range, from)?;
        let copy = Command::Copy { to: address, from: kept_at, bytes };
        stream.enqueue(used.into_iter().chain([of_kept(false)]), &[], &[copy])
    }
}
