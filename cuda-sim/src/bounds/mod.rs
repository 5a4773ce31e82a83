//! The bounds check.
//!
//! The interpreter describes one lane's access as a [`Request`]. The answer is either a
//! [`Violation`], or the whole [`Region`] around the address that the same instruction may access.
//! The interpreter caches the region, so most accesses cost only a comparison with its two ends.
//!
//! [`GlobalBounds`] answers for global memory. The bounds of shared and local memory depend on the
//! running thread, so the interpreter checks them itself, in `interpret/resolve.rs`.

mod global;
mod region;
mod request;

pub(crate) use global::GlobalBounds;
pub(crate) use region::{Region, Storage};
pub(crate) use request::{Request, Violation, byte_overrun, wild_access};
