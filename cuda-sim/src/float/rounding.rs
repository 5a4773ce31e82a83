//! The rounding modes of IEEE 754.

/// In order, PTX's `.rn`, `.rna`, `.rz`, `.rm` and `.rp`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    /// Divides a magnitude by `2^shift`, and rounds the quotient. The sign decides what `Down` and
    /// `Up` do.
    pub fn shift_right(self, negative: bool, magnitude: u128, shift: u32) -> u128 {
        let (kept, dropped) = match shift {
            0 => return magnitude,
            1..128 => (magnitude >> shift, magnitude << (128 - shift)),
            128 => (0, magnitude),
            _ => (0, u128::from(magnitude != 0)),
        };
        const HALF: u128 = 1 << 127;
        let goes_up = match self {
            Rounding::NearestEven => dropped > HALF || (dropped == HALF && kept & 1 == 1),
            Rounding::NearestAway => dropped >= HALF,
            Rounding::Zero => false,
            Rounding::Down => dropped != 0 && negative,
            Rounding::Up => dropped != 0 && !negative,
        };
        kept + u128::from(goes_up)
    }
}
