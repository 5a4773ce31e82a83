//! Checked launches, whose logs are in the driver's mapped host memory.

use cuda_runtime::__private::{
    Arg, Argument, CheckTable, Facts, Image, KernelCode, Module, Param, Signature, kernel,
    launch_checked, pointer,
};
use cuda_runtime::{CheckKind, Device, Error, In, InOut, Kernel, Launch, Out, Result};

use crate::copy;
use crate::harness::{call_fake, calls, count, stderr_with_fake, with_fake};

static TABLE: CheckTable =
    CheckTable { sites: "write 0:0:4", lines: &[("put.cu", 3)], variables: &[] };
static MODULE: Module = Module::new("nvcc 12.0", &[Image::ptx("sm_75", "").with_checks(&TABLE)]);

/// Stores 1 at `x[index]`.
#[track_caller]
pub fn put(on: Launch<'_>, x: impl Argument<u32>, index: i64) -> Result<()> {
    // It has no loop, so the runtime tries it on mapped memory.
    const CODE: KernelCode =
        KernelCode { arch: "sm_75", launch_bounds: None, is_straight_line: true };
    const FACTS: Facts = Facts { code: &[CODE], ..Facts::NONE };
    const PARAMS: &[Param] = &[
        Param::Pointer { name: "x", element_size: 4, is_const: false },
        Param::Signed { name: "index" },
    ];
    static KERNEL: Kernel =
        kernel(&MODULE, Signature { facts: &FACTS, params: PARAMS, ..Signature::new("put") });
    // SAFETY: the fake's `put` takes these arguments and the hidden parameter.
    unsafe { launch_checked(on, &KERNEL, &mut [pointer(x), Arg::value(&index)]) }
}

#[track_caller]
fn index_and_count<T>(result: Result<T>) -> (i64, u32) {
    match result.err() {
        Some(Error::CheckFailed { index, further_failures, .. }) => (index, further_failures),
        other => panic!("no check failed: {other:?}"),
    }
}

#[test]
fn a_checked_launch_is_one_call_and_so_is_the_wait_that_finds_its_failure() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(4)?;
        put(device.launch(1, 1), &mut x, 3)?;
        let line = line!() + 1;
        assert_eq!(calls(|| put(device.launch(1, 1), &mut x, -2))?, ["cuLaunchKernel"]);
        let mut message = String::new();
        let made = calls(|| {
            message = device.synchronize().unwrap_err().to_string();
            Ok(())
        })?;
        assert_eq!(made, ["cuStreamSynchronize"]);
        let expected = format!(
            "out-of-bounds write of `x[-2]`, of 4 elements\n  \
             in kernel `put` at put.cu:3, block (0, 0, 0), thread (0, 0, 0)\n\
             note: `put` was launched at {}:{line}:29",
            file!()
        );
        assert_eq!(message, expected);
        assert_eq!(x.to_vec()?, [0, 0, 0, 1]);
        Ok(())
    });
}

#[test]
fn a_first_checked_launch_waits_for_nothing() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        let made = calls(|| put(device.launch(1, 1), &mut x, 0))?;
        let may_wait = |name: &String| name.contains("Synchronize") || name.contains("Pool");
        assert!(!made.iter().any(may_wait), "{made:?}");
        assert_eq!(made[made.len() - 2..], ["cuMemsetD8Async", "cuLaunchKernel"]);
        Ok(())
    });
}

#[test]
fn other_work_pays_nothing_once_the_checked_launches_are_settled() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let (mut x, mut large) = (device.zeros(1)?, vec![0; 8 << 20]);
        let mut waits = || -> Result<_> {
            let made = calls(|| copy::<u8>(device.launch(1, 1), Out(&mut large), In(&[1]), 1))?;
            Ok(count(&made, "cuStreamSynchronize"))
        };
        let usual = waits()?;
        put(device.launch(1, 1), &mut x, 0)?;
        assert_eq!([waits()?, waits()?], [usual + 1, usual]);
        Ok(())
    });
}

#[test]
fn a_cooperative_launch_first_zeroes_the_counter_of_its_sync() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        put(device.launch(1, 1), &mut x, 0)?;
        let made = calls(|| put(device.launch(1, 1).cooperative(), &mut x, 0))?;
        assert_eq!(made[made.len() - 2..], ["cuMemsetD8Async", "cuLaunchKernelEx"]);
        Ok(())
    });
}

#[test]
fn host_slices_stay_unchanged_on_each_route() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let (on, mut uploads) = (device.launch(1, 1), Vec::new());
        // After four calls that succeed, the small slice is tried on mapped memory.
        for len in [2 << 20, 4, 4, 4, 4, 4] {
            let mut x = vec![7; len];
            let made = calls(|| {
                assert_eq!(index_and_count(put(on, InOut(&mut x), -1)), (-1, 0));
                Ok(())
            })?;
            uploads.push(count(&made, "cuMemcpyHtoDAsync_v2").min(2));
            put(on, InOut(&mut x), 1)?;
            assert_eq!(x[..3], [7, 1, 7]);
        }
        assert_eq!(uploads, [2, 1, 1, 1, 1, 0]);
        let error = put(on, In(&[7]), 0).unwrap_err();
        assert!(matches!(error, Error::CheckFailed { kind: CheckKind::ReadOnlyWrite, .. }));
        Ok(())
    });
}

#[test]
fn launches_that_find_the_log_full_are_counted() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        for launches in [200, 1, 64, 65] {
            (1..=launches).try_for_each(|index| put(device.launch(1, 1), &mut x, index))?;
            assert_eq!(index_and_count(x.to_vec()), (1, launches as u32 - 1));
            device.synchronize()?;
        }
        Ok(())
    });
}

#[test]
fn a_fault_gives_the_check_that_failed_before_it() {
    let stderr = stderr_with_fake(&[], || {
        let device = Device::gpu(0)?;
        put(device.launch(1, 1), &mut device.zeros(1)?, 5)?;
        call_fake("fakeFault", 719);
        let error = device.synchronize().unwrap_err();
        assert!(matches!(error, Error::Fault { .. }));
        let expected =
            "this process\nnote: before that, a check failed: out-of-bounds write of `x[5]`";
        assert!(error.to_string().contains(expected), "{error}");
        Ok(())
    });
    assert!(stderr.is_none_or(|stderr| stderr.is_empty()));
}

#[test]
fn a_failure_that_nobody_collects_is_printed_at_exit() {
    // With this variable, the runtime also frees its logs for compute-sanitizer.
    let stderr = stderr_with_fake(&[("NV_SANITIZER_TEST", "1")], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        put(device.launch(1, 1), &mut x, 4)?;
        assert_eq!(index_and_count(device.synchronize()), (4, 0));
        put(device.launch(1, 1), &mut x, 5)?;
        put(device.new_stream()?.launch(1, 1), &mut x, 6)
    });
    if let Some(stderr) = stderr {
        let printed = ["`x[4]`", "`x[5]`", "`x[6]`"].map(|it| stderr.matches(it).count());
        assert_eq!(printed, [0, 1, 1], "{stderr}");
    }
}

#[test]
fn work_that_never_ends_does_not_hold_up_the_exit() {
    let stderr = stderr_with_fake(&[("FAKE_STUCK", "1")], || {
        let device = Device::gpu(0)?;
        put(device.launch(1, 1), &mut device.zeros(1)?, 4)
    });
    assert!(stderr.is_none_or(|stderr| stderr.contains("`x[4]`")));
}

#[test]
fn without_pinned_memory_a_checked_launch_is_refused() {
    with_fake(&[("FAKE_SPARSE", "1")], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        let result = put(device.launch(1, 1), &mut x, 0);
        assert!(matches!(result, Err(Error::OutOfHostMemory { .. })), "{result:?}");
        assert_eq!(x.to_vec()?, [0]);
        Ok(())
    });
}
