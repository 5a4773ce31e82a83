//! The binary floating-point formats: their bit patterns, and conversion to and from [`Exact`].

use super::exact::Exact;
use super::rounding::Rounding;

/// A binary format. Its methods take and return bit patterns that are zero above the sign bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

pub(crate) const F64: Format = Format::new(11, 52);
pub(crate) const F32: Format = Format::new(8, 23);
pub(crate) const TF32: Format = Format::new(8, 10);
pub(crate) const BF16: Format = Format::new(8, 7);
pub(crate) const F16: Format = Format::new(5, 10);
pub(crate) const E5M2: Format = Format::new(5, 2);
/// This format has no infinity: its top exponent holds finite numbers and one NaN.
pub(crate) const E4M3: Format = Format::new(4, 3);

impl Format {
    const fn new(exponent_bits: u32, fraction_bits: u32) -> Format {
        Format { exponent_bits, fraction_bits }
    }

    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    /// The sign bit.
    pub const fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub const fn mask(self) -> u64 {
        self.sign() | (self.sign() - 1)
    }

    /// The bit that makes a NaN quiet.
    pub const fn quiet(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    pub const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub const fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    pub const fn infinity(self) -> u64 {
        self.sign() - self.least_normal()
    }

    /// The smallest positive normal number.
    pub const fn least_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    /// The largest finite number.
    pub fn largest(self) -> u64 {
        if self == E4M3 { self.sign() - 2 } else { self.infinity() - 1 }
    }

    /// The canonical NaN that a GPU produces.
    pub fn nan(self) -> u64 {
        if self == F64 { self.sign() | self.infinity() | self.quiet() } else { self.sign() - 1 }
    }

    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > if self == E4M3 { self.largest() } else { self.infinity() }
    }

    /// Turns a subnormal number into a zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    /// Clamps to 0 through 1. A NaN becomes 0.
    pub fn saturate(self, bits: u64) -> u64 {
        if bits & self.sign() != 0 || self.is_nan(bits) { 0 } else { bits.min(self.one()) }
    }

    /// Turns a negative number into 0.
    pub fn relu(self, bits: u64) -> u64 {
        match bits & self.sign() {
            _ if self.is_nan(bits) => self.nan(),
            0 => bits,
            _ => 0,
        }
    }

    /// An integer that orders numbers as their values do, with both zeros equal.
    pub fn rank(self, bits: u64) -> i64 {
        let magnitude = self.magnitude(bits) as i64;
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    /// The payload of a NaN, moved into a quiet NaN of another format.
    pub fn carry_nan(self, bits: u64, to: Format) -> u64 {
        let sign = if bits & self.sign() == 0 { 0 } else { to.sign() };
        sign | to.infinity()
            | to.quiet()
            | (bits << (64 - self.fraction_bits) >> (64 - to.fraction_bits))
    }

    pub fn unpack(self, bits: u64) -> Exact {
        let (negative, magnitude) = (bits & self.sign() != 0, self.magnitude(bits));
        if magnitude > self.largest() {
            return if self.is_nan(bits) { Exact::Nan } else { Exact::Infinite { negative } };
        }
        // A subnormal number has the scale of the least normal one, and no leading 1.
        let scale = (magnitude >> self.fraction_bits).saturating_sub(1);
        Exact::Finite {
            negative,
            significand: (magnitude - (scale << self.fraction_bits)).into(),
            exponent: scale as i32 + self.least_exponent(),
        }
    }

    /// The exponent of the last bit of a subnormal number.
    pub const fn least_exponent(self) -> i32 {
        1 - self.bias() - self.fraction_bits as i32
    }

    /// The nearest number in the given direction. E4M3 overflows to its largest number.
    pub fn round(self, value: Exact, rounding: Rounding) -> u64 {
        let sign = |negative| if negative { self.sign() } else { 0 };
        let infinity = if self == E4M3 { self.largest() } else { self.infinity() };
        let (negative, significand, exponent) = match value {
            Exact::Nan => return self.nan(),
            Exact::Infinite { negative } => return sign(negative) | infinity,
            Exact::Finite { negative, significand: 0, .. } => return sign(negative),
            Exact::Finite { negative, significand, exponent } => (negative, significand, exponent),
        };
        let top = exponent + significand.ilog2() as i32;
        let last = (top - self.fraction_bits as i32).max(self.least_exponent());
        let kept = match last - exponent {
            shift @ 0.. => rounding.shift_right(negative, significand, shift as u32),
            shift => significand << -shift,
        };
        // The leading 1, and any carry out of the fraction, add to the exponent field.
        let magnitude = (((last - self.least_exponent()) as u128) << self.fraction_bits) + kept;
        sign(negative)
            | match (rounding, negative) {
                _ if magnitude <= self.largest().into() => magnitude as u64,
                (Rounding::Zero, _) | (Rounding::Down, false) | (Rounding::Up, true) => {
                    self.largest()
                }
                _ => infinity,
            }
    }

    /// Like [`Format::round`], but with `flushes` (`.ftz`) a result below the normal range becomes
    /// zero. A GPU detects tininess after rounding: it rounds to full precision as if the exponent
    /// had no lower bound, and then compares.
    pub fn round_or_flush(self, value: Exact, rounding: Rounding, flushes: bool) -> u64 {
        let result = self.round(value, rounding);
        let doubled = || self.magnitude(self.round(value.doubled(), rounding));
        if flushes && doubled() < 2 * self.least_normal() { result & self.sign() } else { result }
    }

    /// The same number as an `f64`, which holds every value of every format.
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            F64 => f64::from_bits(bits),
            F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(F64.round(self.unpack(bits), Rounding::Zero)),
        }
    }

    /// The number of this format that is nearest to `value`, with ties to even.
    pub fn nearest(self, value: f64) -> u64 {
        self.round(F64.unpack(value.to_bits()), Rounding::NearestEven)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bit patterns with exponents from all over, and often close together.
    fn samples() -> impl Iterator<Item = [u64; 3]> {
        let mut state = 0x2545_f491_4f6c_dd1du64;
        let mut next = move || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            state.rotate_left(29) ^ state
        };
        (0..100_000).map(move |_| {
            let a = next();
            [a, a ^ (next() >> (next() % 64)), next() >> (next() % 3 * 6)]
        })
    }

    #[test]
    fn nearest_rounding_agrees_with_the_host() {
        let nearest = Rounding::NearestEven;
        for bits in samples() {
            let ([a, b, c], [x, y, z]) = (bits.map(|v| F64.unpack(v)), bits.map(f64::from_bits));
            let cases = [
                (a.add(b.negated(), nearest), x - y),
                (a.mul(c), x * z),
                (a.mul(c).add(b, nearest), x.mul_add(z, y)),
                (a.div(c), x / z),
                (c.sqrt(), z.sqrt()),
                (a.integral(nearest), x.round_ties_even()),
                (a.integral(Rounding::Down), x.floor()),
            ];
            for (case, (exact, host)) in cases.into_iter().enumerate() {
                let expected = if host.is_nan() { F64.nan() } else { host.to_bits() };
                assert_eq!(F64.round(exact, nearest), expected, "case {case} of {bits:x?}");
            }
            assert!(x.is_nan() || F32.nearest(x) == u64::from((x as f32).to_bits()), "{x:e}");
        }
    }

    #[test]
    fn directed_roundings_are_the_neighbours_of_the_value() {
        for value in samples().map(|bits| f64::from_bits(bits[0])).filter(|value| !value.is_nan()) {
            let round = |mode| f32::from_bits(F32.round(F64.unpack(value.to_bits()), mode) as u32);
            let (down, up) = (round(Rounding::Down), round(Rounding::Up));
            assert!(f64::from(down) <= value && value <= f64::from(up), "{value:e}");
            assert!(down == up || down.next_up() == up, "{value:e}");
            assert_eq!(round(Rounding::Zero), if value < 0.0 { up } else { down });
        }
    }
}
