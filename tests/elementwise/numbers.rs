//! Each operation against the standard library's, for elements of each size.

use std::fmt::Debug;

use cuda_runtime::{Result, cuda_kernel, f16};

use crate::{Framed, device, lengths, running};

cuda_kernel! {
    #![types(Word: uint8_t, int16_t, unsigned, int64_t)]
    #![map(multiply_add<T: Word>)]
    #![reduce(dot = add<T: Word>(multiply<T>))]
    #![scan(prefix_sums = add<T: Word>)]
    #![filter(at_least<T: Word>)]
    template <typename T> __device__ T add(T a, T b) { return uint64_t(a) + b; }
    template <typename T> __device__ T multiply(T a, T b) { return uint64_t(a) * b; }
    template <typename T> __device__ T multiply_add(T a, T b, T c) { return add(multiply(a, b), c); }
    template <typename T> __device__ bool at_least(T x, T limit) { return x >= limit; }
}

/// `wrap` cuts a number to a `T`.
fn integers<T>(seed: u64, wrap: fn(i128) -> T) -> Result<()>
where
    T: Word + Ord + Debug + Into<i128>,
{
    let (device, rng) = (device(), &mut fastrand::Rng::with_seed(seed));
    let plus = |a: T, b: T| wrap(a.into() + b.into());
    let times = |a: T, b: T| wrap(a.into() * b.into());
    for length in lengths(&device, 65536 / size_of::<T>()) {
        let mut numbers = || Vec::from_iter((0..length).map(|_| wrap(rng.i128(..))));
        let (a, b, scalar) = (numbers(), numbers(), wrap(rng.i128(..)));
        let mut framed = |elements: &[T]| Framed::new(&device, rng, elements, wrap(77));
        let (x, y) = (framed(&a)?, framed(&b)?);
        let products = || a.iter().zip(&b).map(|(&a, &b)| times(a, b));

        let mut out = framed(&b)?;
        multiply_add(&device, out.view_mut(), x.view(), y.view(), scalar)?;
        out.assert_starts_with(&Vec::from_iter(products().map(|it| plus(it, scalar))));

        let total = dot(&device, scalar, x.view(), y.view())?;
        assert_eq!(total, products().fold(scalar, plus), "{length} elements");

        let mut out = framed(&b)?;
        prefix_sums(&device, out.view_mut(), x.view())?;
        out.assert_starts_with(&running(a.iter().copied(), plus));

        // With the least element as the limit, all are kept.
        let limit =
            if length % 3 == 0 { a.iter().copied().min().unwrap_or(scalar) } else { scalar };
        let (mut out, kept) =
            (framed(&b)?, Vec::from_iter(a.iter().copied().filter(|&it| it >= limit)));
        assert_eq!(at_least(&device, out.view_mut(), x.view(), limit)?, kept.len());
        out.assert_starts_with(&kept);
    }
    Ok(())
}

#[test]
fn bytes_agree() -> Result<()> {
    integers(1, |it| it as u8)
}

#[test]
fn shorts_agree() -> Result<()> {
    integers(2, |it| it as i16)
}

#[test]
fn words_agree() -> Result<()> {
    integers(3, |it| it as u32)
}

#[test]
fn longs_agree() -> Result<()> {
    integers(4, |it| it as i64)
}

mod floats {
    cuda_runtime::cuda_kernel! {
        #![reduce(total = add)]
        #![scan(prefix_sums = add, of_halves = narrow(add(widen)))]
        #![filter(not_above)]
        #include <cuda_fp16.h>
        __device__ float add(float a, float b) { return a + b; }
        __device__ float widen(half x) { return x; }
        __device__ half narrow(float x) { return x; }
        __device__ bool not_above(double x, double limit) { return !(x > limit); }
    }
}

#[test]
fn no_identity_is_made_up() -> Result<()> {
    let device = device();
    // One added zero would turn the sum positive.
    for length in [0, 1, 33, 5000] {
        let (zeros, mut out) = (device.upload(&vec![-0.0f32; length])?, device.zeros(length)?);
        assert!(floats::total(&device, -0.0, &zeros)?.is_sign_negative());
        floats::prefix_sums(&device, &mut out, &zeros)?;
        assert!(out.to_vec()?.iter().all(|it| it.is_sign_negative()));
    }
    Ok(())
}

#[test]
fn a_nan_spoils_only_what_follows_it_and_is_filtered_bit_for_bit() -> Result<()> {
    let (device, mut values) = (device(), vec![1.0f32; 9000]);
    values[4500] = f32::NAN;
    let (x, mut out) = (device.upload(&values)?, device.zeros(9000)?);
    floats::prefix_sums(&device, &mut out, &x)?;
    let sums = out.to_vec()?;
    assert!(sums[4499] == 4500.0 && sums[4500..].iter().all(|it| it.is_nan()));
    assert!(floats::total(&device, 0.0, &x)?.is_nan());

    let edges = [f64::from_bits(!0), 1.0, -0.0, f64::INFINITY, f64::NAN, 0.0, 5e-324];
    let mut out = device.zeros(edges.len())?;
    let kept = floats::not_above(&device, &mut out, &device.upload(&edges)?, 0.0)?;
    let bits = Vec::from_iter(out.slice(..kept).to_vec()?.into_iter().map(f64::to_bits));
    assert_eq!(bits, [0, 2, 4, 5].map(|at| edges[at].to_bits()));
    Ok(())
}

#[test]
fn float_sums_have_the_same_bits_on_every_run_at_every_alignment_and_on_every_device() -> Result<()>
{
    let (device, rng) = (device(), &mut fastrand::Rng::with_seed(5));
    let values = Vec::from_iter((0..210_000).map(|it| ((it * 7919 % 1009) as f32 - 500.0) / 3.0));
    for _ in 0..if device.is_simulator() { 2 } else { 50 } {
        let (x, mut out) = (Framed::new(&device, rng, &values, 0.0)?, device.zeros(values.len())?);
        floats::prefix_sums(&device, &mut out, x.view())?;
        let digest = out.to_vec()?.iter().fold(0u32, |all, it| all.wrapping_mul(31) ^ it.to_bits());
        let total = floats::total(&device, 0.0, x.view())?;
        assert!(
            (f64::from(total) - values.iter().map(|&it| f64::from(it)).sum::<f64>()).abs() < 1.0
        );
        // The simulator and an H100 both give these. They change only with the size of a tile.
        assert_eq!((total.to_bits(), digest), (1_216_925_706, 3_779_837_761));
    }
    Ok(())
}

#[test]
fn a_scan_combines_in_the_operators_type() -> Result<()> {
    let (device, rng) = (device(), &mut fastrand::Rng::with_seed(6));
    // A sum of halves would stop at 2048.
    for length in [7, 8200, 8200, 8200] {
        let x = Framed::new(&device, rng, &vec![f16::ONE; length], f16::MAX)?;
        let mut out = Framed::new(&device, rng, &vec![f16::ZERO; length], f16::MAX)?;
        floats::of_halves(&device, out.view_mut(), x.view())?;
        out.assert_starts_with(&Vec::from_iter((1..=length).map(|it| f16::from_f32(it as f32))));
    }
    Ok(())
}
