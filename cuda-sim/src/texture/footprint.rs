//! From a read's coordinates to the texels that it blends, and their weights.

use super::description::{AddressMode, Texture};
use super::lookup::Lookup;
use std::num::FpCategory;

/// The most texels that one read blends in a 1-D or 2-D texture, and in one plane of a 3-D one.
pub(crate) const PLANE_TAPS: usize = 4;
/// The most texels that one read of a 3-D texture blends.
pub(crate) const VOLUME_TAPS: usize = 2 * PLANE_TAPS;
/// Positions and weights are fixed-point numbers with this many bits of fraction.
pub(super) const WEIGHT_BITS: u32 = 8;
pub(super) const ONE: i64 = 1 << WEIGHT_BITS;

/// The share of each texel, or `None` if it takes no part. They add up to [`ONE`].
pub(super) type Weights<const TAPS: usize> = [Option<i64>; TAPS];

/// The texels of one read, with x varying fastest.
#[derive(Clone, Copy)]
pub(crate) struct Footprint<const TAPS: usize> {
    /// Where each texel is in the texture. `None` for the border, and for a texel that is not read.
    pub offsets: [Option<u64>; TAPS],
    pub weights: Weights<TAPS>,
}

impl<const TAPS: usize> Footprint<TAPS> {
    pub const EMPTY: Self = Footprint { offsets: [None; TAPS], weights: [None; TAPS] };
}

/// A position between two neighbouring texels of one axis.
struct Span {
    /// `None` stands for the border.
    texels: [Option<u32>; 2],
    /// The weight of the second.
    fraction: i64,
}

impl Texture {
    /// `coordinates` are the bits of the instruction's operands.
    pub(crate) fn footprint<const TAPS: usize>(
        &self,
        lookup: Lookup,
        coordinates: [u32; 3],
    ) -> Footprint<TAPS> {
        let gathers = matches!(lookup, Lookup::Gather { .. });
        let spans = [0, 1, 2].map(|axis| match (lookup, coordinates[axis]) {
            _ if axis == 2 && TAPS == PLANE_TAPS => Span { texels: [Some(0), None], fraction: 0 },
            // A fetch ignores the sampling, and finds zeros outside the texture.
            (Lookup::Fetch { .. }, index) => {
                Span { texels: [(index < self.size()[axis]).then_some(index), None], fraction: 0 }
            }
            (_, bits) => self.span(axis, f32::from_bits(bits), gathers || self.sampling.is_linear),
        });
        let fractions = spans.each_ref().map(|span| span.fraction);
        let (mut footprint, [x, y, z]) = (Footprint::EMPTY, &spans);
        for tap in 0..TAPS {
            let sides = [tap & 1, (tap >> 1) & 1, tap >> 2];
            let takes_part = (0..3).all(|axis| sides[axis] == 0 || fractions[axis] != 0);
            footprint.weights[tap] = takes_part.then(|| weight(fractions, sides));
            if (gathers || takes_part)
                && let (Some(x), Some(y), Some(z)) =
                    (x.texels[sides[0]], y.texels[sides[1]], z.texels[sides[2]])
            {
                footprint.offsets[tap] = Some(self.offset([x, y, z]));
            }
        }
        footprint
    }

    /// The texels around a coordinate if the read `blends` them, or else the one that holds it.
    fn span(&self, axis: usize, coordinate: f32, blends: bool) -> Span {
        let texels = self.in_texels(axis, coordinate);
        let position = match blends {
            // A texel's centre is half a texel from its start. A tie between two weights goes up.
            true => (((texels * (2 * ONE) as f64).floor() as i64 + 1) >> 1) - ONE / 2,
            false => texels.floor() as i64 * ONE,
        };
        let has_axis = axis < self.shape.dimensions();
        let mode = if has_axis { self.sampling.address_mode } else { AddressMode::Clamp };
        let (first, size) = (position >> WEIGHT_BITS, self.size()[axis]);
        let texels = [first, first + 1].map(|index| mode.apply(index, size.into()));
        // It is the position that is clamped, so the texel on the edge gets its weight in one piece.
        let is_clamped = mode == AddressMode::Clamp && texels[0] == texels[1];
        Span { texels, fraction: if is_clamped { 0 } else { position & (ONE - 1) } }
    }

    /// The distance of a coordinate from the start of its axis, in texels. Within reach of the texture an
    /// `f64` holds it exactly.
    fn in_texels(&self, axis: usize, coordinate: f32) -> f64 {
        /// Beyond the edge of any texture.
        const FAR: f64 = (1 << 20) as f64;
        let repeats = matches!(self.sampling.address_mode, AddressMode::Wrap | AddressMode::Mirror);
        let coordinate = match coordinate.classify() {
            FpCategory::Normal if repeats => f64::from(coordinate) % 2.0,
            FpCategory::Normal | FpCategory::Infinite if !repeats => {
                f64::from(coordinate).clamp(-FAR, FAR)
            }
            _ => 0.0,
        };
        if !self.sampling.normalizes_coordinates {
            return coordinate;
        }
        let scale = f64::from(1 << self.fraction_bits(axis));
        (coordinate * scale).floor() / scale * f64::from(self.size()[axis])
    }

    /// How many bits of fraction a normalized coordinate is rounded down to. The size of the whole texture
    /// decides for x and y, and the depth alone for z.
    fn fraction_bits(&self, axis: usize) -> u32 {
        let [width, height, depth] = self.size();
        match if axis == 2 { 0 } else { width.max(height) } {
            65537.. => 23,
            8193.. => 22,
            _ if depth > 2300 => 22,
            _ => 21,
        }
    }
}

/// The weight of the texel that is on the first or the second side of each axis.
///
/// The whole is split along z, each part along x, and each of those along y. A split rounds the product
/// for one side, and leaves the rest to the other.
fn weight([x, y, z]: [i64; 3], sides: [usize; 3]) -> i64 {
    let split = |whole: i64, fraction: i64| {
        let rounded = (whole * fraction + ONE / 2) >> WEIGHT_BITS;
        [whole - rounded, rounded]
    };
    let column = split(split(ONE, z)[sides[2]], x)[sides[0]];
    match sides {
        [0, side, _] => split(column, ONE - y)[1 - side],
        [_, side, _] => split(column, y)[side],
    }
}

impl AddressMode {
    /// The texel that stands at `index` on an axis of `size` texels.
    fn apply(self, index: i64, size: i64) -> Option<u32> {
        let inside = match self {
            AddressMode::Clamp => index.clamp(0, size - 1),
            AddressMode::Border => Some(index).filter(|it| (0..size).contains(it))?,
            AddressMode::Wrap => index.rem_euclid(size),
            AddressMode::Mirror => {
                let within_pair = index.rem_euclid(2 * size);
                within_pair.min(2 * size - 1 - within_pair)
            }
        };
        Some(inside as u32)
    }
}
