//! Which embedded code each GPU gets.

use cuda_runtime::__private::{Image, Module};
use cuda_runtime::{Device, Error, Kernel};

use crate::harness::with_fake;
use crate::kernel_in;

/// Checks the image that a GPU of `arch` runs, of those named and the PTX for `sm_50`.
fn check(arch: &str, cases: &[(&[&'static str], &str)]) {
    with_fake(&[("FAKE_ARCH", arch)], || {
        for &(cubins, expected) in cases {
            // SAFETY: the fake reads nothing of an empty image.
            let cubins = cubins.iter().map(|arch| unsafe { Image::cubin(arch, b"") });
            let images = Vec::leak(cubins.chain([Image::ptx("sm_50", "")]).collect());
            let module = Box::leak(Box::new(Module::new("nvcc 12.0", images)));
            assert_eq!(kernel_in(module, "touch").attributes(&Device::gpu(0)?)?.arch, expected);
        }
        Ok(())
    });
}

#[test]
fn a_jetson_runs_only_its_own_machine_code() {
    check("87", &[(&["sm_80", "sm_86"], "sm_50"), (&["sm_86", "sm_87"], "sm_87")]);
}

#[test]
fn a_jetson_is_in_no_other_gpus_family() {
    check("101", &[(&["sm_100", "sm_100f"], "sm_50"), (&["sm_100f", "sm_101f"], "sm_101f")]);
}

#[test]
fn a_desktop_gpu_passes_over_a_jetsons_machine_code() {
    check("89", &[(&["sm_87"], "sm_50"), (&["sm_80", "sm_87"], "sm_80")]);
}

#[test]
fn text_is_never_loaded_as_machine_code() {
    static MODULE: Module = Module::new("nvcc 12.0", &[Image::ptx("sm_75", "\x7fELF")]);
    static KERNEL: Kernel = kernel_in(&MODULE, "touch");
    with_fake(&[], || {
        assert!(matches!(KERNEL.attributes(&Device::gpu(0)?), Err(Error::Load { .. })));
        Ok(())
    });
}
