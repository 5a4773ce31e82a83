//! The three forms of a source, in each place where a call can stand.

use cuda_runtime::{Device, InOut, Launch, Out, Result, cuda_kernel};

/// Runs one thread of a kernel that writes at most four numbers.
fn output(kernel: impl FnOnce(Launch<'_>, Out<'_, i32>) -> Result<()>) -> [i32; 4] {
    let mut out = [0; 4];
    kernel(Device::auto().unwrap().launch(1, 1), Out(&mut out)).unwrap();
    out
}

#[test]
fn bare_tokens_keep_their_directives_and_their_lines() {
    const LINE: u32 = line!();
    cuda_kernel! {
        #include <cuda/std/limits>
        #define TWICE(v) (2 * (v))
        #define GROUPED (3)

        /// A doc comment is no directive.
        __global__ void bare(int *out) {
            out[0] = __LINE__;
            #pragma unroll
            for (int i = 0; i < GROUPED; ++i) out[1] += TWICE(1.f + 0x1p-1f);
            #if GROUPED > 2 // Nor is this.
            out[2] = cuda::std::numeric_limits<signed char>::max() - - 'a';
            #else
            out[2] = -1;
            #endif
            out[3] = sizeof("a\n" "é");
        }
    }
    // SAFETY: one thread, which writes four numbers.
    let out = output(|launch, out| unsafe { bare(launch, out) });
    assert_eq!(out, [LINE as i32 + 8, 9, 127 + 97, 5]);
}

#[test]
fn a_string_holds_what_rusts_lexer_rejects() {
    const LINE: u32 = line!();
    cuda_kernel! {
        r#"
        #define STAMP(name, value) \
            __global__ void set_##name(int *out) { out[0] = value; out[1] = 1'000 + '\101'; }
        STAMP(line, __LINE__)
        "#
    }
    // SAFETY: one thread, which writes two numbers.
    let out = output(|launch, out| unsafe { set_line(launch, out) });
    assert_eq!(out, [LINE as i32 + 5, 1065, 0, 0]);
}

cuda_kernel! {
    #![file("tests/binding/kernels/scale.cu")]
    #![include("tests/binding/kernels/include")]
    #![define(BASE = 2, ENABLED)]
    #![flags("--use_fast_math", "-O3", "-std=c++17")]
    #![instantiate(scale_f32 = scale<float, 2>, scale_u8 = scale<uint8_t, 5>)]

    __global__ void appended(int *out) { out[0] = FACTOR * ENABLED; }
}

#[test]
fn a_file_takes_options_and_inline_source() {
    let device = Device::auto().unwrap();
    let (mut floats, mut bytes) = ([1.0f32, 2.0], [1u8, 2]);
    // SAFETY: each has a thread for each element, and `appended` writes one number.
    unsafe {
        scale_f32(device.launch(1, 2), InOut(&mut floats)).unwrap();
        scale_u8(device.launch(1, 2), InOut(&mut bytes)).unwrap();
        assert_eq!(output(|launch, out| appended(launch, out))[0], 3);
    }
    assert_eq!((floats, bytes), ([6.0, 12.0], [15, 30]));
    assert_eq!(scale_f32::KERNEL.name(), "scale_f32");
    assert!(scale_f32::KERNEL.ptx().contains(".entry"));
}

macro_rules! stamp {
    ($($name:ident($ty:ty) = $value:expr, $base:literal;)*) => {
        cuda_kernel! {
            $(
                #define BASE $base
                #define VALUE $value * 10 + BASE
                __global__ void $name(int *out) {
                    out[0] = VALUE;
                    out[1] = sizeof($ty);
                    out[2] = __LINE__;
                }
                #undef BASE
                #undef VALUE
            )*
        }
    };
}
const STAMP_END: u32 = line!();

stamp! {
    first(short) = 1 + 2, 4;
    second(double) = 7, 5;
}

macro_rules! forward {
    ($(#![$option:meta])* $source:literal) => { cuda_kernel! { $(#![$option])* $source } };
}

forward! {
    #![define(VALUE = 11)]
    "__global__ void forwarded(int *out) { out[0] = VALUE; }"
}

#[test]
fn macro_rules_substitutes_into_the_source() {
    let line = STAMP_END as i32 - 8;
    // SAFETY: one thread each, which writes at most three numbers.
    unsafe {
        assert_eq!(output(|launch, out| first(launch, out)), [34, 2, line, 0]);
        assert_eq!(output(|launch, out| second(launch, out)), [75, 8, line, 0]);
        assert_eq!(output(|launch, out| forwarded(launch, out))[0], 11);
    }
}

#[test]
fn names_that_rust_reserves_are_kept_usable() {
    cuda_kernel! {
        enum mode { in, out };
        namespace mod {
            struct Result { int type; int self; };
            __global__ void match(int *launch, Result in, mode mode, int, int crate) {
                launch[0] = in.type + in.self + mode + crate;
            }
        }
        namespace { __global__ void hidden(int *out) { out[0] = 9; } }
    }
    let given = r#mod::Result { r#type: 1, self_: 10 };
    // SAFETY: one thread each, which writes one number.
    unsafe {
        assert_eq!(
            output(|launch, out| r#mod::r#match(launch, out, given, mode::out, 0, 100))[0],
            112
        );
        assert_eq!(output(|launch, out| hidden(launch, out))[0], 9);
    }
}
