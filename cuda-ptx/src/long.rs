//! The size of a compiler's `long`, which is that of the platform where it ran. `printf` needs it
//! for `%ld` and PTX does not record it, so a comment on the last line does.

use std::ffi::c_long;

const COMMENT: &str = "\n// bits in long: ";

/// Records in `ptx` that its compiler ran on this platform.
pub fn record_long(ptx: &mut String) {
    ptx.extend([COMMENT, &c_long::BITS.to_string(), "\n"]);
}

/// The bits in a `long` of the compiler that made `ptx`. With no record, those of this platform's.
pub fn long_bits(ptx: &str) -> u32 {
    let is_recorded = |bits: &u32| ptx.trim_end().ends_with(&format!("{COMMENT}{bits}"));
    [32, 64].into_iter().find(is_recorded).unwrap_or(c_long::BITS)
}
