//! Capturing work and replaying it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cuda_runtime::{Device, Error, InOut, Result};

use crate::{affine, delay, device, mix, refusal, slow_fill, unordered_devices};

#[test]
fn a_graph_runs_only_when_replayed_and_in_order() -> Result<()> {
    for device in unordered_devices() {
        let (first, second) = (device.new_stream()?, device.new_stream()?);
        let mut x = device.upload(&[1])?;
        let graph = device.capture(|stream| {
            affine(stream.threads(1), &mut x, 10, 0, 1)?;
            affine(stream.threads(1), &mut x, 1, 7, 1)
        })?;
        assert_eq!(x.to_vec()?, [1]);
        slow_fill(device.launch(1, 1), &mut x, 2, delay(&device))?;
        // SAFETY: the graph uses only a buffer, through a trusted kernel.
        unsafe { first.replay(&graph).and_then(|()| second.replay(&graph)) }?;
        drop(graph);
        assert_eq!(x.to_vec()?, [277]);
    }
    Ok(())
}

#[test]
fn a_graph_keeps_its_memory_alive_and_copies_afresh() -> Result<()> {
    for device in unordered_devices() {
        let (mut input, mut output) = (device.pinned::<u32>(2)?, device.pinned::<u32>(2)?);
        let constant = device.upload(&[100, 200])?;
        let graph = device.capture(|stream| {
            let (mut copied, mut sum) = (stream.zeros(2)?, stream.zeros(2)?);
            stream.copy(&input, &mut copied)?;
            mix(stream.threads(2), &mut sum, &copied, 2)?;
            mix(stream.threads(2), &mut sum, &constant, 2)?;
            stream.copy(&sum, &mut output)
        })?;
        drop(constant);
        let _would_reuse_the_memory = device.upload(&[5u32, 5])?;
        for value in [1, 2] {
            input.fill(value);
            // SAFETY: no reference into either pinned array is live.
            unsafe { device.replay(&graph) }?;
            assert_eq!(*output, [31 * value + 100, 31 * value + 200]);
        }
    }
    Ok(())
}

#[test]
fn a_blocking_call_is_an_error_inside_a_capture() -> Result<()> {
    let device = device();
    let (mut x, event) = (device.upload(&[1])?, device.record()?);
    let empty = device.capture(|_| Ok(()))?;
    let graph = device.capture(|stream| {
        let refused = [
            (stream.synchronize(), "`synchronize`"),
            (stream.upload(&[1]).map(drop), "`upload`"),
            (affine(stream.threads(1), InOut(&mut [1]), 1, 1, 1), "`InOut`"),
            (stream.record().map(drop), "`record`"),
            (stream.wait(&event), "`wait`"),
            (stream.capture(|_| Ok(())).map(drop), "`capture`"),
            // SAFETY: the graph is empty.
            (unsafe { stream.replay(&empty) }, "`replay`"),
        ];
        for (result, call) in refused {
            assert!(matches!(refusal(result, &[call, "graph"]), Error::Capture { .. }));
        }
        affine(stream.threads(1), &mut x, 1, 1, 1)
    })?;
    // SAFETY: the graphs use at most a buffer, through a trusted kernel.
    unsafe {
        device.replay(&empty)?;
        device.replay(&graph)?;
        refusal(Device::simulator().replay(&graph), &["the graph belongs to"]);
    }
    assert_eq!(x.to_vec()?, [2]);
    Ok(())
}

#[test]
fn a_capture_that_fails_panics_or_leaks_its_stream_leaves_no_trace() -> Result<()> {
    let device = device();
    let mut x = device.upload(&[1])?;
    let mut leaked = None;
    let failed = device.capture(|stream| {
        leaked = Some(stream.clone());
        affine(stream.threads(1), &mut x, 5, 5, 1)?;
        stream.synchronize()
    });
    refusal(failed, &["`synchronize`"]);
    refusal(
        affine(leaked.unwrap().threads(1), &mut x, 5, 5, 1),
        &["after its closure has returned"],
    );
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        device.capture(|stream| {
            stream.zero(&mut x)?;
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(panicked.is_err());
    assert_eq!(x.to_vec()?, [1]);
    Ok(())
}
