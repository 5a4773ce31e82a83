//! Futures on a device that faults or is left behind. Like `faults`, these must not run under
//! compute-sanitizer, which would report the fault and the memory in use at the exit.

use cuda_runtime::{Error, FaultKind, Result, cuda_kernel};

use crate::executor::{block_on, join_all};
use crate::futures::{LARGE, busy};
use crate::{child, delay, late_device, slow_fill, unordered_devices};

cuda_kernel! {
    __global__ void give_up(unsigned *x) { __trap(); }
}

fn is_trap<T>(result: &Result<T>) -> bool {
    matches!(result, Err(Error::Fault { kind: FaultKind::Trap, launches, .. })
        if launches.iter().any(|site| site.kernel == "give_up"))
}

#[test]
fn a_fault_wakes_every_future_on_every_stream() {
    let ended =
        child::run("futures_faults::a_fault_wakes_every_future_on_every_stream", &[], || {
            // The usual simulator returns a fault from its launch, before anything can wait for it.
            let device = late_device();
            let streams = (0..4).map(|_| device.new_stream()).collect::<Result<Vec<_>>>()?;
            let (mut x, mut large) = (device.zeros(1)?, device.zeros::<u32>(LARGE)?);
            // Loading a kernel or pinning memory could wait for the slow kernel.
            give_up::KERNEL.attributes(&device)?;
            block_on(x.to_vec_async())?;

            slow_fill(device.launch(1, 1), &mut x, 1, 20 * delay(&device))?;
            // SAFETY: it touches no memory.
            unsafe { give_up(device.launch(1, 1), &mut x) }?;
            let mut events = Vec::new();
            for stream in &streams {
                stream.copy(&x, large.slice_mut(..1))?;
                for _ in 0..25 {
                    events.push(stream.record()?);
                }
            }
            let downloads = [large.to_vec_async(), x.to_vec_async()];
            let events = join_all(events.into_iter().map(IntoFuture::into_future));
            assert!(events.iter().all(is_trap), "{events:?}");
            assert!(join_all(downloads).iter().all(is_trap));
            assert!(is_trap(&block_on(x.to_vec_async())) && is_trap(&device.synchronize()));
            Ok(())
        });
    assert_eq!(ended.code, Some(0), "{ended:?}");
}

#[test]
fn a_process_may_end_while_downloads_are_under_way() {
    let name = "futures_faults::a_process_may_end_while_downloads_are_under_way";
    let ended = child::run(name, &[], || {
        for device in unordered_devices() {
            let x = busy(&device, 8 * LARGE, 7)?;
            let first = x.to_vec_async();
            (0..8).for_each(|_| std::mem::forget([x.to_vec_async(), x.slice(..1).to_vec_async()]));
            assert_eq!(block_on(first)?[0], 7);
        }
        Ok(())
    });
    assert_eq!(ended.code, Some(0), "{ended:?}");
}
