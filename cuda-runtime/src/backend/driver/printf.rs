//! Makes sure that the output of kernels' `printf` is complete and in order.
//!
//! The GPU writes the text to a ring buffer, which the driver empties into C's `stdout` at a
//! synchronisation.

use std::ffi::{c_int, c_void};
use std::sync::Once;

use cudarc::driver::sys::CUlimit;

use super::api::Api;

/// The driver's default size holds only a few thousand lines, and then overwrites the oldest.
const RING_BYTES: usize = 256 << 20;

unsafe extern "C" {
    fn fflush(file: *mut c_void) -> c_int;
}

pub(super) struct Printf {
    in_use: Once,
}

impl Default for Printf {
    fn default() -> Self {
        Self { in_use: Once::new() }
    }
}

impl Printf {
    /// Call before loading code that prints: the size is fixed from then on.
    pub(super) fn prepare(&self, api: &Api) {
        self.in_use.call_once(|| {
            // SAFETY: it takes no pointer. It fails if another library has printed already.
            let _ = unsafe { api.cuCtxSetLimit(CUlimit::CU_LIMIT_PRINTF_FIFO_SIZE, RING_BYTES) };
        });
    }

    /// Empties C's buffer, so that the text comes before whatever Rust prints next.
    pub(super) fn flush(&self) {
        if self.in_use.is_completed() {
            // SAFETY: null means every open output stream.
            unsafe { fflush(std::ptr::null_mut()) };
        }
    }
}
