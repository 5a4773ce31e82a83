//! Which embedded code a device runs, and what it says when there is none.

use cuda_runtime::__private::{Image, Module, Signature, kernel};
use cuda_runtime::{Device, Error, Kernel, Out, Result, cuda_kernel};

use crate::{device, refusal};

cuda_kernel! {
    #![arch(sm_75)]
    __global__ void oldest(int *out) { *out = __CUDA_ARCH__; }
}

cuda_kernel! {
    #![arch(sm_75, sm_80, sm_90)]
    __global__ void nearest(int *out) { *out = __CUDA_ARCH__; }
}

cuda_kernel! {
    #![arch(sm_75, sm_120a)]
    __global__ void everywhere() {}
    #if __CUDA_ARCH__ >= 1200
    __global__ void hidden() {}
    #endif
}

fn arch(device: &Device) -> u32 {
    device.attributes().compute_capability.map(|(major, minor)| major * 10 + minor).unwrap()
}

#[test]
fn ptx_is_the_fallback_on_a_newer_device() -> Result<()> {
    let (device, mut out) = (device(), [0]);
    // SAFETY: one thread writes one element.
    unsafe { oldest(device.launch(1, 1), Out(&mut out)) }?;
    let attributes = oldest::KERNEL.attributes(&device)?;
    assert_eq!((out, attributes.arch, attributes.from_ptx), ([750], "sm_75", arch(&device) > 75));
    Ok(())
}

#[test]
fn the_nearest_architecture_wins() -> Result<()> {
    let (device, mut out) = (device(), [0]);
    // SAFETY: one thread writes one element.
    unsafe { nearest(device.launch(1, 1), Out(&mut out)) }?;
    assert_eq!(
        Some(out[0]),
        [900, 800, 750].into_iter().find(|&image| image <= arch(&device) as i32 * 10)
    );
    assert_eq!(
        nearest::KERNEL.attributes(&device)?.from_ptx,
        device.is_simulator() || arch(&device) >= 100
    );
    Ok(())
}

#[test]
fn a_kernel_that_the_architecture_hides_says_where_it_exists() -> Result<()> {
    let device = Device::simulator();
    // SAFETY: the kernels do nothing.
    unsafe {
        refusal(hidden(device.launch(1, 1)), &["`hidden`", "__CUDA_ARCH__", "exists for sm_120a"]);
        everywhere(device.launch(1, 1))
    }
}

/// A kernel whose images no compiler would give.
macro_rules! handmade {
    ($($image:expr),*) => {{
        static MODULE: Module = Module::new("NVRTC 99.1", &[$($image),*]);
        static KERNEL: Kernel = kernel(
            &MODULE,
            Signature::new("broken"),
        );
        &KERNEL
    }};
}

#[test]
fn with_no_suitable_image_the_error_names_both_sides_and_the_fix() {
    let device = device();
    let kernel = handmade!(Image::ptx("sm_980a", ""), Image::ptx("sm_990", ""));
    let ours = format!("add `sm_{}`", arch(&device));
    let error = refusal(
        kernel.attributes(&device),
        &["`broken`", "NVRTC 99.1", "sm_980a PTX, sm_990 PTX", &ours],
    );
    assert!(matches!(error, Error::Load { name: "broken", .. }));
}

#[test]
#[ignore = "needs a GPU"]
fn a_refused_image_shows_the_drivers_log() -> Result<()> {
    let device = Device::gpu(0)?;
    let kernel = handmade!(Image::ptx("sm_75", ".version 99.1\n.target sm_75\n.address_size 64\n"));
    let (major, minor) = device.attributes().cuda_version.unwrap();
    let driver = format!("driver for CUDA {major}.{minor}");
    let error = refusal(
        kernel.attributes(&device),
        &[device.name(), &driver, "sm_75 PTX: CUDA_ERROR_", ".version 99.1", "update the driver"],
    );
    println!("{error}");
    device.synchronize()
}
