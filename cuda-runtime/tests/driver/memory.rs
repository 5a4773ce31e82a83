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
