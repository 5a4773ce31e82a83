//! CUDA arrays, the memory behind surfaces and behind the textures of images.

use super::description::Channel;
use std::fmt;

/// The size and the format of a CUDA array. Its texels lie in one allocation of global memory, with x
/// varying fastest and no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    /// The width, the height and the depth in texels, with 0 for an axis that the array does not have,
    /// as in `CUDA_ARRAY3D_DESCRIPTOR`.
    pub extent: [u32; 3],
    /// The type of each of a texel's channels.
    pub channel: Channel,
    /// How many channels a texel has: 1, 2 or 4.
    pub channels: usize,
}

/// How many of the axes an extent has.
pub(super) fn dimensions(extent: [u32; 3]) -> usize {
    extent.iter().rposition(|&side| side != 0).unwrap_or(0) + 1
}

impl Array {
    pub(crate) fn dimensions(&self) -> usize {
        dimensions(self.extent)
    }

    fn texel_bytes(&self) -> u64 {
        (self.channel.bytes() * self.channels) as u64
    }

    /// The size in the units of a surface's coordinates: the bytes of a row, the rows of a plane, and the
    /// planes.
    pub(crate) fn surface_size(&self) -> [u64; 3] {
        let [width, height, depth] = self.extent.map(|side| u64::from(side.max(1)));
        [width * self.texel_bytes(), height, depth]
    }

    /// The size of all the texels.
    pub(crate) fn bytes(&self) -> u64 {
        self.surface_size().into_iter().fold(1, u64::saturating_mul)
    }

    /// Names the texel that holds a byte, such as `texel (3, 4)`.
    pub(crate) fn texel_at(&self, offset: u64) -> String {
        let [row, height, _] = self.surface_size();
        let place =
            [offset % row / self.texel_bytes(), offset / row % height, offset / row / height];
        match place.map(|it| it.to_string())[..self.dimensions()] {
            [ref x] => format!("texel {x}"),
            ref several => format!("texel ({})", several.join(", ")),
        }
    }
}

/// Such as `64 x 48 texels of 4 bytes`.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sides = self.extent.map(|it| it.to_string())[..self.dimensions()].join(" x ");
        let noun = if sides == "1" { "texel" } else { "texels" };
        write!(f, "{sides} {noun} of {}", count_bytes(self.texel_bytes()))
    }
}

/// `1 byte`, `2 bytes` and so on.
pub(crate) fn count_bytes(bytes: u64) -> String {
    format!("{bytes} byte{}", if bytes == 1 { "" } else { "s" })
}
