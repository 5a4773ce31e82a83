//! The format, the size and the sampling of a texture.

/// How a kernel reads a texture from [`Image::texture`](crate::Image::texture) or
/// [`Buffer::texture_2d`](crate::Buffer::texture_2d), like `cudaTextureDesc`.
///
/// By default it takes coordinates in texels, returns the nearest texel's value unconverted, and
/// clamps at the edges.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{AddressMode, Device, Sampling};
///
/// // Repeats the image, and interpolates its bytes as floats from 0 to 1.
/// let tiled = Sampling::default()
///     .address_mode(AddressMode::Wrap)
///     .normalized_coordinates()
///     .normalized_values()
///     .linear();
/// let image = Device::auto()?.image::<u8>((64, 64))?;
/// assert!(image.texture(tiled).is_ok());
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Sampling {
    pub(crate) address_mode: AddressMode,
    pub(crate) linear: bool,
    pub(crate) normalized_coordinates: bool,
    pub(crate) normalized_values: bool,
}

/// What a texture returns for coordinates outside its edges, like `cudaTextureAddressMode`.
///
/// [`Sampling`] has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddressMode {
    /// The nearest texel on the edge.
    #[default]
    Clamp,
    /// Zero.
    Border,
    /// The texture repeats. This needs [`Sampling::normalized_coordinates`].
    Wrap,
    /// The texture repeats, with every other copy mirrored. This needs
    /// [`Sampling::normalized_coordinates`].
    Mirror,
}

impl Sampling {
    /// Sets what the texture returns for coordinates outside its edges.
    pub fn address_mode(self, address_mode: AddressMode) -> Self {
        Self { address_mode, ..self }
    }

    /// Interpolates linearly between texels. The elements must be floats, or be read with
    /// [`normalized_values`](Self::normalized_values).
    pub fn linear(self) -> Self {
        Self { linear: true, ..self }
    }

    /// Takes coordinates from 0 to 1 instead of in texels.
    pub fn normalized_coordinates(self) -> Self {
        Self { normalized_coordinates: true, ..self }
    }

    /// Returns integers as floats: from 0 to 1 if unsigned, and from -1 to 1 if signed. The
    /// elements must be 8-bit or 16-bit integers.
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
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
        }
    }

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

/// Which of CUDA's two kinds of object a handle stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum HandleKind {
    Texture,
    Surface,
}

impl HandleKind {
    /// Its name in messages, which is also that of the method of `Image` that gives one.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Texture => "texture",
            Self::Surface => "surface",
        }
    }
}
