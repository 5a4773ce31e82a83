//! The time that events measure. Only kernels that are meant to take time move it.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static NANOSECONDS: AtomicU64 = AtomicU64::new(0);
static EVENTS: Mutex<BTreeMap<usize, u64>> = Mutex::new(BTreeMap::new());

pub fn advance(nanoseconds: u64) {
    NANOSECONDS.fetch_add(nanoseconds, Relaxed);
}

pub fn record(event: usize) {
    EVENTS.lock().unwrap().insert(event, NANOSECONDS.load(Relaxed));
}

export! {
    cuEventElapsedTime(milliseconds: *mut f32, start: usize, end: usize) {
        let events = EVENTS.lock().unwrap();
        *milliseconds = (events[&end] - events[&start]) as f32 / 1e6
    }
}
