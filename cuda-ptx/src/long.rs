//! The size of the compiler's `long`, which is that of the platform where the compiler ran.
//!
//! `printf` needs the size for `%ld`. PTX does not state it, so a comment on the last line does.

use std::ffi::c_long;

/// The comment, up to the number.
pub(crate) const COMMENT: &str = "\n// bits in long: ";

/// Records in `ptx` that it was compiled on this platform.
pub fn record_long(ptx: &mut String) {
    ptx.extend([COMMENT, &c_long::BITS.to_string(), "\n"]);
}

/// The number of bits that [`record_long`] wrote into `ptx`.
pub(crate) fn recorded_bits(ptx: &str) -> Option<u32> {
    [32, 64].into_iter().find(|bits| ptx.trim_end().ends_with(&format!("{COMMENT}{bits}")))
}
