//! The synchronisation primitives of `workers`. The loom tests replace this module with loom's.

pub use std::hint::spin_loop;
pub use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};
pub use std::thread::{park, yield_now};
