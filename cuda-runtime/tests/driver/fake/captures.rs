//! A capture by another library, and the calls that would invalidate it.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

const GLOBAL_MODE: u32 = 0;

static STREAM: AtomicUsize = AtomicUsize::new(usize::MAX);
static IS_GLOBAL: AtomicBool = AtomicBool::new(false);
thread_local!(static MODE: Cell<u32> = const { Cell::new(GLOBAL_MODE) });

/// For a call that a capture in global mode forbids to each thread that has not changed its mode.
pub fn refuse_in_global_capture() {
    assert!(!IS_GLOBAL.load(Relaxed) || MODE.get() != GLOBAL_MODE, "this invalidates a capture");
}

pub fn refuse_on_captured(stream: usize) {
    assert!(stream != STREAM.load(Relaxed), "this joins another library's graph");
}

export! {
    cuThreadExchangeStreamCaptureMode(mode: *mut u32) { *mode = MODE.replace(*mode) }
    cuStreamIsCapturing(stream: usize, status: *mut u32) { *status = (stream == STREAM.load(Relaxed)).into() }
    fakeCapture(stream: usize) { STREAM.store(stream, Relaxed) }
    fakeGlobalCapture() { IS_GLOBAL.store(true, Relaxed) }
    fakeCaptureMode() { MODE.get() }
}
