//! A launch leaves nothing behind, on the heap or in the driver.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use cuda_runtime::{Device, In, Out, Result, Sampling};

use crate::arrays::describe;
use crate::checked::put;
use crate::harness::{call_fake, with_fake};
use crate::launches::{DIRTY, Gappy};
use crate::{copy, touch};

struct Counting;

thread_local!(static LIVE_BYTES: Cell<isize> = const { Cell::new(0) });
thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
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

#[test]
fn a_checked_launch_allocates_nothing() {
    with_fake(&[], || {
        log::set_max_level(log::LevelFilter::Off);
        let device = Device::gpu(0)?;
        let (mut first, mut second) = (device.zeros(4)?, device.zeros(4)?);
        put(device.launch(1, 1), &mut first, 0)?;
        let before = ALLOCATIONS.get();
        for index in 0..1000 {
            put(device.launch(1, 1), &mut first, index)?;
            put(device.launch(1, 1), second.slice_mut(index as usize % 2..), index)?;
        }
        assert_eq!(ALLOCATIONS.get(), before);
        assert!(device.synchronize().is_err());
        Ok(())
    });
}

#[test]
fn checked_launches_leak_no_byte_and_no_driver_object() {
    with_fake(&[], || {
        log::set_max_level(log::LevelFilter::Off);
        let device = Device::gpu(0)?;
        let (mut x, mut unread) = (device.zeros(1)?, device.zeros(1)?);
        let mut held_after = |rounds| -> Result<_> {
            for _ in 0..rounds {
                // Each of these streams takes over the log of an earlier one.
                put(device.new_stream()?.launch(1, 1), &mut x, 1)?;
                assert!(x.to_vec().is_err());
                assert!(put(device.launch(1, 1), Out(&mut [0]), 1).is_err());
                // Nobody collects this failure.
                put(device.new_stream()?.launch(1, 1), &mut unread, 1)?;
                put(device.launch(1, 1), &mut device.zeros(1)?, 0)?;
            }
            Ok((LIVE_BYTES.get(), call_fake("fakeLiveObjects", 0)))
        };
        let (early, late) = (held_after(1200)?, held_after(1200)?);
        // The lists of streams are pruned in batches, so allow for far less than one stream a round.
        assert!(late.0 < early.0 * 5 / 4 && late.1 < early.1 * 5 / 4, "{early:?} grew to {late:?}");
        Ok(())
    });
}

#[test]
fn images_leak_no_byte_and_no_driver_object() {
    with_fake(&[], || {
        log::set_max_level(log::LevelFilter::Off);
        let device = Device::gpu(0)?;
        let (side, mut kept) = (device.new_stream()?, device.image::<u8>((4, 4))?);
        let mut held_after = |rounds| -> Result<_> {
            for _ in 0..rounds {
                let mut image = side.image::<u8>((4, 4))?;
                image.copy_from_slice(&[1; 16])?;
                device.copy(&image, &mut kept)?;
                for image in [&image, &kept] {
                    describe(&side, image.texture(Sampling::default())?)?;
                    image.surface()?;
                }
                kept.to_vec()?;
            }
            Ok((LIVE_BYTES.get(), call_fake("fakeLiveObjects", 0)))
        };
        assert_eq!(held_after(200)?, held_after(600)?);
        Ok(())
    });
}
