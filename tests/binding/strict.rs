//! Generated code passes the strictest lints, and a trusted kernel needs no `unsafe`.

#![deny(clippy::pedantic, clippy::nursery, clippy::undocumented_unsafe_blocks)]
#![deny(
    missing_docs,
    missing_debug_implementations,
    unused,
    unused_qualifications,
    unreachable_pub
)]
#![deny(rust_2018_idioms, trivial_casts, trivial_numeric_casts, unsafe_code)]

use cuda_runtime::{Device, In, InOut, Input, Output, cuda_kernel};

cuda_kernel! {
    #![requires(shapes::AddTo: threads <= y.len(), threads <= x.len(), n.div_ceil(2) <= 8 || !(block.x > 1))]

    namespace shapes {
        enum kind { round, square };
        struct point { float X; kind k; bool seen; };
        __constant__ point origin;

        /// Adds [x] to *y*, like <b>`axpy`</b>.
        ///
        ///     this is not a doctest
        __global__ void AddTo(float *y, const float *x, int n, int a, int b, int c, int d, point unused) {
            y[threadIdx.x] += x[threadIdx.x] * n + origin.X;
        }
    }
}

#[allow(unsafe_code, reason = "`trust` counts as unsafe code")]
mod trusted {
    cuda_runtime::cuda_kernel! {
        #![requires(add: threads <= y.len(), threads <= x.len())]
        #![unsafe(trust(add))]
        __global__ void add(float *y, const float *x) {
            size_t i = blockIdx.x * blockDim.x + threadIdx.x;
            y[i] += x[i];
        }
    }
}

fn add_two(device: &Device, y: impl Output<f32>, x: impl Input<f32>) -> cuda_runtime::Result<()> {
    trusted::add(device.launch(1, 2), y, x)
}

#[test]
fn a_generic_wrapper_calls_a_trusted_kernel() {
    let device = Device::auto().unwrap();
    let mut y = [1.0, 2.0];
    add_two(&device, InOut(&mut y), In(&[10.0, 20.0])).unwrap();
    assert_eq!(y.map(f32::to_bits), [11.0, 22.0].map(f32::to_bits));
    let error = add_two(&device, InOut(&mut y), In(&[10.0])).unwrap_err().to_string();
    assert!(error.contains("threads <= x.len()"), "{error}");
}

mod own_types {
    #![forbid(
        unsafe_code,
        private_interfaces,
        private_bounds,
        non_local_definitions,
        unused_imports
    )]
    #![no_implicit_prelude]

    use ::cuda_runtime as gpu;
    use ::serde::Serialize;

    #[derive(::core::clone::Clone, ::core::marker::Copy, gpu::Element)]
    #[element(crate = gpu)]
    #[repr(C)]
    struct Mass {
        value: f32,
    }

    gpu::cuda_kernel! {
        #![checked]
        #![use(Mass = Mass, float2 = [f32; 2], Spare = Mass)]
        #![derive(ns::Grid: ::core::cmp::Eq, ::core::hash::Hash, Serialize)]
        struct Mass { float value; };
        struct Spare { float value; };
        namespace ns {
            struct Grid { char rows; alignas(8) int columns; };
            struct Load { Mass mass; float2 at; };
            __global__ void weigh(float2 *out, Load load, Grid grid) { out->y = load.mass.value * grid.rows; }
        }
    }

    #[::core::prelude::v1::test]
    fn the_options_for_types_need_no_prelude_and_no_unsafe() {
        gpu::cuda_kernel! {
            #![checked]
            #![use(Mass = Mass)]
            #![derive(Id: ::core::cmp::PartialOrd)]
            struct Mass { float value; };
            enum Id { First, Second };
            __global__ void halve(Mass *mass, Id id) { mass->value /= 1 + id; }
        }
        let (device, mut masses) = (gpu::Device::auto().unwrap(), [Mass { value: 4.0 }]);
        halve(device.launch(1, 1), gpu::InOut(&mut masses), Id::Second).unwrap();
        let load = ns::Load { mass: masses[0], ..::core::default::Default::default() };
        let grid = ns::Grid { rows: 3, ..::core::default::Default::default() };
        let mut out = [[0.0; 2]];
        ns::weigh(device.launch(1, 1), gpu::Out(&mut out), load, grid).unwrap();
        ::core::assert_eq!(out[0][1].to_bits(), 6.0f32.to_bits());
    }
}

mod generics {
    #![forbid(unsafe_code)]
    #![no_implicit_prelude]

    ::cuda_runtime::cuda_kernel! {
        #![checked]
        #![types(real: float, double)]
        #![generic(ns::fill<t: real, Step: [1, 2]>)]
        #![export(first, point)]
        #![requires(ns::fill: block.x * Step <= p.size[first])]
        constexpr int first = 0;
        struct point { int size[2]; };
        template <class T> struct wide { T all[2]; };
        namespace ns { template <class T, int N> __global__ void fill(T *x, wide<T> with, point p) { x[threadIdx.x * N] = with.all[1]; } }
        template <int N> __global__ void Idle() {}
        template __global__ void Idle<1>();
    }

    #[::core::prelude::v1::test]
    fn generics_and_exports_need_no_prelude_and_no_unsafe() {
        let (device, mut x) = (::cuda_runtime::Device::auto().unwrap(), [0.0f32; 3]);
        let (variant, with) = (ns::fill::VARIANTS[1], wide_float { all: [1.0, 2.0] });
        ns::fill(
            device.launch(1, 2),
            variant,
            ::cuda_runtime::Out(&mut x),
            with,
            point { size: [4, 0] },
        )
        .unwrap();
        ::core::assert_eq!(x.map(f32::to_bits), [2.0, 0.0, 2.0].map(f32::to_bits));
    }
}

mod checked {
    #![forbid(unsafe_code)]

    use cuda_runtime::{Device, Error, In, Out, cuda_kernel};

    cuda_kernel! {
        #![checked]
        #![requires(ns::reverse: x.len() > 0)]
        namespace ns {
            __global__ void reverse(int *y, int *x, int last) {
                __shared__ int tile[2][2];
                tile[0][threadIdx.x] = x[threadIdx.x];
                __syncthreads();
                y[threadIdx.x] = tile[0][last - threadIdx.x];
            }
        }
    }

    #[test]
    fn a_checked_kernel_is_safe_and_names_what_it_overran() {
        let (device, mut y) = (Device::auto().unwrap(), [0; 2]);
        ns::reverse(device.launch(1, 2), Out(&mut y), In(&[1, 2]), 1).unwrap();
        assert_eq!(y, [2, 1]);
        let empty = ns::reverse(device.launch(1, 2), Out(&mut y), In(&[]), 1);
        assert!(matches!(empty, Err(Error::ConditionFailed { .. })), "{empty:?}");
        let error = ns::reverse(device.launch(1, 2), Out(&mut y), In(&[1, 2]), 4).unwrap_err();
        let text = error.to_string();
        assert!(matches!(error, Error::CheckFailed { .. }), "{text}");
        assert!(text.contains("read of `tile[4]`, of 4 elements"), "{text}");
        assert!(text.contains(&format!("tests/binding/strict.rs:{}", line!() - 16)), "{text}");
    }
}
