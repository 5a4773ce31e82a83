//! The driver backend against a fake driver, which can also be old, broken or sparse.

#![cfg(target_os = "linux")]

mod arrays;
mod captures;
mod checked;
mod futures;
mod harness;
mod images;
mod launches;
mod leaks;
mod limits;
mod listing;
mod memory;
mod pinned;
mod tuning;

use cuda_runtime::__private::{
    Arg, Facts, Image, KernelCode, Module, Signature, kernel, launch, pointer,
};
use cuda_runtime::{
    Buffer, Device, Error, FaultKind, Input, Kernel, Launch, Output, Result, Stream,
};
use harness::{call_fake, calls, count, with_fake};

static MODULE: Module = Module::new("nvcc 12.0", &[Image::ptx("sm_75", ".entry copy() { ret; }")]);

/// One of the fake's kernels. Only conditions and messages need the parameters.
const fn kernel_in(module: &'static Module, name: &'static str) -> Kernel {
    kernel(module, Signature::new(name))
}

#[track_caller]
fn touch(stream: &Stream, x: &mut Buffer<u32>) -> Result<()> {
    static KERNEL: Kernel = kernel_in(&MODULE, "touch");
    // SAFETY: the fake checks each access.
    unsafe { launch(stream.launch(1, 1), &KERNEL, &mut [pointer::<u32, _>(x)]) }
}

fn copy<T>(on: Launch<'_>, to: impl Output<u8>, from: impl Input<T>, bytes: usize) -> Result<()> {
    // It has no loop, so the runtime tries it on mapped memory.
    const CODE: KernelCode =
        KernelCode { arch: "sm_75", launch_bounds: None, is_straight_line: true };
    const FACTS: Facts = Facts { code: &[CODE], ..Facts::NONE };
    static KERNEL: Kernel = kernel(&MODULE, Signature { facts: &FACTS, ..Signature::new("copy") });
    // SAFETY: the fake checks each access.
    unsafe { launch(on, &KERNEL, &mut [pointer(to), pointer(from), Arg::value(&bytes)]) }
}

#[test]
fn a_driver_for_cuda_11_is_too_old() {
    with_fake(&[("FAKE_VERSION", "11080")], || {
        let message = Device::gpu(0).unwrap_err().to_string();
        assert!(message.contains("only CUDA 11.8") && message.contains("525"), "{message}");
        Ok(())
    });
}

#[test]
fn a_code_from_a_future_driver_is_reported() {
    with_fake(&[("FAKE_INIT", "12345")], || {
        assert!(
            matches!(Device::all(), Err(Error::NoDriver { reason, .. }) if reason.contains("error 12345"))
        );
        Ok(())
    });
}

#[test]
fn what_a_driver_lacks_is_done_without_or_named() {
    with_fake(&[("FAKE_VERSION", "14010"), ("FAKE_SPARSE", "1")], || {
        let device = Device::gpu(0)?;
        let attributes = device.attributes();
        assert_eq!(
            (attributes.compute_capability, attributes.cuda_version, attributes.warp_size),
            (Some((8, 6)), Some((14, 1)), None)
        );
        assert_eq!(device.upload(&[1, 2, 3])?.to_vec()?, [1, 2, 3]);
        let message = device.capture(|_| Ok(())).unwrap_err().to_string();
        assert!(message.contains("has no cuStreamBeginCapture_v2"), "{message}");
        Ok(())
    });
}

#[test]
fn a_launch_is_one_call_until_its_buffer_changes_stream() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let (side, mut x) = (device.new_stream()?, device.zeros(1)?);
        touch(&device, &mut x)?;
        assert_eq!(calls(|| touch(&device, &mut x))?, ["cuLaunchKernel"]);
        assert!(calls(|| touch(&side, &mut x))?.contains(&"cuStreamWaitEvent".into()));
        assert_eq!(calls(|| touch(&side, &mut x))?, ["cuLaunchKernel"]);
        Ok(())
    });
}

#[test]
fn a_launch_survives_another_librarys_change_of_context() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        touch(&device, &mut x)?;
        call_fake("cuCtxSetCurrent", 2);
        assert_eq!(calls(|| touch(&device, &mut x))?, ["cuLaunchKernel"; 2]);
        assert_eq!(calls(|| touch(&device, &mut x))?, ["cuLaunchKernel"]);
        Ok(())
    });
}

#[test]
fn a_launch_that_meets_a_fault_is_not_made_again() {
    with_fake(&[("FAKE_LAUNCH", "700")], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        let made = calls(|| {
            assert!(matches!(touch(&device, &mut x), Err(Error::Fault { .. })));
            Ok(())
        })?;
        assert_eq!(count(&made, "cuLaunchKernel"), 1);
        Ok(())
    });
}

#[test]
fn a_panicking_logger_costs_no_wait() {
    with_fake(&[("LOGGER_PANICS", "1")], || {
        let device = Device::gpu(0)?;
        let (side, mut x) = (device.new_stream()?, device.zeros(1)?);
        assert!(calls(|| touch(&side, &mut x))?.contains(&"cuStreamWaitEvent".into()));
        Ok(())
    });
}

#[test]
fn a_fault_lists_the_launches_in_flight_and_spares_the_other_gpu() {
    with_fake(&[("FAKE_SYNCHRONIZE", "700")], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        touch(&device, &mut x)?;
        (0..1000).try_for_each(|_| touch(&device, &mut x))?;
        let error = device.synchronize().unwrap_err();
        assert!(
            matches!(&error, Error::Fault { kind: FaultKind::IllegalAddress, launches, .. } if launches.len() == 2)
        );
        let message = error.to_string();
        assert_eq!(
            message.matches(&format!("`touch` was launched at {}:", file!())).count(),
            2,
            "{message}"
        );
        assert_eq!(touch(&device, &mut x), Err(error));
        Device::gpu(1)?.new_stream().map(drop)
    });
}
