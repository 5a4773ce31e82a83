//! A launch leaves nothing behind, on the heap or in the driver.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use cuda_runtime::{Device, In, Out, Result};

use crate::harness::{call_fake, with_fake};
use crate::launches::{DIRTY, Gappy};
use crate::{copy, touch};

struct Counting;

thread_local!(static LIVE_BYTES: Cell<isize> = const { Cell::new(0) });

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn launches_leak_no_byte_and_no_driver_object() {
    with_fake(&[], || {
        log::set_max_level(log::LevelFilter::Off);
        let device = Device::gpu(0)?;
        let (side, mut x, pinned) = (device.new_stream()?, device.zeros(1)?, device.pinned(1)?);
        let mut held_after = |rounds| -> Result<_> {
            for _ in 0..rounds {
                touch(&device, &mut x)?;
                touch(&side, &mut x)?;
                side.copy(&pinned, &mut x)?;
                copy::<u32>(device.launch(1, 1).cooperative(), &mut side.zeros(4)?, &x, 4)?;
                copy::<Gappy>(device.launch(1, 1), Out(&mut [0; 5]), In(&[DIRTY]), 5)?;
            }
            Ok((LIVE_BYTES.get(), call_fake("fakeLiveObjects", 0)))
        };
        // The second run is long enough for a vector that grows in each round to double.
        assert_eq!(held_after(200)?, held_after(1000)?);
        Ok(())
    });
}
