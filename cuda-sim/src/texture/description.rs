//! What the host says about a texture: its memory, its texels and its sampling.

use super::array::dimensions;

/// A texture object over a buffer or a CUDA array.
#[derive(Clone, Copy, Debug)]
pub struct Texture {
    /// Where the first texel is.
    pub address: u64,
    /// How the texels are arranged.
    pub shape: Shape,
    /// The type of each of a texel's channels.
    pub channel: Channel,
    /// How many channels a texel has: 1, 2 or 4.
    pub channels: usize,
    /// How a read chooses and converts texels.
    pub sampling: Sampling,
}

/// The arrangement of a texture's texels in memory.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// One texel after another, which a kernel reads by index.
    Linear {
        /// The number of texels.
        len: u32,
    },
    /// Rows of texels, which a kernel samples at coordinates.
    Pitched {
        /// The texels in a row.
        width: u32,
        /// The number of rows.
        height: u32,
        /// The distance from the start of one row to that of the next.
        pitch_bytes: u32,
    },
    /// A whole CUDA array, which a kernel samples at coordinates. An axis that it lacks is clamped.
    Array {
        /// As [`Array::extent`](super::Array::extent).
        extent: [u32; 3],
    },
}

/// The type of one channel of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its Rust type")]
pub enum Channel {
    U8,
    U16,
    U32,
    I8,
    I16,
    I32,
    F16,
    F32,
}

/// The settings of `cudaTextureDesc`.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// What lies beyond the edges.
    pub address_mode: AddressMode,
    /// Whether a read interpolates between texels. It applies only to a read of floats.
    pub is_linear: bool,
    /// Whether coordinates go from 0 to 1, and do not count texels.
    pub normalizes_coordinates: bool,
    /// Whether integers are read as fractions of their greatest value.
    pub normalizes_values: bool,
}

/// What a read finds beyond a texture's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    /// The texel on the edge.
    Clamp,
    /// Zeros.
    Border,
    /// The texture again.
    Wrap,
    /// The texture again, with every other copy mirrored.
    Mirror,
}

impl Channel {
    /// The size of the channel.
    pub fn bytes(self) -> usize {
        match self {
            Channel::U8 | Channel::I8 => 1,
            Channel::U16 | Channel::I16 | Channel::F16 => 2,
            Channel::U32 | Channel::I32 | Channel::F32 => 4,
        }
    }

    /// A channel's bits, with the sign extended if it is a signed integer.
    pub(super) fn extend(self, bits: u32) -> i64 {
        match self {
            Channel::I8 => (bits as i8).into(),
            Channel::I16 => (bits as i16).into(),
            _ => bits.into(),
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Channel::F16 | Channel::F32)
    }
}

impl Shape {
    /// The width, the height and the depth as `txq` gives them, with 0 for an axis that the hardware does
    /// not have. To it, a 1-D array is a plane with one row.
    pub(crate) fn extent(self) -> [u32; 3] {
        match self {
            Shape::Linear { len } => [len, 0, 0],
            Shape::Pitched { width, height, .. } => [width, height, 0],
            Shape::Array { extent: [width, height, depth] } => [width, height.max(1), depth],
        }
    }

    /// How many coordinates name a texel.
    pub(crate) fn dimensions(self) -> usize {
        dimensions(if let Shape::Array { extent } = self { extent } else { self.extent() })
    }
}

impl Texture {
    pub(crate) fn texel_bytes(&self) -> usize {
        self.channel.bytes() * self.channels
    }

    /// The texels on each axis.
    pub(crate) fn size(&self) -> [u32; 3] {
        self.shape.extent().map(|side| side.max(1))
    }

    /// The distance of a texel from the first, in bytes.
    pub(crate) fn offset(&self, texel: [u32; 3]) -> u64 {
        let ([x, y, z], texel_bytes) = (texel.map(u64::from), self.texel_bytes() as u64);
        let [width, height, _] = self.size().map(u64::from);
        match self.shape {
            Shape::Pitched { pitch_bytes, .. } => y * u64::from(pitch_bytes) + x * texel_bytes,
            Shape::Linear { .. } | Shape::Array { .. } => {
                ((z * height + y) * width + x) * texel_bytes
            }
        }
    }

    /// The bytes from the start of the first texel to the end of the last.
    pub(crate) fn bytes(&self) -> u64 {
        let [width, height, depth] = self.size();
        self.offset([width, height - 1, depth - 1])
    }

    pub(crate) fn returns_floats(&self) -> bool {
        self.channel.is_float() || self.sampling.normalizes_values
    }
}
