//! The instances that a source makes itself.

#![forbid(unsafe_code)]

use cuda_runtime::{Device, Error, InOut, Result, cuda_kernel};

cuda_kernel! {
    #![checked(bump, ns::apply_Op_1)]
    #![requires(bump: cells.len() >= threads, bump_float_4: threads > 1)]

    template <typename T, int STEP> __global__ void bump(T *cells) { cells[threadIdx.x] += T(STEP); }
    template __global__ void bump<int, 1>(int *);
    template __global__ void bump<float, 4>(float *);
    template __global__ void bump<short, 2>(short *);

    namespace ns {
        enum class Op { Add, Mul };
        struct Operand { int value; };
        template <Op OP> __global__ void apply(int *x, Operand by) { *x = OP == Op::Add ? *x + by.value : *x * by.value; }
        template __global__ void apply<Op::Mul>(int *, Operand);
    }

    struct Settings { int unused; };
    struct Option { int unused; };
    template <typename T> __global__ void configure(T settings) {}
    template __global__ void configure(Settings);
    template __global__ void configure(Option);
}

// A second call that only makes instances, in the same module.
cuda_kernel! {
    template <int N> __global__ void idle() {}
    template __global__ void idle<1>();
}

struct Settings(&'static str);

fn bump_short_2() -> Option<Settings> {
    Some(Settings("the program's own"))
}

#[test]
fn each_has_a_launcher_and_options_take_its_name_or_its_templates() -> Result<()> {
    let (device, mut whole, mut real) = (Device::auto()?, [5], [0.5; 2]);
    bump_int_1(device.launch(1, 1), InOut(&mut whole))?;
    ns::apply_Op_1(device.launch(1, 1), InOut(&mut whole), ns::Operand { value: 7 })?;
    bump_float_4(device.launch(1, 2), InOut(&mut real))?;
    assert_eq!((whole, real, idle_1::KERNEL.name()), ([42], [4.5; 2], "idle_1"));
    for refused in [
        bump_int_1(device.launch(1, 2), InOut(&mut whole)),
        bump_float_4(device.launch(1, 1), InOut(&mut real)),
    ] {
        assert!(matches!(refused, Err(Error::ConditionFailed { .. })), "{refused:?}");
    }
    Ok(())
}

#[test]
fn neither_they_nor_their_types_take_a_name_from_the_program_or_the_prelude() {
    assert_eq!(bump_short_2().map(|it| it.0), Some("the program's own"));
    assert_eq!(configure_Settings::KERNEL.name(), "configure_Settings");
}

mod beside_a_glob {
    use super::*;

    cuda_kernel! {
        struct Settings { int unused; };
        template <typename T> __global__ void reset(Settings settings) {}
        template __global__ void reset<int>(Settings);
        namespace png { template <int N> __global__ void filter() {} template __global__ void filter<1>(); }
    }

    #[test]
    fn they_take_no_name_from_another_glob_a_crate_or_the_code_around_a_block() {
        assert_eq!((Settings("mine").0, reset_int::KERNEL.name()), ("mine", "reset_int"));
        assert_eq!(png::BitDepth::Eight as u8, 8);
        fn rest_2() -> i32 {
            2
        }
        {
            cuda_kernel! {
                template <int N> __global__ void rest() {}
                template __global__ void rest<1>();
                template __global__ void rest<2>();
            }
            assert_eq!((rest_1::KERNEL.name(), rest_2()), ("rest_1", 2));
        }
    }
}
