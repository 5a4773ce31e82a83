//! Texture objects over a buffer.

use std::fmt;
use std::marker::PhantomData;

use half::f16;

use super::buffer::Buffer;
use super::region::Region;
use super::view::View;
use crate::backend::{Attribute, Object};
use crate::context::Context;
use crate::descriptor::{AddressMode, Channel, Sampling, TextureLayout, TextureRows};
use crate::element::Element;
use crate::element::opaque::TextureObject;
use crate::element::vector::*;
use crate::error::{Error, Result};

/// A CUDA texture object that reads a borrowed buffer, from [`Buffer::texture`] or
/// [`Buffer::texture_2d`].
///
/// A kernel takes the texture's [`handle`](Self::handle) by value, so the runtime cannot tell which
/// launches read the buffer. Instead, creating a texture waits for pending writes to the buffer,
/// and dropping the texture waits for all the device's streams. So reuse a texture across launches.
/// A checked kernel does not take this handle. An [`Image`](crate::Image) has none of these limits.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Device, Out, cuda_kernel};
///
/// cuda_kernel! {
///     __global__ void fetch(float *out, cudaTextureObject_t texture) {
///         out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x);
///     }
/// }
///
/// let device = Device::auto()?;
/// let buffer = device.upload(&[1.0f32, 2.0])?;
/// let texture = buffer.texture()?;
/// let mut out = [0.0; 2];
/// // SAFETY: `out` has an element for each thread, and `texture` outlives the launch.
/// unsafe { fetch(device.launch(1, 2), Out(&mut out), texture.handle()) }?;
/// assert_eq!(out, [1.0, 2.0]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
pub struct Texture<'a> {
    context: &'a Context,
    handle: TextureObject,
    buffer: PhantomData<View<'a, u8>>,
}

mod sealed {
    pub trait Format {
        const CHANNEL: super::Channel;
        const CHANNELS: u32;
    }
}

/// An element that a texture or an image can hold: an integer of up to 32 bits, `f16` or `f32`, or a
/// vector of two or four of them. Other crates cannot implement this trait.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Buffer, Device, Result, Texel, Texture, Uchar4};
///
/// fn textures<T: Texel>(layers: &[Buffer<T>]) -> Result<Vec<Texture<'_>>> {
///     layers.iter().map(|layer| layer.texture()).collect()
/// }
///
/// let layers = [Device::auto()?.zeros::<Uchar4>(256)?];
/// assert_eq!(textures(&layers)?.len(), 1);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "an image or a texture cannot hold `{Self}`",
    label = "not a `Texel`",
    note = "use an integer of up to 32 bits, `f16` or `f32`, or a vector of two or four of them, such as `Uchar4` for RGBA",
    note = "CUDA has no texel of three channels, so add a fourth"
)]
pub trait Texel: Element + sealed::Format {}

macro_rules! texels {
    ($($channel:ident: $($type:ty = $channels:literal),+;)*) => {$($(
        impl sealed::Format for $type {
            const CHANNEL: Channel = Channel::$channel;
            const CHANNELS: u32 = $channels;
        }

        impl Texel for $type {}
    )+)*};
}
texels! {
    U8: u8 = 1, Uchar2 = 2, Uchar4 = 4;
    U16: u16 = 1, Ushort2 = 2, Ushort4 = 4;
    U32: u32 = 1, Uint2 = 2, Uint4 = 4;
    I8: i8 = 1, Char2 = 2, Char4 = 4;
    I16: i16 = 1, Short2 = 2, Short4 = 4;
    I32: i32 = 1, Int2 = 2, Int4 = 4;
    F16: f16 = 1, Half2 = 2, [f16; 4] = 4;
    F32: f32 = 1, Float2 = 2, Float4 = 4;
}

macro_rules! constructors {
    ($type:ty) => {
        impl<T: Texel> $type {
            /// Creates a 1-D texture of all the elements, for `tex1Dfetch`.
            ///
            /// [`Texture`] has an example.
            ///
            /// # Errors
            ///
            /// - [`Error::InvalidValue`] if there are no elements or more than the device allows, if they
            ///   are in pinned memory, or if their address is not a multiple of the device's `texture_alignment`.
            /// - The [common errors](crate::Error#common-errors).
            pub fn texture(&self) -> Result<Texture<'_>> {
                Texture::new::<T>(self.region(), None, Sampling::default())
            }

            /// Creates a 2-D texture for `tex2D`, of `height` rows of `width` elements. Each row
            /// starts `pitch` elements after the one before.
            ///
            /// # Errors
            ///
            /// - [`Error::InvalidValue`] if a size is 0 or over the device's limit, if
            ///   `width > pitch` or `height * pitch > len`, if the address is not a multiple of the
            ///   device's `texture_alignment`, if the pitch in bytes is not a multiple of its
            ///   `texture_pitch_alignment`, or if `sampling` breaks a rule of [`Sampling`].
            /// - The [common errors](crate::Error#common-errors).
            ///
            /// # Examples
            ///
            /// ```
            /// use cuda_runtime::{Device, Sampling};
            ///
            /// // 50 rows of 100 pixels, each row padded to 128.
            /// let image = Device::auto()?.zeros::<f32>(50 * 128)?;
            /// assert!(image.texture_2d(100, 50, 128, Sampling::default().linear()).is_ok());
            /// # Ok::<(), cuda_runtime::Error>(())
            /// ```
            pub fn texture_2d(
                &self,
                width: usize,
                height: usize,
                pitch: usize,
                sampling: Sampling,
            ) -> Result<Texture<'_>> {
                let rows = TextureRows {
                    width,
                    height,
                    pitch_bytes: pitch.saturating_mul(size_of::<T>()),
                };
                Texture::new::<T>(self.region(), Some(rows), sampling)
            }
        }
    };
}
constructors!(Buffer<T>);
constructors!(View<'_, T>);

impl<'a> Texture<'a> {
    fn new<T: Texel>(
        region: Region<'a>,
        rows: Option<TextureRows>,
        sampling: Sampling,
    ) -> Result<Self> {
        let context = region.context();
        let layout = TextureLayout {
            address: region.address(),
            bytes: region.bytes,
            channel: T::CHANNEL,
            channels: T::CHANNELS,
            rows,
            sampling,
        };
        sampling.check(T::CHANNEL)?;
        let on_host =
            "its elements are in pinned host memory\nhelp: make it of a copy from `try_clone`";
        refuse(region.is_pinned().then_some(on_host))?;
        refuse(layout.size_problem(context, size_of::<T>()))?;
        context.wait_for(region.access(false))?;
        let handle = TextureObject(context.call(|backend| backend.create_texture(&layout))?);
        Ok(Self { context, handle, buffer: PhantomData })
    }

    /// The value to pass for a `cudaTextureObject_t` parameter. It is valid while this texture
    /// lives.
    pub fn handle(&self) -> TextureObject {
        self.handle
    }
}

fn refuse(problem: Option<impl fmt::Display>) -> Result<()> {
    problem.map_or(Ok(()), |problem| {
        Err(Error::InvalidValue { reason: format!("cannot make the texture: {problem}") })
    })
}

impl Sampling {
    /// Fails unless a texture of such channels can be read in this way.
    pub(super) fn check(self, channel: Channel) -> Result<()> {
        refuse(self.problem(channel))
    }

    fn problem(self, channel: Channel) -> Option<&'static str> {
        let Sampling { address_mode, linear, normalized_coordinates, normalized_values } = self;
        if normalized_values
            && !matches!(channel, Channel::U8 | Channel::U16 | Channel::I8 | Channel::I16)
        {
            Some(
                "only 8-bit and 16-bit integers can be normalised\nhelp: leave `normalized_values` out",
            )
        } else if linear && !normalized_values && !channel.is_float() {
            Some("integers cannot be interpolated\nhelp: add `normalized_values`, or store floats")
        } else if matches!(address_mode, AddressMode::Wrap | AddressMode::Mirror)
            && !normalized_coordinates
        {
            Some(
                "it wraps or mirrors only with coordinates from 0 to 1\nhelp: add `normalized_coordinates`",
            )
        } else {
            None
        }
    }
}

impl TextureLayout {
    fn size_problem(&self, context: &Context, texel: usize) -> Option<String> {
        use Attribute::*;
        let attribute = |attribute: Attribute| {
            context.backend.attribute(attribute as u32).map(|value| value as usize)
        };
        let outside = |what: &str, value: usize, limit: Attribute| {
            let limit = attribute(limit).unwrap_or(i32::MAX as usize);
            (!(1..=limit).contains(&value))
                .then(|| format!("{what} is {value}, which is not within 1 to {limit}"))
        };
        let unaligned = |what: &str, value: usize, alignment: Attribute, fix: &str| {
            let alignment = attribute(alignment)?;
            (!value.is_multiple_of(alignment)).then(|| {
                format!("{what} is {value}, which is no multiple of {alignment} bytes\nhelp: {fix}")
            })
        };
        let start = unaligned(
            "its address",
            self.address as usize,
            CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT,
            "start the view at such a multiple",
        );
        let Some(TextureRows { width, height, pitch_bytes }) = self.rows else {
            return outside(
                "its length",
                self.bytes / texel,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH,
            )
            .or(start);
        };
        outside("its width", width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)
            .or_else(|| outside("its height", height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT))
            .or_else(|| outside("its pitch in bytes", pitch_bytes, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH))
            .or_else(|| {
                let (pitch, len) = (pitch_bytes / texel, self.bytes / texel);
                (width > pitch || height * pitch > len).then(|| {
                    format!("{height} rows of {width} elements, {pitch} apart, do not fit in {len}\nhelp: it needs width <= pitch and height * pitch <= len")
                })
            })
            .or_else(|| unaligned("its pitch in bytes", pitch_bytes, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, "pad the rows"))
            .or(start)
    }
}

impl Drop for Texture<'_> {
    fn drop(&mut self) {
        let _ = self.context.wait_for_all();
        // SAFETY: no kernel is in flight, and launching one with a stale handle is `unsafe`.
        unsafe { self.context.backend.destroy(Object::Texture(self.handle.0)) };
    }
}

impl fmt::Debug for Texture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Texture({} on {})", self.handle.0, self.context)
    }
}
