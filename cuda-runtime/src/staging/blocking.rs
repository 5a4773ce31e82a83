//! Blocking copies of one slice, for buffers and variables.

use super::device_range::DeviceRange;
use super::host_slice::HostSlice;
use super::transfer::Transfer;
use crate::element::Element;
use crate::error::{Error, Result};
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
    let mut transfer = Transfer::begin(stream, to.bytes, 0)?;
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
    let mut transfer = Transfer::begin(stream, 0, from.bytes)?;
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

/// Allocates a `Vec` of `len` elements, and has `fill` write them, as `download` can.
///
/// # Safety
///
/// If `fill` succeeds, it has left `len` valid elements at the address that it was given.
pub(crate) unsafe fn fill_new_vec<T: Element>(
    len: usize,
    fill: impl FnOnce(*mut T) -> Result<()>,
) -> Result<Vec<T>> {
    let (mut values, requested) = (Vec::<T>::new(), len as u128 * size_of::<T>() as u128);
    values.try_reserve_exact(len).map_err(|_| Error::OutOfHostMemory { requested })?;
    // SAFETY: there is room for `len` elements, and the caller vouches for their values.
    unsafe {
        if T::HAS_BOOL {
            values.as_mut_ptr().write_bytes(0, len);
        }
        fill(values.as_mut_ptr())?;
        values.set_len(len);
    }
    Ok(values)
}
