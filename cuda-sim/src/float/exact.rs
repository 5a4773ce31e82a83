//! Arithmetic on unrounded values, with a 128-bit significand.

use super::rounding::Rounding;

/// A value that rounds as the infinitely precise result would. An operation that loses bits sets
/// the lowest bit of the significand (the sticky bit), which is far below what any format keeps.
#[derive(Clone, Copy)]
pub(crate) enum Exact {
    Nan,
    Infinite {
        negative: bool,
    },
    /// `significand * 2^exponent`
    Finite {
        negative: bool,
        significand: u128,
        exponent: i32,
    },
}

use Exact::{Finite, Infinite, Nan};

/// Shifts a nonzero significand until its top bit is bit 125, which leaves room for a sum.
fn normalize(significand: u128, exponent: i32) -> (u128, i32) {
    let shift = 125 - significand.ilog2();
    (significand << shift, exponent - shift as i32)
}

impl Exact {
    pub const ONE: Exact = Finite { negative: false, significand: 1, exponent: 0 };

    pub fn from_integer(value: i128) -> Exact {
        Finite { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 }
    }

    fn zero(negative: bool) -> Exact {
        Finite { negative, significand: 0, exponent: 0 }
    }

    fn is_negative(self) -> bool {
        matches!(self, Infinite { negative: true } | Finite { negative: true, .. })
    }

    pub fn negated(mut self) -> Exact {
        if let Infinite { negative } | Finite { negative, .. } = &mut self {
            *negative = !*negative;
        }
        self
    }

    pub fn doubled(mut self) -> Exact {
        if let Finite { exponent, .. } = &mut self {
            *exponent += 1;
        }
        self
    }

    /// The sum. `rounding` only decides the sign of a zero result.
    pub fn add(self, other: Exact, rounding: Rounding) -> Exact {
        let signs_differ = self.is_negative() != other.is_negative();
        let cancelled = Exact::zero(rounding == Rounding::Down);
        let ((a, a_exponent), (b, b_exponent)) = match (self, other) {
            (Nan, _) | (_, Nan) => return Nan,
            (Infinite { .. }, Infinite { .. }) if signs_differ => return Nan,
            (Finite { significand: 0, .. }, Finite { significand: 0, .. }) if signs_differ => {
                return cancelled;
            }
            (Infinite { .. }, _) | (_, Finite { significand: 0, .. }) => return self,
            (_, Infinite { .. }) | (Finite { significand: 0, .. }, _) => return other,
            (
                Finite { significand: a, exponent: x, .. },
                Finite { significand: b, exponent: y, .. },
            ) => (normalize(a, x), normalize(b, y)),
        };
        let (negative, large, small, exponent) = if (a_exponent, a) >= (b_exponent, b) {
            (self.is_negative(), a, b, a_exponent)
        } else {
            (other.is_negative(), b, a, b_exponent)
        };
        let shift = a_exponent.abs_diff(b_exponent).min(127);
        let small = (small >> shift) | u128::from(small.trailing_zeros() < shift);
        match if signs_differ { large - small } else { large + small } {
            0 => cancelled,
            significand => Finite { negative, significand, exponent },
        }
    }

    /// The product. Both factors must come straight from `Format::unpack`, so that it fits.
    pub fn mul(self, other: Exact) -> Exact {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (
                Finite { significand: a, exponent: x, .. },
                Finite { significand: b, exponent: y, .. },
            ) => Finite { negative, significand: a * b, exponent: x + y },
            (Nan | Finite { significand: 0, .. }, _) | (_, Nan | Finite { significand: 0, .. }) => {
                Nan
            }
            _ => Infinite { negative },
        }
    }

    /// The quotient.
    pub fn div(self, divisor: Exact) -> Exact {
        let negative = self.is_negative() != divisor.is_negative();
        match (self, divisor) {
            (Nan, _) | (_, Nan) | (Infinite { .. }, Infinite { .. }) => Nan,
            (Finite { significand: 0, .. }, Finite { significand: 0, .. }) => Nan,
            (Infinite { .. }, _) | (_, Finite { significand: 0, .. }) => Infinite { negative },
            (Finite { significand: 0, .. }, _) | (_, Infinite { .. }) => Exact::zero(negative),
            (
                Finite { significand: a, exponent: x, .. },
                Finite { significand: b, exponent: y, .. },
            ) => {
                let (a, x) = normalize(a, x);
                Finite { negative, significand: (a / b) | u128::from(a % b != 0), exponent: x - y }
            }
        }
    }

    pub fn sqrt(self) -> Exact {
        match self {
            Finite { significand: 0, .. } | Infinite { negative: false } => self,
            Finite { negative: false, significand, exponent } => {
                let (square, exponent) = normalize(significand, exponent);
                let square = square << (exponent & 1);
                let root = square.isqrt();
                let significand = root | u128::from(root * root != square);
                Finite { negative: false, significand, exponent: exponent >> 1 }
            }
            _ => Nan,
        }
    }

    /// Rounds to a whole number.
    pub fn integral(self, rounding: Rounding) -> Exact {
        match self {
            Finite { negative, significand, exponent: exponent @ ..0 } => {
                let significand =
                    rounding.shift_right(negative, significand, exponent.unsigned_abs());
                Finite { negative, significand, exponent: 0 }
            }
            _ => self,
        }
    }

    /// Rounds to an integer, exactly if that fits in 64 bits. `None` for a NaN.
    pub fn to_integer(self, rounding: Rounding) -> Option<i128> {
        let magnitude = match self.integral(rounding) {
            Nan => return None,
            Infinite { .. } => i128::MAX,
            Finite { significand, exponent, .. } => (significand as i128) << exponent.min(64),
        };
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }
}
