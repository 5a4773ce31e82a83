//! Kernels that compute each element on its own. They stride over the grid, so any launch suits.

use std::iter::zip;

use cuda_runtime::{Fp8E4M3, In, InOut, Null, Out, Result, bf16, f16};

use super::{assert_close, device, random};
use crate::kernels::{affine, binary, cast, fill, ternary, unary};

/// No multiple of a block or a vector, so that each kernel's tail runs too.
const N: usize = 1003;

#[test]
fn affine_f32_of_a_transposed_matrix() -> Result<()> {
    let (x, mut y) = (random(1, 17 * 59, f32::from), vec![0.0; N]);
    let layout = [59, 17, 1, 59];
    // The layout covers the N elements of `x`, and `y` holds N.
    launch!(affine::affine_f32(
        device().launch(2, 128),
        N,
        2,
        In(&layout),
        In(&x),
        Out(&mut y),
        1.5,
        -0.3,
    ))?;
    let expected: Vec<f32> = (0..N).map(|i| x[i % 17 * 59 + i / 17].mul_add(1.5, -0.3)).collect();
    assert_eq!(y, expected);
    Ok(())
}

#[test]
fn affine_i64_in_place() -> Result<()> {
    let mut x = random(2, N, |x| (x * 1e15) as i64);
    let expected: Vec<i64> = x.iter().map(|x| x * -7 + (1 << 40)).collect();
    // With a null input it reads and writes the N elements of its output.
    launch!(affine::affine_i64(device().threads(N), N, 1, Null, Null, InOut(&mut x), -7, 1 << 40))?;
    assert_eq!(x, expected);
    Ok(())
}

/// Tests kernels that take contiguous inputs of N elements and write one output, bit for bit.
macro_rules! exact {
    ($($module:ident::$kernel:ident($($input:ident: $convert:expr),+) => $reference:expr;)*) => {$(
        #[test]
        fn $kernel() -> Result<()> {
            let mut seeds = 0..;
            $(let $input = random(seeds.next().unwrap(), N, $convert);)+
            let mut found = vec![Default::default(); N];
            // Each buffer holds N elements.
            launch!($module::$kernel(device().launch(3, 64), N, 1, Null, $(In(&$input),)+ Out(&mut found)))?;
            let expected: Vec<_> = (0..N).map(|i| { $(let $input = $input[i];)+ $reference }).collect();
            assert_eq!(found, expected);
            Ok(())
        }
    )*};
}

exact! {
    binary::badd_f32(x: f32::from, y: f32::from) => x + y;
    binary::bdiv_f32(x: f32::from, y: f32::from) => x / y;
    binary::bmul_f16(x: f16::from_f32, y: f16::from_f32) => x * y;
    binary::badd_bf16(x: bf16::from_f32, y: bf16::from_f32) => x + y;
    binary::bmaximum_bf16(x: bf16::from_f32, y: bf16::from_f32) => x.max(y);
    binary::bmul_u32(x: f32::to_bits, y: f32::to_bits) => x.wrapping_mul(y);
    binary::bdiv_i64(x: |x| (x * 1e17) as i64, y: |y| (y * 1e4) as i64 | 1) => x / y;
    binary::lt_f16(x: f16::from_f32, y: f16::from_f32) => u8::from(x < y);
    cast::cast_f32_f16(x: f32::from) => f16::from_f32(x);
    cast::cast_f32_bf16(x: f32::from) => bf16::from_f32(x);
    cast::cast_bf16_f16(x: bf16::from_f32) => f16::from_f32(x.to_f32());
    cast::cast_f32_i64(x: |x| x * 1e3) => x as i64;
    cast::cast_f8_e4m3_f32(x: |x| Fp8E4M3((x * 32.0 + 128.0) as u8 & 0xfe)) => e4m3(x);
    unary::usqrt_f32(x: f32::abs) => x.sqrt();
    unary::urelu_f16(x: f16::from_f32) => x.max(f16::ZERO);
}

/// A sign, four bits of exponent with a bias of 7, and three of fraction.
fn e4m3(Fp8E4M3(bits): Fp8E4M3) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 3 & 15), f32::from(bits & 7) / 8.0);
    let size =
        if exponent == 0 { fraction / 64.0 } else { (1.0 + fraction) * 2f32.powi(exponent - 7) };
    if bits < 128 { size } else { -size }
}

/// Tests unary kernels against a reference in `f64`.
macro_rules! close {
    ($($kernel:ident($convert:expr) within $tolerance:literal => $reference:expr;)*) => {$(
        #[test]
        fn $kernel() -> Result<()> {
            let (x, mut found) = (random(3, N, $convert), vec![Default::default(); N]);
            // Each buffer holds N elements.
            launch!(unary::$kernel(device().threads(N), N, 1, Null, In(&x), Out(&mut found)))?;
            assert_close(&found, x.into_iter().map(f64::from).map($reference), $tolerance);
            Ok(())
        }
    )*};
}

close! {
    uexp_f32(f32::from) within 1e-6 => f64::exp;
    usin_f64(f64::from) within 1e-15 => f64::sin;
    utanh_f16(f16::from_f32) within 1e-3 => f64::tanh;
    usilu_bf16(bf16::from_f32) within 8e-3 => |x| x / (1.0 + (-x).exp());
}

#[test]
fn fill_bf16_of_a_view() -> Result<()> {
    let device = device();
    let mut buffer = device.zeros(8)?;
    // The view holds 5 elements.
    launch!(fill::fill_bf16(device.launch(1, 32), buffer.slice_mut(2..7), bf16::PI, 5))?;
    let expected = [0, 0, 1, 1, 1, 1, 1, 0].map(|filled| [bf16::ZERO, bf16::PI][filled]);
    assert_eq!(buffer.to_vec()?, expected);
    Ok(())
}

#[test]
fn where_u8_f16_with_a_broadcast_value() -> Result<()> {
    let (mask, x) = (random(4, N, |x| u8::from(x > 0.0)), random(5, N, f16::from_f32));
    let (layout, other, mut found) = ([N, 1, 1, 0], [f16::MIN], vec![f16::ZERO; N]);
    // `other` has a stride of 0, and the rest hold N elements.
    launch!(ternary::where_u8_f16(
        device().threads(N),
        N,
        1,
        In(&layout),
        In(&mask),
        In(&x),
        In(&other),
        Out(&mut found),
    ))?;
    let expected: Vec<f16> =
        zip(mask, x).map(|(mask, x)| if mask == 1 { x } else { f16::MIN }).collect();
    assert_eq!(found, expected);
    Ok(())
}
