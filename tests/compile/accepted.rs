//! What must compile around `map`, `reduce`, `scan` and `filter`, under the strictest lints.

#![deny(clippy::pedantic, clippy::nursery, missing_docs, missing_debug_implementations, unused)]
#![deny(
    unused_qualifications,
    unreachable_pub,
    rust_2018_idioms,
    trivial_casts,
    trivial_numeric_casts
)]

use cuda_runtime::{Device, Float2, Half2, In, InOut, Indices, Out, Result, f16};

mod generic {
    #![forbid(unsafe_code, private_interfaces, private_bounds, unused_imports)]
    #![no_implicit_prelude]

    ::cuda_runtime::cuda_kernel! {
        #![types(Real: half, double)]
        #![map(ns::scale<T: Real, N: [2, 3]>)]
        #![reduce(sum = add<Acc<T>::type>(widen<T: Real>), same = add<T: Real>)]
        template <class T> struct Acc { using type = T; };
        template <> struct Acc<half> { using type = float; };
        template <class T> __device__ typename Acc<T>::type widen(T x) { return x; }
        template <class T> __device__ T add(T a, T b) { return a + b; }
        namespace ns {
            template <class T, int N> __device__ T scale(T x, typename Acc<T>::type) { return x * T(N); }
        }
    }
}

#[test]
fn a_type_parameter_is_inferred_from_a_buffer() -> Result<()> {
    use generic::{ns, same, sum};
    let (device, halves) = (Device::auto()?, [f16::MAX; 2]);
    let wide: <f16 as generic::Real>::Arg1 = sum(&device, 0.0, In(&halves))?;
    assert_eq!(wide.to_string(), "131008");
    let (x, mut y) = (device.upload(&[1.5_f64, 2.0])?, device.zeros(2)?);
    ns::scale(&device, ns::scale::Variant { N: 3 }, &mut y, &x, 0.0)?;
    assert_eq!(same(&device, 0.0, &y)?.to_string(), "10.5");
    sum::to::<f64>(&device, y.slice_mut(..1), 1.0, &x)?;
    assert_eq!(y.to_vec()?, [4.5, 6.0]);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, cuda_runtime::Element)]
#[repr(C)]
struct Own {
    value: i32,
}

cuda_runtime::cuda_kernel! {
    #![checked(checked)]
    #![unsafe(trust(trusted))]
    #![use(Own = Own)]
    #![map(names, flag = Flagged::make, shift, packed)]
    #![filter(to = clashing)]
    #include <cuda_fp16.h>
    enum class Side : short { Left, Right };
    struct Own { int value; };
    struct Flagged {
        const int value;
        bool is_right;
        __device__ Flagged(int value, bool is_right) : value(value), is_right(is_right) {}
        static __device__ Flagged make(Own own, Side side) { return {own.value, side == Side::Right}; }
    };
    __constant__ int offset = 100;
    __device__ int shift(int x) { return x + offset; }
    __device__ half2 packed(float2 x, half2 y) { return __float22half2_rn(x) + y; }
    __device__ int names(int result, int stream, int length, int fn, int self, int) {
        return result + stream + length + fn + self;
    }
    __device__ bool clashing(size_t kept, int result, int initial) { return result > initial; }
    __global__ void checked(int *x) { *x = shift(*x); }
    __global__ void trusted() {}
    __global__ void unchecked(int *x) { *x += 1; }
}

#[test]
fn parameters_may_have_any_name() -> Result<()> {
    let (device, mut out, mut positions) = (Device::auto()?, [0; 2], [0; 2]);
    names(&device, Out(&mut out), In(&[1, 2]), 10, 100, 1000, Indices, 0)?;
    assert_eq!(out, [1111, 1113]);
    let kept = to(&device, Out(&mut positions), Indices, In(&out), 1112)?;
    assert_eq!(positions[..kept], [1_usize]);
    Ok(())
}

#[test]
fn elements_may_be_structs_enums_and_vectors() -> Result<()> {
    let (device, mut flagged) = (Device::auto()?, [Flagged::default()]);
    flag(&device, Out(&mut flagged), In(&[Own { value: 7 }]), Side::Right)?;
    assert_eq!(flagged, [Flagged { value: 7, is_right: true }]);

    let pair = |x, y| Half2::from([x, y].map(f16::from_f32));
    let mut sums = [pair(0.0, 0.0); 2];
    packed(
        &device,
        Out(&mut sums),
        Float2::from([1.0, 2.0]),
        In(&[pair(0.5, 0.25), pair(3.0, 4.0)]),
    )?;
    assert_eq!(sums, [pair(1.5, 2.25), pair(4.0, 6.0)]);
    Ok(())
}

#[test]
fn operations_stand_beside_kernels_of_each_kind() -> Result<()> {
    let (device, mut x) = (Device::auto()?, [0]);
    shift(&device, Out(&mut x), 1)?;
    checked(device.launch(1, 1), InOut(&mut x))?;
    trusted(device.launch(1, 1))?;
    // SAFETY: one thread writes the one element.
    unsafe { unchecked(device.launch(1, 1), InOut(&mut x)) }?;
    assert_eq!(x, [202]);
    Ok(())
}
