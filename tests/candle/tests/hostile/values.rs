//! The types of candle's parameters, and the wild numbers that they can be given.

use cuda_runtime::{Element, Fp8E4M3, bf16, f16};
use fastrand::Rng;

/// A type of a scalar parameter, or of a buffer's elements.
pub trait Value: Element {
    /// Integers keep the low bits of `number`, and floats take the nearest value.
    fn from_number(number: i64) -> Self;
}

macro_rules! values {
    ($($($type:ty),+ => $convert:expr;)*) => {$($(
        impl Value for $type {
            fn from_number(number: i64) -> Self {
                $convert(number)
            }
        }
    )+)*};
}

values! {
    u8, i16, i32, u32, i64, u64, usize, f32, f64 => |number| number as Self;
    f16, bf16 => |number| Self::from_f64(number as f64);
    Fp8E4M3 => |number| Self(number as u8);
    bool => |number| number % 2 != 0;
}

/// A number that is small, negative, random, or next to a power of two at which an index wraps.
pub fn wild(random: &mut Rng) -> i64 {
    match random.u8(..8) {
        0 => 0,
        1 => random.i64(-4..0),
        2 => random.i64(1..2000),
        3 => random.i64(..) >> random.u8(..56),
        // An index of 2^30 or 2^61 wraps only once it is multiplied by the size of an element.
        _ => {
            let powers = [8, 16, 29, 30, 31, 31, 32, 32, 61, 62, 63, 63];
            (1i64 << powers[random.usize(..powers.len())]).wrapping_add(random.i64(-1..=1))
        }
    }
}
