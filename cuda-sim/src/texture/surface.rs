//! From the coordinates of a surface access to the bytes of an array.
//!
//! A surface has no use for the type of the texels: an access may be narrower or wider than one.

use super::array::Array;

/// What an access does with coordinates outside the array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Boundary {
    Trap,
    Clamp,
    Zero,
}

/// Why a GPU faults on an access.
#[derive(Clone, Copy)]
pub(crate) enum SurfaceFault {
    /// x is no multiple of the access's size. No boundary mode excuses that, wherever x is.
    Misaligned,
    /// The first axis on which the access is not wholly inside.
    Outside { axis: usize },
}

impl Array {
    /// The offset of an access of `len` bytes, whose x counts bytes. `None` if it touches nothing.
    pub(crate) fn locate(
        &self,
        place: [i32; 3],
        len: usize,
        boundary: Boundary,
    ) -> Result<Option<u64>, SurfaceFault> {
        let ([row, height, depth], len) = (self.surface_size().map(|it| it as i64), len as i64);
        let mut place = place.map(i64::from);
        if place[0] % len != 0 {
            return Err(SurfaceFault::Misaligned);
        }
        // An access that would straddle the end of a row is outside. If a row is shorter than the access,
        // there is nothing to clamp to.
        let last = [row - row % len - len, height - 1, depth - 1];
        if boundary == Boundary::Clamp {
            place = std::array::from_fn(|axis| place[axis].min(last[axis]).max(0));
        }
        match (0..3).find(|&axis| !(0..=last[axis]).contains(&place[axis])) {
            Some(axis) if boundary == Boundary::Trap => Err(SurfaceFault::Outside { axis }),
            Some(_) => Ok(None),
            None => Ok(Some(((place[2] * height + place[1]) * row + place[0]) as u64)),
        }
    }
}
