//! When memory may be viewed as elements of another type.
//!
//! A view's place in the order of operations is a range of bytes, so a cast does not affect it.

use std::any::type_name;

use super::region::Region;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::stream::PinnedBlock;

/// How many `U`s the region holds, which now holds `T`s.
pub(super) fn cast_len<T: Element, U: Element>(region: Region<'_>) -> Result<usize> {
    let (bytes, size, align) = (region.bytes, size_of::<U>(), U::__DEVICE_ALIGN);
    let excess = region.address() % align as u64;
    let problem = if T::HAS_BOOL || U::HAS_BOOL {
        "a `bool` must be 0 or 1, so it cannot share its byte with another type\n\
         help: use `u8` in place of the `bool`"
            .to_owned()
    } else if region.pinned().is_some_and(PinnedBlock::has_padding) {
        "its elements are in pinned memory, where their padding may be uninitialised\n\
         help: cast a copy on the device, from `try_clone`"
            .to_owned()
    } else if size == 0 {
        "that type has no bytes, so the view would have no length\n\
         help: cast to a type that is not zero-sized"
            .to_owned()
    } else if !bytes.is_multiple_of(size) {
        format!(
            "{bytes} bytes are no whole number of elements of {size} bytes\n\
             help: cast a slice whose size is a multiple of {size} bytes"
        )
    } else if bytes > 0 && excess != 0 {
        format!(
            "its alignment is {align} bytes, and the address is {excess} past a multiple of that\n\
             help: cast a slice that starts at a multiple of {align} bytes"
        )
    } else {
        return Ok(bytes / size);
    };
    let reason = format!("cannot cast `{}` to `{}`: {problem}", type_name::<T>(), type_name::<U>());
    Err(Error::InvalidValue { reason })
}
