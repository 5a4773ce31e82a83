//! The format, the size and the sampling of a texture.

/// How a 2-D texture is read. The default is the nearest texel, as it is, with the edges clamped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Sampling {
    pub(crate) address_mode: AddressMode,
    pub(crate) linear: bool,
    pub(crate) normalized_coordinates: bool,
    pub(crate) normalized_values: bool,
}

/// What a texture gives outside its edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddressMode {
    /// The nearest texel.
    #[default]
    Clamp,
    /// Zero.
    Border,
    /// The texture again. It needs normalised coordinates.
    Wrap,
    /// The texture's mirror image. It needs normalised coordinates.
    Mirror,
}

impl Sampling {
    /// Sets what lies outside the edges.
    pub fn address_mode(self, address_mode: AddressMode) -> Self {
        Self { address_mode, ..self }
    }

    /// Interpolates between texels. The values must be floats, or normalised.
    pub fn linear(self) -> Self {
        Self { linear: true, ..self }
    }

    /// Takes coordinates from 0 to 1 instead of in texels.
    pub fn normalized_coordinates(self) -> Self {
        Self { normalized_coordinates: true, ..self }
    }

    /// Gives 8-bit and 16-bit integers as floats from 0, or -1, to 1.
    pub fn normalized_values(self) -> Self {
        Self { normalized_values: true, ..self }
    }
}

#[derive(Clone, Copy, PartialEq)]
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

impl Channel {
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }
}

/// A texture that has passed its checks.
pub(crate) struct TextureLayout {
    pub address: u64,
    pub bytes: usize,
    pub channel: Channel,
    pub channels: u32,
    pub rows: Option<TextureRows>,
    pub sampling: Sampling,
}

#[derive(Clone, Copy)]
pub(crate) struct TextureRows {
    pub width: usize,
    pub height: usize,
    pub pitch_bytes: usize,
}
