//! Pools, and copies between GPUs.

use cuda_runtime::{Device, Error, Result};

use crate::harness::{calls, count, with_fake};

fn copy_between_gpus() -> Result<Vec<String>> {
    let gpus = Device::all()?;
    let (from, mut to) = (gpus[0].upload(&[4, 5])?, gpus[1].zeros(2)?);
    let made = calls(|| gpus[1].copy(&from, &mut to))?;
    assert_eq!(to.to_vec()?, [4, 5]);
    Ok(made)
}

#[test]
fn gpus_with_peer_access_copy_directly() {
    with_fake(&[("FAKE_PEER", "1")], || {
        let made = copy_between_gpus()?;
        assert_eq!(
            [
                "cuCtxEnablePeerAccess",
                "cuMemcpyPeerAsync",
                "cuStreamSynchronize",
                "cuMemPoolSetAccess"
            ]
            .map(|name| count(&made, name)),
            [2, 1, 0, 0]
        );
        Ok(())
    });
}

#[test]
fn gpus_without_peer_access_copy_through_the_host() {
    with_fake(&[], || {
        assert!(!copy_between_gpus()?.iter().any(|call| call.starts_with("cuMemcpyPeer")));
        Ok(())
    });
}

#[test]
fn memory_comes_from_the_pool_and_goes_back_without_a_wait() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let made = calls(|| device.zeros::<u8>(100).map(drop))?;
        let names =
            ["cuMemAllocFromPoolAsync", "cuMemFreeAsync", "cuMemAlloc_v2", "cuStreamSynchronize"];
        assert_eq!(names.map(|name| count(&made, name)), [1, 1, 0, 0]);
        Ok(())
    });
}

#[test]
fn a_pool_that_stops_at_a_third_leaves_all_the_memory_usable() {
    with_fake(&[("FAKE_POOL_DIVISOR", "3")], || {
        let device = Device::gpu(0)?;
        let total = device.memory()?.total;
        for pieces in [6, 1] {
            let held = (0..pieces).map(|_| device.zeros::<u8>(total / pieces));
            let held = held.collect::<Result<Vec<_>>>()?;
            assert!(matches!(device.zeros::<u8>(1), Err(Error::OutOfMemory { free: 0, .. })));
            drop(held);
            assert_eq!(device.memory()?.free, total);
        }
        let made = calls(|| device.zeros::<u8>(total / 3).map(drop))?;
        assert_eq!(count(&made, "cuMemFreeAsync"), 1);
        Ok(())
    });
}

#[test]
fn a_fill_is_one_memset_or_one_kernel_and_never_waits() {
    with_fake(&[("FAKE_STUCK", "1")], || {
        let device = Device::gpu(0)?;
        let mut words = device.zeros::<u32>(3 << 20)?;
        assert_eq!(calls(|| device.fill(&mut words, !0))?, ["cuMemsetD8Async"]);
        assert_eq!(calls(|| device.fill(&mut words, 0x0102_0102))?, ["cuMemsetD16Async"]);
        assert_eq!(calls(|| device.fill(words.cast_mut()?, [5u32; 3]))?, ["cuMemsetD32Async"]);
        assert_eq!(words.slice((3 << 20) - 2..).to_vec()?, [5, 5]);
        let made = calls(|| device.fill(words.cast_mut()?, [1u32, 2, 3]))?;
        let names = [
            "cuMemcpyHtoDAsync_v2",
            "cuLaunchKernel",
            "cuMemcpyDtoDAsync_v2",
            "cuStreamSynchronize",
        ];
        assert_eq!(names.map(|name| count(&made, name)), [1, 1, 0, 0]);
        assert_eq!(words.slice((3 << 20) - 4..).to_vec()?, [3, 1, 2, 3]);
        Ok(())
    });
}

#[test]
fn a_driver_without_a_compiler_fills_by_copies() {
    with_fake(&[("FAKE_NO_COMPILER", "1")], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1 << 18)?;
        let made = calls(|| device.fill(&mut x, 0.1f64))?;
        assert_eq!(
            ["cuLaunchKernel", "cuMemcpyDtoDAsync_v2"].map(|name| count(&made, name)),
            [0, 5]
        );
        assert!(x.to_vec()? == vec![0.1; 1 << 18]);
        Ok(())
    });
}

#[test]
fn finished_uploads_leave_their_pinned_memory_to_later_ones() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        let made = calls(|| (0..5000).try_for_each(|value| device.fill(&mut x, [value, -1])))?;
        assert_eq!(["cuMemHostAlloc", "cuMemFreeHost"].map(|name| count(&made, name)), [1, 0]);
        Ok(())
    });
}
