//! CUDA arrays, the memory behind surfaces and behind the textures of images.

use super::description::Channel;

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

impl Array {
    pub(crate) fn texel_bytes(&self) -> usize {
        self.channel.bytes() * self.channels
    }

    /// The size of all the texels.
    pub(crate) fn bytes(&self) -> u64 {
        let sides = self.extent.into_iter().map(|side| u64::from(side.max(1)));
        sides.fold(self.texel_bytes() as u64, u64::saturating_mul)
    }
}
