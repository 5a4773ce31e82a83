//! Each family of the maths library in both precisions, and the fast intrinsics.

use super::family::Table;
use super::reference::*;
use super::value::{EXACT, ulps};
use std::f64::consts::{PI, SQRT_2};

pub fn tables() -> Vec<Table> {
    let families = [
        trigonometry::tables(),
        exponentials::tables(),
        roots::tables(),
        special::tables(),
        bessel::tables(),
        exact::tables(),
        intrinsics::tables(),
        fast_math::tables(),
    ];
    families.into_iter().flatten().collect()
}

macro_rules! maths {
    ($name:ident, $operands:tt, $rows:tt) => {
        family!(
            $name,
            [[file("tests/differential/library/maths.cu")]],
            [f32, f64],
            $operands,
            $rows
        );
    };
}

/// An operand of any size up to 2<sup>127</sup> times its own, rounded as `T` would.
macro_rules! scaled {
    ($a:expr, $exponent:expr) => {
        scalbn($a, $exponent as i32) as T as f64
    };
}

maths!(trigonometry, (a, b, c, n), {
    { sin(a) } => a.sin(), ulps(2, 3);
    { cos(a) } => a.cos(), ulps(2, 3);
    { tan(a) } => a.tan(), ulps(4, 3);
    { sin(ldexp(a, n)) } => scaled!(a, n).sin(), ulps(2, 3);
    { cos(ldexp(a, 8 * n)) } => scaled!(a, 8 * n).cos(), ulps(2, 3);
    { tan(ldexp(a, n)) } => scaled!(a, n).tan(), ulps(4, 3);
    { both_sincos(a).first } => a.sin(), ulps(2, 3);
    { both_sincos(a).second } => a.cos(), ulps(2, 3);
    { sinpi(a) } => sinpi(a), ulps(2, 4);
    { cospi(a) } => cospi(a), ulps(2, 4);
    { asin(a) } => a.asin(), ulps(2, 3);
    { acos(a) } => a.acos(), ulps(2, 3);
    { atan(a) } => a.atan(), ulps(2, 3);
    { atan2(a, b) } => a.atan2(b), ulps(3, 3);
});

maths!(exponentials, (a, b, c, n), {
    { exp(a) } => a.exp(), ulps(2, 2);
    { exp2(a) } => a.exp2(), ulps(2, 2);
    { exp10(a) } => 10f64.powf(a), ulps(2, 2);
    { expm1(a) } => a.exp_m1(), ulps(1, 2);
    { log(a) } => a.ln(), ulps(1, 2);
    { log2(a) } => a.log2(), ulps(1, 2);
    { log10(a) } => a.log10(), ulps(2, 3);
    { log1p(a) } => a.ln_1p(), ulps(1, 2);
    // C libraries differ on a signalling NaN with an exponent of 0 or a base of 1.
    { pow(a, b) } => (!a.is_nan() && !b.is_nan()).then(|| a.powf(b)), ulps(4, 3);
    { pow(a, T(n - 64)) } => (!a.is_nan()).then(|| a.powf(n as f64 - 64.0)), ulps(4, 3);
    { sinh(a) } => a.sinh(), ulps(3, 4);
    { cosh(a) } => a.cosh(), ulps(2, 3);
    { tanh(a) } => a.tanh(), ulps(2, 3);
    { asinh(a) } => asinh(a), ulps(3, 4);
    { acosh(a) } => acosh(a), ulps(4, 4);
    { atanh(a) } => atanh(a), ulps(3, 4);
});

maths!(roots, (a, b, c, n), {
    { sqrt(a) } => a.sqrt(), EXACT;
    { rsqrt(a) } => a.sqrt().recip(), ulps(2, 2);
    { cbrt(a) } => a.cbrt(), ulps(1, 4);
    { rcbrt(a) } => a.cbrt().recip(), ulps(1, 5);
    { hypot(a, b) } => norm(&[a, b]), ulps(3, 3);
    { rhypot_of(a, b) } => norm(&[a, b]).map(f64::recip), ulps(2, 3);
    { norm3d_of(a, b, c) } => norm(&[a, b, c]), ulps(3, 4);
    { rnorm3d_of(a, b, c) } => norm(&[a, b, c]).map(f64::recip), ulps(2, 4);
    { norm4d_of(a, b, c, a) } => norm(&[a, b, c, a]), ulps(3, 4);
    { rnorm4d_of(a, b, c, a) } => norm(&[a, b, c, a]).map(f64::recip), ulps(2, 4);
    { norm_of(a, b, c) } => norm(&[a, b, c]), ulps(4, 4);
});

maths!(special, (a, b, c, n), {
    { erf(a) } => erf(a), ulps(2, 3);
    { erfc(a) } => erfc(a), ulps(4, 7);
    { erfcx(a) } => erfcx(a), ulps(4, 8);
    { erfinv(a) } => erfinv(a), ulps(3, 8);
    { erfcinv(a) } => (!a.is_subnormal()).then(|| erfcinv(a)), ulps(4, 8);
    { normcdf(a) } => normcdf(a), ulps(5, 8);
    { normcdfinv(a) } => (!a.is_subnormal()).then(|| -SQRT_2 * erfcinv(2.0 * a)), ulps(5, 10);
    { tgamma(a) } => tgamma(a), ulps(5, 14);
    { lgamma(a) } => lgamma(a), ulps(6, 8).or_absolute(4e-6, 1e-14);
});

// NVIDIA's `jn` gives NaN for the smallest operands, on a GPU too.
maths!(bessel, (a, b, c, n), {
    { j0(a) } => jn(0, a), ulps(9, 9).or_absolute(2.2e-6, 5e-12);
    { j1(a) } => jn(1, a), ulps(9, 9).or_absolute(2.2e-6, 5e-12);
    { jn(n % 8, a) } => (a.abs() > 1e-3).then(|| jn(n as i32 % 8, a)),
        ulps(9, 9).or_absolute(2.2e-6, 5e-12);
    { y0(a) } => yn(0, a), ulps(9, 9).or_absolute(2.2e-6, 5e-12);
    { y1(a) } => yn(1, a), ulps(9, 9).or_absolute(2.2e-6, 5e-12);
    { yn(n % 8, a) } => Some(yn(n as i32 % 8, a)).filter(|y| y.abs() < 1e30),
        ulps(20, 20).or_absolute(2.2e-6, 5e-12);
    { cyl_bessel_i0(a) } => bessel_i(0, a), ulps(6, 12);
    { cyl_bessel_i1(a) } => bessel_i(1, a), ulps(6, 12);
});

maths!(exact, (a, b, c, n), {
    { floor(a) } => a.floor(), EXACT;
    { ceil(a) } => a.ceil(), EXACT;
    { trunc(a) } => a.trunc(), EXACT;
    { round(a) } => a.round(), EXACT;
    { rint(a) } => a.round_ties_even(), EXACT;
    { nearbyint(a) } => a.round_ties_even(), EXACT;
    { llround(a) } => (a.abs() < 9e18).then(|| a.round() as i64), EXACT;
    { llrint(a) } => (a.abs() < 9e18).then(|| a.round_ties_even() as i64), EXACT;
    { a / b } => a / b, EXACT;
    { fma(a, b, c) } => (a as T).mul_add(b as T, c as T), EXACT;
    { fmod(a, b) } => a % b, EXACT;
    { remainder(a, b) } => remainder(a, b), EXACT;
    { quotient_bits(a, b) } => quotient_bits(a, b), EXACT;
    { both_modf(a).first } => if a.is_infinite() { 0.0 } else { a.fract() }.copysign(a), EXACT;
    { both_modf(a).second } => a.trunc(), EXACT;
    { both_frexp(a).first } => logb(a).is_finite().then(|| scalbn(a, -1 - logb(a) as i32)), EXACT;
    { both_frexp(a).second } => logb(a).is_finite().then(|| logb(a) + 1.0), EXACT;
    { ldexp(a, n - 64) } => scalbn(a, n as i32 - 64), EXACT;
    { scalbn(a, 20 * n - 1280) } => scalbn(a, 20 * n as i32 - 1280), EXACT;
    { logb(a) } => logb(a), EXACT;
    { ilogb(a) } => logb(a).is_finite().then(|| logb(a) as i32), EXACT;
    { nextafter(a, b) } => match a.partial_cmp(&b) {
        Some(std::cmp::Ordering::Less) => Some((a as T).next_up()),
        Some(std::cmp::Ordering::Greater) => Some((a as T).next_down()),
        _ => None,
    }, EXACT;
    { fdim(a, b) } => fdim(a, b), EXACT;
    { fmax(a, b) } => (a < b || b < a).then(|| a.max(b)), EXACT;
    { copysign(a, b) } => (!b.is_nan()).then(|| a.copysign(b)), EXACT;
    { (bool)isfinite(a) } => a.is_finite(), EXACT;
    { (bool)isnan(a) } => a.is_nan(), EXACT;
});

/// Whether flushing subnormal numbers leaves all of these alone.
fn are_normal(values: &[f64]) -> bool {
    values.iter().all(|value| (1e-37..1e37).contains(&value.abs()))
}

/// The greatest `f32` that is not above a number.
fn rounded_down(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) > value { nearest.next_down() } else { nearest }
}

family!(intrinsics, [[file("tests/differential/library/evaluate.cu")]], [f32], (a, b, c, n), {
    { __sinf(a) } => (a.abs() <= PI).then(|| a.sin()), ulps(1, 0).or_absolute(4e-7, 0.0);
    { __cosf(a) } => (a.abs() <= PI).then(|| a.cos()), ulps(1, 0).or_absolute(5e-7, 0.0);
    { __tanf(a) } => (a.abs() <= 1.0).then(|| a.tan()), ulps(2, 0).or_absolute(2e-6, 0.0);
    { __expf(a) } => (a.abs() <= 16.0).then(|| a.exp()), ulps(20, 0);
    { __exp10f(a) } => (a.abs() <= 8.0).then(|| 10f64.powf(a)), ulps(25, 0);
    { __logf(a) } => a.ln(), ulps(3, 0).or_absolute(4e-7, 0.0);
    { __log2f(a) } => a.log2(), ulps(2, 0).or_absolute(2.4e-7, 0.0);
    { __log10f(a) } => a.log10(), ulps(3, 0).or_absolute(1.2e-7, 0.0);
    { __powf(a, b) } => ((0.1..10.0).contains(&a) && b.abs() < 4.0).then(|| a.powf(b)), ulps(40, 0);
    { __fdividef(a, b) } => are_normal(&[b]).then(|| a / b), ulps(2, 0);
    { __frsqrt_rn(a) } => a.sqrt().recip(), EXACT;
    { __frcp_rn(a) } => a.recip(), EXACT;
    { __fmul_rd(a, b) } => rounded_down(a * b), EXACT;
    { __fdiv_ru(a, b) } => -rounded_down(-a / b), EXACT;
    { __fsqrt_rz(a) } => rounded_down(a.sqrt()), EXACT;
    { __saturatef(a) } => if a > 0.0 { a.min(1.0) } else { 0.0 }, EXACT;
    { __float2int_rd(a) } => a.floor() as i32, EXACT;
});

family!(
    fast_math,
    [[file("tests/differential/library/evaluate.cu")] [flags("--use_fast_math")]],
    [f32],
    (a, b, c, n),
    {
        { a / b } => are_normal(&[a, b, a / b]).then(|| a / b), ulps(2, 0);
        { sqrtf(a) } => are_normal(&[a]).then(|| a.sqrt()), ulps(2, 0);
        { cbrtf(a) } => are_normal(&[a]).then(|| a.cbrt()), ulps(2, 0);
        { sinf(a) } => (a.abs() <= PI).then(|| a.sin()), ulps(1, 0).or_absolute(4e-7, 0.0);
        { expf(a) } => (a.abs() <= 16.0).then(|| a.exp()), ulps(20, 0);
        { logf(a) } => are_normal(&[a]).then(|| a.ln()), ulps(3, 0).or_absolute(4e-7, 0.0);
        { tanhf(a) } => are_normal(&[a]).then(|| a.tanh()), ulps(1 << 13, 0);
        { erff(a) } => are_normal(&[a]).then(|| erf(a)), ulps(3, 0);
        { fmodf(a, b) } => are_normal(&[a, b, a % b]).then(|| a % b), EXACT;
    }
);
