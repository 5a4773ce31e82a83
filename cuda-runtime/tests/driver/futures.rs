//! Futures on a driver whose events are never reached.

use std::time::Duration;

use cuda_runtime::{Device, Error, FaultKind};

use crate::harness::{call_fake, calls, count, with_fake};

#[test]
fn a_query_that_fails_stops_the_device_and_wakes_every_future() {
    with_fake(&[("FAKE_STUCK", "1")], || {
        // 999 is no fault, but after it nothing tells when a download is done with its memory.
        for (gpu, code, expected) in
            [(0, 700, FaultKind::IllegalAddress), (1, 999, FaultKind::Other)]
        {
            let device = Device::gpu(gpu)?;
            let (side, x) = (device.new_stream()?, device.zeros::<u32>(1)?);
            let (event, download) = (side.record()?.into_future(), x.to_vec_async());
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            let (event, download) = (runtime.spawn(event), runtime.spawn(download));
            runtime.block_on(tokio::task::yield_now());
            assert!(!event.is_finished() && !download.is_finished());

            call_fake("fakeFault", code);
            let download = runtime.block_on(download).unwrap().map(drop);
            for result in [runtime.block_on(event).unwrap(), download, side.synchronize()] {
                assert!(matches!(result, Err(Error::Fault { kind, .. }) if kind == expected));
            }
            call_fake("fakeFault", 0);
        }
        Ok(())
    });
}

#[test]
fn nothing_queries_the_event_of_a_dropped_future() {
    with_fake(&[("FAKE_STUCK", "1")], || {
        let device = Device::gpu(0)?;
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let live = call_fake("fakeLiveObjects", 0);
        runtime.spawn(device.record()?.into_future());
        runtime.block_on(tokio::task::yield_now());
        drop(runtime);
        // The thread may be in the middle of a query.
        while call_fake("fakeLiveObjects", 0) > live {
            std::thread::yield_now();
        }
        let later = calls(|| {
            std::thread::sleep(Duration::from_millis(20));
            Ok(())
        })?;
        assert_eq!(count(&later, "cuEventQuery"), 0);
        Ok(())
    });
}
