//! Each form of source, each option, and each place where the macro can stand.

use cuda_runtime::{Device, Out, Result};

/// What two threads of a kernel write.
macro_rules! written {
    ($device:expr, $kernel:path) => {{
        let mut out = [Default::default(); 2];
        // SAFETY: in each kernel here, a thread writes only the element at its own index.
        unsafe { $kernel($device.launch(1, 2), Out(&mut out)) }?;
        out
    }};
}

mod from_file {
    cuda_runtime::cuda_kernel! {
        #![file("tests/released/ca47543/kernels/ramp.cu")]
        #![include("tests/released/ca47543/kernels/include")]
        #![define(START = 3 + 1, WITH_EXTRA)]
        #![define(UNUSED = 0)]
        #![flags("--use_fast_math", "-DEXTRA=100")]
        #![flags("--fmad=false")]
        #![compiler(nvrtc)]
        #![allow(warnings)]
        #![instantiate(rising = ramp<float, 1>, falling = ramp<short, -1>)]
        #![instantiate(rising_wide = ramp<long long, 1>)]

        #ifdef WITH_EXTRA
        __global__ void extra(int *out) { int unused; out[threadIdx.x] = step_of(threadIdx.x) + EXTRA; }
        #endif
    }
}

#[test]
fn a_file_with_options() -> Result<()> {
    let device = Device::auto()?;
    assert_eq!(written!(device, from_file::rising), [4.0f32, 14.0]);
    assert_eq!(written!(device, from_file::falling), [-4i16, -14]);
    assert_eq!(written!(device, from_file::rising_wide), [4i64, 14]);
    assert_eq!(written!(device, from_file::extra), [104, 114]);
    Ok(())
}

#[test]
fn strings_in_a_function_body() -> Result<()> {
    use cuda_runtime::cuda_kernel as renamed;
    renamed!("__global__ void plain(int *out) { out[threadIdx.x] = sizeof(\"abc\"); }");
    renamed! {
        r#"
        #include <cstdint>
        #include <limits>
        #define LARGEST(bits) \
            __global__ void largest_##bits(uint##bits##_t *out) { \
                out[threadIdx.x] = std::numeric_limits<uint##bits##_t>::max() - threadIdx.x; \
            }
        LARGEST(8) LARGEST(64)
        "#
    }
    let device = Device::auto()?;
    assert_eq!(written!(device, plain), [4, 4]);
    assert_eq!(written!(device, largest_8), [255u8, 254]);
    assert_eq!(written!(device, largest_64), [u64::MAX, u64::MAX - 1]);
    Ok(())
}

macro_rules! constant_kernel {
    ($module:ident, $value:literal, $($architectures:tt)*) => {
        mod $module {
            cuda_runtime::cuda_kernel! {
                #![arch($($architectures)*)]
                __global__ void fill(int *out) { out[threadIdx.x] = $value; }
            }
        }
    };
}
constant_kernel!(open_ended, 80, sm_80..);
constant_kernel!(listed, 75, sm_75, sm_90a);

#[test]
fn architectures_through_macro_rules() -> Result<()> {
    // A GPU may be older than these.
    let device = Device::simulator();
    assert_eq!(written!(device, open_ended::fill), [80, 80]);
    assert_eq!(written!(device, listed::fill), [75, 75]);
    Ok(())
}
