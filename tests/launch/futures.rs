//! Awaited events and `to_vec_async`, under an executor that is no more than a channel.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use cuda_runtime::{Buffer, Device, Element, Error, Result, Stream, cuda_kernel};

use crate::executor::{Task, block_on, join_all};
use crate::{affine, child, delay, device, refusal, slow_fill, unordered_devices};

cuda_kernel! {
    #![checked]
    __global__ void put(unsigned *x, int index, unsigned value) { x[index] = value; }
    __global__ void spoil(bool *flags) { ((unsigned char *)flags)[threadIdx.x] = 2 * threadIdx.x; }
}

/// More `u32`s than a slot of pinned memory holds.
pub const LARGE: usize = (1 << 18) + 1;

/// A buffer that a slow kernel has yet to fill with `value`, as far as its first element.
pub fn busy(stream: &Stream, len: usize, value: u32) -> Result<Buffer<u32>> {
    let mut x = stream.zeros(len)?;
    slow_fill(stream.launch(1, 1), &mut x, value, delay(&stream.device()))?;
    Ok(x)
}

fn is_failed_check<T>(result: &Result<T>) -> bool {
    matches!(result, Err(Error::CheckFailed { .. }))
}

#[test]
fn an_event_is_done_once_it_has_been_awaited() -> Result<()> {
    for device in unordered_devices() {
        let stream = device.new_stream()?;
        let (start, x, end) = (stream.record()?, busy(&stream, 1, 7)?, stream.record()?);
        block_on(&end)?;
        assert!(start.is_done()? && end.is_done()?);
        assert!(start.elapsed_since(&end)?.is_zero());
        assert_eq!(block_on(end), Ok(()));
        assert_eq!(x.to_vec()?, [7]);
    }
    Ok(())
}

#[test]
fn in_a_long_run_of_events_each_comes_after_the_work_before_it() -> Result<()> {
    for device in unordered_devices() {
        let stream = device.new_stream()?;
        let run = || (0..40).map(|_| stream.record()).collect::<Result<Vec<_>>>();
        let (mut x, first) = (busy(&stream, 1, 7)?, run()?);
        put(stream.launch(1, 1), &mut x, 1, 9)?;
        let second = run()?;
        assert!(join_all(first.iter().map(IntoFuture::into_future)).iter().all(Result::is_ok));
        assert!(join_all(second.iter().map(IntoFuture::into_future)).iter().all(is_failed_check));
        // The stream has reached them all, so the time goes on.
        std::thread::sleep(Duration::from_millis(2));
        assert!(stream.record()?.elapsed_since(&second[39])? >= Duration::from_millis(1));
    }
    Ok(())
}

#[test]
fn a_download_has_the_values_from_the_time_of_its_call() -> Result<()> {
    for device in unordered_devices() {
        for len in [1, 63, 64, 65, LARGE - 1, LARGE] {
            let (home, other) = (device.new_stream()?, device.new_stream()?);
            let mut expected = Vec::from_iter(0..len as u32);
            let mut x = home.upload(&expected)?;
            slow_fill(other.launch(1, 1), &mut x, 7, delay(&device))?;
            expected[0] = 7;
            let (whole, tail) = (x.to_vec_async(), x.slice_mut(1..).to_vec_async());
            other.zero(&mut x)?;
            let zeroed = x.slice(..).to_vec_async();
            drop((x, home, other));
            assert!(block_on(zeroed)? == vec![0; len]);
            assert!(block_on(tail)? == expected[1..]);
            assert!(block_on(whole)? == expected);
        }
    }
    Ok(())
}

#[test]
fn a_download_gives_valid_elements_of_any_size_and_alignment() -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C, align(512))]
    struct Wide(u8);

    let device = device();
    for len in [3, 4 * LARGE] {
        let mut flags = device.zeros::<bool>(len)?;
        spoil(device.launch(1, 3), &mut flags)?;
        let bytes = block_on(flags.to_vec_async())?.into_iter().map(u8::from);
        assert_eq!(Vec::from_iter(bytes.take(3)), [0, 1, 1]);
    }
    assert_eq!(block_on(device.upload(&[Wide(1), Wide(2)])?.to_vec_async())?, [Wide(1), Wide(2)]);
    assert_eq!(block_on(device.zeros::<[u8; 0]>(5)?.to_vec_async())?.len(), 5);
    Ok(())
}

#[test]
fn more_downloads_than_there_is_pinned_memory_for_all_arrive() -> Result<()> {
    for device in unordered_devices() {
        let stream = device.new_stream()?;
        let mut x = busy(&stream, LARGE - 1, 0)?;
        let mut download = |_| {
            affine(stream.launch(1, 1), &mut x, 1, 1, 1)?;
            Ok(x.to_vec_async())
        };
        let downloads = (0..80).map(&mut download).collect::<Result<Vec<_>>>()?;
        for (values, expected) in join_all(downloads).into_iter().zip(1..) {
            assert_eq!(values?[0], expected);
        }
    }
    Ok(())
}

#[test]
fn only_the_last_task_to_poll_a_future_needs_waking() -> Result<()> {
    for device in unordered_devices() {
        let stream = device.new_stream()?;
        let mut future = busy(&stream, 1, 7)?.to_vec_async();
        let values = match Task::new().poll(&mut future) {
            std::task::Poll::Ready(values) => values,
            std::task::Poll::Pending => block_on(future),
        };
        assert_eq!(values?, [7]);
    }
    Ok(())
}

#[test]
fn a_waker_that_panics_holds_up_no_other_future() -> Result<()> {
    struct Panics;
    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            std::panic::resume_unwind(Box::new(()));
        }
    }

    for device in unordered_devices() {
        let stream = device.new_stream()?;
        let x = busy(&stream, 1, 7)?;
        let (first, waker) = (pin!(stream.record()?.into_future()), Waker::from(Arc::new(Panics)));
        let _ = first.poll(&mut Context::from_waker(&waker));
        assert_eq!(block_on(x.to_vec_async())?, [7]);
    }
    Ok(())
}

#[test]
fn every_future_behind_a_failed_check_gets_its_error() -> Result<()> {
    for device in unordered_devices() {
        let (stream, other) = (device.new_stream()?, device.new_stream()?);
        let (mut x, mut large) = (busy(&stream, 1, 7)?, stream.zeros(LARGE)?);
        let (before, unrelated) = (stream.record()?, busy(&other, 1, 8)?);
        put(stream.launch(1, 1), &mut x, 1, 9)?;
        stream.copy(&x, large.slice_mut(..1))?;
        let events = [stream.record()?, stream.record()?, stream.record()?];
        let downloads = [x.to_vec_async(), x.to_vec_async(), large.to_vec_async()];
        let unrelated = unrelated.to_vec_async();

        // Each of these futures is made after the one before has returned the error.
        for event in events {
            refusal(block_on(event), &["out-of-bounds write of `x[1]`, of 1 element"]);
        }
        assert!(join_all(downloads).iter().all(is_failed_check));
        assert_eq!((block_on(before), block_on(unrelated)), (Ok(()), Ok(vec![8])));
        // The error is spent.
        assert_eq!((stream.synchronize(), block_on(stream.record()?)), (Ok(()), Ok(())));
        put(stream.launch(1, 1), &mut x, 0, 5)?;
        assert_eq!(block_on(x.to_vec_async())?, [5]);
    }
    Ok(())
}

#[test]
fn a_blocking_call_shares_a_failed_check_with_the_futures_that_exist() -> Result<()> {
    for device in unordered_devices() {
        let stream = device.new_stream()?;
        let mut x = stream.zeros(1)?;
        put(stream.launch(1, 1), &mut x, 1, 9)?;
        let (event, timed_out) = (stream.record()?, stream.record()?);
        drop((&timed_out).into_future());
        let (waiting, download) = (stream.record()?.into_future(), x.to_vec_async());
        let error = stream.synchronize().unwrap_err();
        assert_eq!((block_on(waiting), block_on(download)), (Err(error.clone()), Err(error)));
        assert_eq!((block_on(event), block_on(timed_out)), (Ok(()), Ok(())));
    }
    Ok(())
}

#[test]
fn a_future_that_is_dropped_or_forgotten_loses_no_failed_check() -> Result<()> {
    for device in unordered_devices() {
        let stream = device.new_stream()?;
        let mut x = stream.zeros(1)?;
        put(stream.launch(1, 1), &mut x, 1, 9)?;
        let event = stream.record()?;
        drop(((&event).into_future(), x.to_vec_async()));
        std::mem::forget(x.to_vec_async());
        while !event.is_done()? {
            std::thread::yield_now();
        }
        assert!(is_failed_check(&stream.synchronize()));
    }
    Ok(())
}

#[test]
fn a_download_beside_a_capture_must_not_read_what_the_graph_writes() -> Result<()> {
    let device = device();
    let (mut x, other) = (device.upload(&[1])?, device.upload(&[2])?);
    let captured = device.capture(|stream| {
        affine(stream.launch(1, 1), &mut x, 1, 1, 1)?;
        assert_eq!(block_on(other.to_vec_async())?, [2]);
        refusal(block_on(x.to_vec_async()), &["`to_vec_async` is not captured"]);
        Ok(())
    });
    refusal(captured, &["`to_vec_async` is not captured"]);
    Ok(())
}

#[test]
fn what_a_kernel_printed_is_out_when_its_event_has_been_awaited() {
    cuda_kernel! {
        #![checked]
        __global__ void greet() { printf("from the kernel\n"); }
    }
    let name = "futures::what_a_kernel_printed_is_out_when_its_event_has_been_awaited";
    let ended = child::run(name, &[], || {
        let device = Device::auto()?;
        greet(device.launch(1, 1))?;
        block_on(device.record()?)?;
        println!("from the host");
        Ok(())
    });
    assert_eq!(ended.stdout, "from the kernel\nfrom the host\n", "{ended:?}");
}
