//! The operands and results of a row, and how far two results may be apart.

use crate::values::{self, Random, Type};
use cuda_runtime::{bf16, f16};

/// The halves of the operands `a`, `b` and `c`, then `n`.
pub type Case = [u64; 7];
/// The halves of a result, then the width of its fraction.
pub type Output = [u64; 3];

/// A type that a family runs on.
pub trait Operand {
    /// What the reference computes in. Every float is exact as an `f64`.
    type Host;
    fn operands() -> Vec<[u128; 3]>;
    fn host(bits: u128) -> Self::Host;
}

fn narrow_operands(ptx: &str) -> Vec<[u128; 3]> {
    let cases = values::cases(&[Type::parse(ptx); 3]);
    cases.into_iter().map(|[a, b, c, _]| [a, b, c].map(u128::from)).collect()
}

/// Every pair of edges, then random numbers of every length.
fn wide_operands() -> Vec<[u128; 3]> {
    let powers = [1, 32, 63, 64, 65, 96, 127].map(|exponent| 1u128 << exponent);
    let edges = powers.into_iter().flat_map(|power| [power, power - 1]).chain([0, 10]);
    let edges: Vec<_> = edges.flat_map(|edge| [edge, !edge]).collect();
    let mut random = Random(2);
    let mut next = || {
        let bits = (u128::from(random.next()) << 64) | u128::from(random.next());
        (bits as i128 >> random.below(128)) as u128
    };
    let case = |index: usize| match edges.get(index / edges.len()) {
        Some(&edge) => [edge, edges[index % edges.len()], next()],
        None => [next(), next(), next()],
    };
    (0..values::CASES).map(case).collect()
}

macro_rules! integers {
    ($($ty:ty: $operands:expr),*) => {$(
        impl Operand for $ty {
            type Host = $ty;
            fn operands() -> Vec<[u128; 3]> {
                $operands
            }
            fn host(bits: u128) -> $ty {
                bits as $ty
            }
        }

        impl From<$ty> for Value {
            fn from(value: $ty) -> Value {
                Value::Integer(value as u128)
            }
        }
    )*};
}

integers! {
    i32: narrow_operands("s32"), u32: narrow_operands("u32"),
    i64: narrow_operands("s64"), u64: narrow_operands("u64"),
    i128: wide_operands(), u128: wide_operands()
}

macro_rules! floats {
    ($($ty:ident),*) => {$(
        impl Operand for $ty {
            type Host = f64;
            fn operands() -> Vec<[u128; 3]> {
                narrow_operands(stringify!($ty))
            }
            fn host(bits: u128) -> f64 {
                Type::parse(stringify!($ty)).to_f64(bits as u64)
            }
        }
    )*};
}

floats!(f16, bf16, f32, f64);

/// The operands of a type, each with an `n` below 128.
pub fn cases<T: Operand>() -> Vec<Case> {
    let mut random = Random(3);
    let case = |operands: [u128; 3]| {
        let [[a0, a1], [b0, b1], [c0, c1]] = operands.map(|x| [x as u64, (x >> 64) as u64]);
        [a0, a1, b0, b1, c0, c1, random.below(128)]
    };
    T::operands().into_iter().map(case).collect()
}

fn join(low: u64, high: u64) -> u128 {
    (u128::from(high) << 64) | u128::from(low)
}

pub fn unpack<T: Operand>([a0, a1, b0, b1, c0, c1, n]: Case) -> (T::Host, T::Host, T::Host, u32) {
    (T::host(join(a0, a1)), T::host(join(b0, b1)), T::host(join(c0, c1)), n as u32)
}

#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// Extended to 128 bits as its type says.
    Integer(u128),
    Float(f64),
    /// CUDA promises nothing for these operands, or the reference cannot tell.
    Unspecified,
}

impl From<f64> for Value {
    fn from(value: f64) -> Value {
        Value::Float(value)
    }
}

impl From<f32> for Value {
    fn from(value: f32) -> Value {
        Value::Float(value.into())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Integer(value.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Unspecified, T::into)
    }
}

impl From<Output> for Value {
    fn from([low, high, fraction]: Output) -> Value {
        match fraction {
            0 => Value::Integer(join(low, high)),
            7 => Value::Float(bf16::from_bits(low as u16).into()),
            10 => Value::Float(f16::from_bits(low as u16).into()),
            23 => Value::Float(f32::from_bits(low as u32).into()),
            _ => Value::Float(f64::from_bits(low)),
        }
    }
}

/// The error that a float may have. It passes if it is within either limit.
#[derive(Clone, Copy)]
pub struct Bound {
    /// Units in the last place, from the rounded reference: for up to 32 bits, and for 64.
    ulps: [u32; 2],
    absolute: [f64; 2],
}

/// Equal down to the sign of zero. All NaNs are alike.
pub const EXACT: Bound = ulps(0, 0);

pub const fn ulps(single: u32, double: u32) -> Bound {
    Bound { ulps: [single, double], absolute: [0.0; 2] }
}

/// The index, counted from zero, of the format's nearest number. Two ranks differ by ULPs.
fn rank(value: f64, fraction: u64) -> i128 {
    let exponent_bits = match fraction {
        10 => 5,
        7 | 23 => 8,
        _ => 11,
    };
    let (least, infinity) = (2 - (1 << (exponent_bits - 1)), (1 << exponent_bits) - 1);
    let magnitude = if fraction == 52 {
        value.abs().to_bits().into()
    } else {
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(least, infinity);
        let units = (value.abs() * 2f64.powi(fraction as i32 - exponent)).round_ties_even();
        let below = i128::from(exponent - least) << fraction;
        below.saturating_add(units as i128).min(i128::from(infinity) << fraction)
    };
    if value < 0.0 { -magnitude } else { magnitude }
}

impl Bound {
    /// For a function with zeros, near which no relative bound holds.
    pub const fn or_absolute(self, single: f64, double: f64) -> Bound {
        Bound { absolute: [single, double], ..self }
    }

    pub fn allows(self, found: Output, expected: Value) -> bool {
        let fraction = found[2];
        let precision = usize::from(fraction == 52);
        match (found.into(), expected) {
            (Value::Integer(x), Value::Integer(y)) => x == y,
            (Value::Float(x), Value::Float(y)) if x.is_nan() || y.is_nan() => {
                x.is_nan() && y.is_nan()
            }
            (Value::Float(x), Value::Float(y)) => {
                let distance = rank(x, fraction).abs_diff(rank(y, fraction));
                match self.ulps[precision] {
                    0 => distance == 0 && x.is_sign_negative() == y.is_sign_negative(),
                    ulps => distance <= ulps.into() || (x - y).abs() <= self.absolute[precision],
                }
            }
            _ => false,
        }
    }
}

#[test]
fn a_bound_refuses_what_is_beyond_it() {
    let single = |value: f32| [value.to_bits().into(), 0, 23];
    let above_one = |steps: u32| single(f32::from_bits(1f32.to_bits() + steps));
    assert!(ulps(2, 0).allows(above_one(2), 1.0.into()));
    assert!(!ulps(2, 9).allows(above_one(3), 1.0.into()));
    assert!(EXACT.allows(single(0.1), 0.1.into()));
    assert!(EXACT.allows(single(f32::INFINITY), 1e300.into()));
    assert!(!EXACT.allows(single(f32::MAX), f64::INFINITY.into()));
    assert!(!EXACT.allows(single(0.0), (-0.0).into()));
    assert!(!EXACT.allows(single(0.0), 1e-45.into()));
    assert!(!ulps(9, 9).allows(single(f32::NAN), 1.0.into()));
    assert!(!EXACT.allows([1, 1, 0], 1.into()));
}
