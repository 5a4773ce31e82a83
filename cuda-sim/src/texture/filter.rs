//! From the texels of a read to its result, one channel at a time.
//!
//! A filter works in the precision of the texture, and only its result is widened to `f32`. So a
//! blend of `f16` texels is an `f16`, and a blend of integers is a fraction with 16 bits.

use super::description::{Channel, Texture};
use super::footprint::{ONE, PLANE_TAPS, WEIGHT_BITS, Weights};
use super::lookup::{GATHER_ORDER, Lookup};
use crate::float::{Exact, F16, F32, Format, Rounding};

/// How many bits below the last of the largest texel a blend of floats keeps of the others.
const GUARD_BITS: i32 = 4;

/// The bits of each channel. The border is all zeros, and so is a channel that the texture lacks.
pub(crate) type Texel = [u32; 4];

/// The bits of a float and its weight, or `None` if it takes no part.
type Term = Option<(u64, i64)>;

impl Texture {
    /// What a read returns for the texels of its footprint.
    pub(crate) fn results<const TAPS: usize>(
        &self,
        lookup: Lookup,
        texels: &[Texel; TAPS],
        weights: Weights<TAPS>,
    ) -> [u32; 4] {
        std::array::from_fn(|index| match lookup {
            Lookup::Gather { channel } => self.gather(texels[GATHER_ORDER[index]][channel]),
            _ if index >= self.channels => 0,
            _ if self.sampling.is_linear => self.blend(texels.map(|texel| texel[index]), weights),
            _ => self.convert(texels[0][index]),
        })
    }

    /// What `tld4` returns for a texel. It passes through the filter, whatever the sampling says.
    fn gather(&self, value: u32) -> u32 {
        if !self.returns_floats() {
            return self.convert(value);
        }
        self.blend([value], [Some(ONE)])
    }

    /// A texel that no filter touches. A float keeps all its bits.
    fn convert(&self, value: u32) -> u32 {
        let value = self.channel.extend(value);
        match self.channel {
            Channel::F16 => widen(value as u64),
            _ if !self.sampling.normalizes_values => value as u32,
            Channel::U8 => normalize(value, u8::MAX),
            Channel::I8 => normalize(value, i8::MAX),
            Channel::U16 => normalize(value, u16::MAX),
            _ => normalize(value, i16::MAX),
        }
    }

    fn blend<const TAPS: usize>(&self, values: [u32; TAPS], weights: Weights<TAPS>) -> u32 {
        let terms = |convert: fn(u64) -> u64| -> [Term; TAPS] {
            std::array::from_fn(|tap| Some((convert(values[tap].into()), weights[tap]?)))
        };
        let sum = || {
            let weighted =
                |tap: usize| self.channel.extend(values[tap]) * weights[tap].unwrap_or(0);
            (0..TAPS).map(weighted).sum::<i64>()
        };
        let round = |sum: i64| (sum + ONE / 2) >> WEIGHT_BITS;
        match self.channel {
            Channel::F32 => blend_floats(F32, &terms(|it| F32.flush(it))) as u32,
            Channel::F16 => widen(blend_floats(F16, &terms(|it| it))),
            Channel::U8 => normalize(round(sum() * 0x101), u16::MAX),
            Channel::I8 => {
                // The hardware's way to stretch 127 * 256 to 32767: by 1/128, and 1/256 of that.
                let (sum, sixteenth) = (sum(), sum() >> 4);
                normalize(sum + ((sixteenth + (sixteenth >> 8) + 4) >> 3), i16::MAX)
            }
            Channel::U16 => normalize(round(sum()), u16::MAX),
            _ => normalize(round(sum()), i16::MAX),
        }
    }
}

/// The bits of `value / greatest` as an `f32`. The least signed integer also gives -1.
fn normalize(value: i64, greatest: impl Into<f32>) -> u32 {
    (value as f32 / greatest.into()).max(-1.0).to_bits()
}

/// An `f16` as an `f32`. Unlike `cvt`, this leaves a NaN's payload as it is.
fn widen(half: u64) -> u32 {
    if !F16.is_nan(half) {
        return F32.round(F16.unpack(half), Rounding::Zero) as u32;
    }
    let added = if half & F16.quiet() == 0 { F32.quiet() } else { 0 };
    (F16.carry_nan(half, F32) ^ added) as u32
}

/// The sum of floats times their weights, rounded with ties away from zero.
///
/// Each plane has a sum of its own. Those meet in an accumulator whose scale goes in steps of four bits,
/// and which rounds down what it shifts out. The plane with the largest texel loses nothing.
///
/// A weight that has been rounded to 0 still lets an infinity or a NaN through. A sum of zero is
/// negative only if every float is -0.
fn blend_floats(format: Format, terms: &[Term]) -> u64 {
    let values = || terms.iter().flatten().map(|&(bits, _)| bits);
    let mut special = values().filter(|&it| format.magnitude(it) >= format.infinity());
    if let Some(first) = special.next() {
        let is_infinite = !format.is_nan(first) && special.all(|other| other == first);
        return if is_infinite { first } else { format.nan() };
    }
    let mut planes = terms.chunks(PLANE_TAPS).map(|plane| blend_plane(format, plane));
    let planes = [planes.next().flatten(), planes.next().flatten()];
    let top = planes.iter().flatten().map(|&(_, exponent)| exponent).max().unwrap_or(0);
    // The biased exponent is rounded down to a multiple of 4.
    let scale = top - (top - format.least_exponent() + 1) % 4;
    let align = |&(sum, exponent): &(i64, i32)| (sum << 3) >> (scale + 3 - exponent).min(63);
    let sum: i64 = planes.iter().flatten().map(align).sum();
    let sum = Exact::Finite {
        negative: sum < 0 || values().all(|bits| bits == format.sign()),
        significand: sum.unsigned_abs().into(),
        exponent: scale - GUARD_BITS - WEIGHT_BITS as i32,
    };
    format.round_or_flush(sum, Rounding::NearestAway, format == F32)
}

/// The exact sum of finite floats times their weights, once they are aligned to the largest exponent and
/// truncated, and that exponent. `None` if no float has a weight.
fn blend_plane(format: Format, terms: &[Term]) -> Option<(i64, i32)> {
    let weighted = terms.iter().flatten().filter_map(|&(bits, weight)| match format.unpack(bits) {
        Exact::Finite { negative, significand, exponent } if weight != 0 => {
            Some((significand as i64, exponent, if negative { -weight } else { weight }))
        }
        _ => None,
    });
    let top = weighted.clone().map(|(_, exponent, _)| exponent).max()?;
    let align =
        |significand: i64, exponent: i32| (significand << GUARD_BITS) >> (top - exponent).min(63);
    let products =
        weighted.map(|(significand, exponent, weight)| align(significand, exponent) * weight);
    Some((products.sum(), top))
}
