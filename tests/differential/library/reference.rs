//! The functions that Rust's `f64` lacks: from the C library, or built on those.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI, SQRT_2};
use std::ffi::c_int;

// SAFETY: these are the C library's signatures, and each function takes any value.
unsafe extern "C" {
    pub safe fn acosh(x: f64) -> f64;
    pub safe fn asinh(x: f64) -> f64;
    pub safe fn atanh(x: f64) -> f64;
    pub safe fn erf(x: f64) -> f64;
    pub safe fn erfc(x: f64) -> f64;
    pub safe fn tgamma(x: f64) -> f64;
    pub safe fn jn(order: c_int, x: f64) -> f64;
    pub safe fn yn(order: c_int, x: f64) -> f64;
    pub safe fn logb(x: f64) -> f64;
    pub safe fn scalbn(x: f64, exponent: c_int) -> f64;
    pub safe fn remainder(x: f64, y: f64) -> f64;
    pub safe fn fdim(x: f64, y: f64) -> f64;
}

/// C's `lgamma` writes a global variable, so tests on two threads cannot share it.
pub fn lgamma(x: f64) -> Option<f64> {
    let stirling = || x * (x.ln() - 1.0) - 0.5 * (x / (2.0 * PI)).ln() + series(x);
    fn series(x: f64) -> f64 {
        (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * x * x)) / (x * x)) / x
    }
    match x {
        150.0..1e300 => Some(stirling()),
        _ => tgamma(x).is_normal().then(|| tgamma(x).abs().ln()),
    }
}

pub fn sinpi(x: f64) -> f64 {
    let rest = remainder(x, 1.0);
    (PI * rest).sin() * if rest == remainder(x, 2.0) { 1.0 } else { -1.0 }
}

pub fn cospi(x: f64) -> f64 {
    sinpi(0.5 - remainder(x, 2.0).abs())
}

/// The least number from 0 to 30 for which `is_past` holds.
fn bisect(is_past: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (0, 30f64.to_bits());
    while low < high {
        let middle = low.midpoint(high);
        if is_past(f64::from_bits(middle)) { high = middle } else { low = middle + 1 }
    }
    f64::from_bits(low)
}

pub fn erfinv(y: f64) -> f64 {
    match y.abs() {
        ..=0.5 => bisect(|x| erf(x) >= y.abs()).copysign(y),
        ..=1.0 => erfcinv(1.0 - y.abs()).copysign(y),
        _ => f64::NAN,
    }
}

pub fn erfcinv(y: f64) -> f64 {
    match y {
        0.0 => f64::INFINITY,
        0.0..0.5 => bisect(|x| erfc(x) <= y),
        0.5.. => erfinv(1.0 - y),
        _ => f64::NAN,
    }
}

pub fn erfcx(x: f64) -> Option<f64> {
    let square = x * x;
    match x {
        -26.0..26.0 => Some(square.exp() * erfc(x) * (1.0 + x.mul_add(x, -square))),
        1e5.. => Some(0.5 * FRAC_2_SQRT_PI / x * (1.0 - 0.5 / square)),
        _ => None,
    }
}

pub fn normcdf(x: f64) -> f64 {
    if x.abs() > 40.0 {
        return 0.5 * erfc(-x);
    }
    // The slope of `erfc` magnifies the rounding error of its argument, so that is made up for.
    let root_error = FRAC_1_SQRT_2.mul_add(-FRAC_1_SQRT_2, 0.5) / SQRT_2;
    let scaled = -x * FRAC_1_SQRT_2;
    let error = (-x).mul_add(FRAC_1_SQRT_2, -scaled) - x * root_error;
    0.5 * (erfc(scaled) - error * FRAC_2_SQRT_PI * (-scaled * scaled).exp())
}

/// The modified Bessel function of order 0 or 1, from its power series.
pub fn bessel_i(order: i32, x: f64) -> Option<f64> {
    let step = |rest: f64, k: i32| 1.0 + rest * (x / 2.0) * (x / 2.0) / f64::from(k * (k + order));
    (x.abs() < 20.0).then(|| (x / 2.0).powi(order) * (1..60).rev().fold(1.0, step))
}

/// The Euclidean norm, unless it would pass through a number too large or small to be accurate.
pub fn norm(terms: &[f64]) -> Option<f64> {
    Some(terms.iter().copied().fold(0.0, f64::hypot)).filter(|norm| norm.is_normal())
}

/// The lowest three bits of the quotient that `remainder` rounds, with its sign.
pub fn quotient_bits(x: f64, y: f64) -> Option<i32> {
    let rest = x % (8.0 * y);
    let quotient = (rest / y - remainder(rest, y) / y).round();
    (quotient.is_finite() && (8.0 * y).is_finite()).then_some(quotient as i32 % 8)
}
