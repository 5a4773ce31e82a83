//! Which element types may be shared with cudarc.

use crate::element::Element;

/// cudarc's copies would make a Rust `bool` of whatever byte a kernel wrote.
pub(super) const fn refuse_bool<T: Element>() {
    const { assert!(!T::HAS_BOOL, "memory that is shared with cudarc cannot hold a `bool`: use `u8`") }
}
