//! Blocking copies of one slice, for buffers and variables.

use super::device_range::DeviceRange;
use super::host_slice::HostSlice;
use super::transfer::Transfer;
use crate::element::Element;
use crate::error::Result;
use crate::stream::Stream;

/// Copies host memory to the device, and returns when that is done.
///
/// # Safety
///
/// `from` is readable for the range's bytes, which are whole elements. The range is live memory of the
/// stream's device.
pub(crate) unsafe fn upload<T: Element>(
    stream: &Stream,
    to: DeviceRange<'_>,
    from: *const T,
) -> Result<()> {
    let mut transfer = Transfer::begin(stream, to.bytes)?;
    // SAFETY: the caller vouches for both sides, and the transfer ends before this returns.
    unsafe { transfer.upload(to, HostSlice::new(from.cast_mut(), to.bytes, true, false)) }?;
    transfer.finish()
}

/// Copies device memory to the host. Whatever it writes there is valid, even if it fails halfway.
///
/// # Safety
///
/// `to` is writable for the range's bytes, which are whole elements, and initialised if they have a
/// `bool`. The range is live memory of the stream's device.
pub(crate) unsafe fn download<T: Element>(
    stream: &Stream,
    to: *mut T,
    from: DeviceRange<'_>,
) -> Result<()> {
    let mut transfer = Transfer::begin(stream, from.bytes)?;
    // SAFETY: as in `upload`.
    unsafe { transfer.download(HostSlice::new(to, from.bytes, false, true), from) }?;
    transfer.finish()
}

/// As `download`, for data that the user gets. It fails if a launch that wrote it failed a check.
///
/// # Safety
///
/// As for `download`.
pub(crate) unsafe fn download_results<T: Element>(
    stream: &Stream,
    to: *mut T,
    from: DeviceRange<'_>,
) -> Result<()> {
    // SAFETY: the contract is the same.
    unsafe { download(stream, to, from) }?;
    from.used.map_or(Ok(()), |used| stream.context().collect_failures_of_writers(used.access))
}
