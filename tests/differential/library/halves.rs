//! The maths of `__half` and `__nv_bfloat16`.

use super::family::Table;
use super::value::{EXACT, ulps};
use cuda_runtime::{bf16, f16};

pub fn tables() -> Vec<Table> {
    turing::tables().into_iter().chain(hopper::tables()).collect()
}

// The headers emulate on older GPUs what newer ones have instructions for.
macro_rules! halves {
    ($name:ident, $($arch:tt)*) => {
        family!($name, [[file("tests/differential/library/halves.cu")] $($arch)*], [f16, bf16], (a, b, c, n), {
            { a + b } => a + b, EXACT;
            { a - b } => a - b, EXACT;
            { a * b } => a * b, EXACT;
            { a / b } => a / b, ulps(1, 0);
            { a < b } => a < b, EXACT;
            { __hmax(a, b) } => (a < b || b < a).then(|| a.max(b)), EXACT;
            { __habs(a) } => a.abs(), EXACT;
            { hfloor(a) } => a.floor(), EXACT;
            { hrint(a) } => a.round_ties_even(), EXACT;
            { hsqrt(a) } => a.sqrt(), ulps(1, 0);
            { hrsqrt(a) } => a.sqrt().recip(), ulps(1, 0);
            { hrcp(a) } => a.recip(), ulps(1, 0);
            { hexp(a) } => a.exp(), ulps(1, 0);
            { hexp2(a) } => a.exp2(), ulps(1, 0);
            { hexp10(a) } => 10f64.powf(a), ulps(1, 0);
            { hlog(a) } => a.ln(), ulps(1, 0);
            { hlog2(a) } => a.log2(), ulps(1, 0);
            { hlog10(a) } => a.log10(), ulps(1, 0);
            { hsin(a) } => a.sin(), ulps(1, 0);
            { hcos(a) } => a.cos(), ulps(1, 0);
            { (pair(a, b) * pair(b, c)).y } => b * c, EXACT;
            { (pair(a, b) / pair(b, c)).x } => a / b, ulps(1, 0);
            { h2exp(pair(a, b)).y } => b.exp(), ulps(1, 0);
            { h2log(pair(a, b)).x } => a.ln(), ulps(1, 0);
            { h2sin(pair(a, b)).y } => b.sin(), ulps(1, 0);
            { T((f64)(f32)a * 1.001) } => a * 1.001, EXACT;
            { T(n * n * n) } => f64::from(n * n * n), EXACT;
            { (i32)a } => a as i32, EXACT;
        });
    };
}

halves!(turing,);
halves!(hopper, [arch(sm_90)]);
