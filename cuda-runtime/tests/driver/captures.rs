//! What the runtime does unasked must leave another library's streams and captures alone.

use std::time::{Duration, Instant};

use cuda_runtime::Device;

use crate::harness::{call_fake, with_fake};

/// More bytes than a slot of pinned memory holds.
const LARGE: usize = 2 << 20;

#[test]
fn futures_complete_during_a_global_capture() {
    with_fake(&[("FAKE_STUCK", "1")], || {
        let device = Device::gpu(0)?;
        let x = device.zeros::<u8>(LARGE)?;
        let (event, small, large) =
            (device.record()?.into_future(), x.slice(..1).to_vec_async(), x.to_vec_async());
        call_fake("fakeGlobalCapture", 0);
        call_fake("fakeUnstick", 0);
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            assert_eq!((event.await?, small.await?, large.await?.len()), ((), vec![0], LARGE));
            Ok(())
        })
    });
}

/// A wait that failed would give the host a reference to what the device still writes.
#[test]
fn a_global_capture_fails_no_wait() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let (x, mut host) = (device.upload(&[7])?, device.pinned(1)?);
        device.copy(&x, &mut host)?;
        call_fake("fakeGlobalCapture", 0);
        assert_eq!(*host, [7]);
        device.synchronize()?;
        assert_eq!(call_fake("fakeCaptureMode", 0), 0);
        Ok(())
    });
}

#[test]
fn a_download_does_not_keep_a_raw_stream() {
    with_fake(&[("FAKE_STUCK", "1")], || {
        const RAW: usize = 5;
        let device = Device::gpu(0)?;
        let free = device.memory()?.free;
        // SAFETY: the fake takes any number for a stream, and this one is left alone until the end
        // of the next statement.
        let stream = unsafe { device.stream_from_raw(std::ptr::without_provenance_mut(RAW)) }?;
        drop((stream.zeros::<u8>(LARGE)?.to_vec_async(), stream));
        call_fake("fakeCapture", RAW);
        call_fake("fakeUnstick", 0);
        let start = Instant::now();
        while device.memory()?.free < free {
            assert!(start.elapsed() < Duration::from_secs(60), "the snapshot is never freed");
            std::thread::yield_now();
        }
        Ok(())
    });
}

#[test]
#[cfg(feature = "cudarc-0_19")]
fn a_fill_records_nothing_on_another_stream_that_is_captured() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let other = device.new_stream()?;
        let (mut x, mut y) = (device.zeros::<f64>(1 << 13)?, other.zeros::<f64>(1)?);
        other.fill(&mut y, 0.1)?;
        call_fake("fakeCapture", other.as_raw().unwrap().addr());
        // These use up the block of pinned memory that holds the other stream's value.
        (0..8).try_for_each(|_| device.fill(&mut x, 0.2))?;
        call_fake("fakeCapture", usize::MAX);
        assert_eq!((x.to_vec()?, y.to_vec()?), (vec![0.2; 1 << 13], vec![0.1]));
        Ok(())
    });
}
