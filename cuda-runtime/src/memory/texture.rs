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

/// A texture object that reads a buffer, which it borrows.
///
/// A kernel takes its [`handle`](Self::handle) by value, so launches do not see the buffer. Instead,
/// making a texture waits for the writes to the buffer, and dropping it waits for all the device's
/// streams. The simulator has no textures.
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

/// An element that a texture can hold: an integer of up to 32 bits, `f16` or `f32`, or a vector of
/// two or four of them.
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
            /// A 1-D texture of all the elements, for `tex1Dfetch`.
            pub fn texture(&self) -> Result<Texture<'_>> {
                Texture::new::<T>(self.region(), None, Sampling::default())
            }

            /// A 2-D texture for `tex2D`, of `height` rows of `width` elements that start `pitch`
            /// elements apart. A row's start must have the device's `texture_pitch_alignment`.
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
        if let Some(problem) = layout
            .sampling_problem()
            .map(String::from)
            .or_else(|| layout.size_problem(context, size_of::<T>()))
        {
            return Err(Error::InvalidValue {
                reason: format!("cannot make the texture: {problem}"),
            });
        }
        context.wait_for(region.access(false))?;
        let handle = TextureObject(context.call(|backend| backend.create_texture(&layout))?);
        Ok(Self { context, handle, buffer: PhantomData })
    }

    /// What a `cudaTextureObject_t` parameter takes. It is valid while this texture lives.
    pub fn handle(&self) -> TextureObject {
        self.handle
    }
}

impl TextureLayout {
    fn sampling_problem(&self) -> Option<&'static str> {
        let Sampling { address_mode, linear, normalized_coordinates, normalized_values } =
            self.sampling;
        if normalized_values
            && !matches!(self.channel, Channel::U8 | Channel::U16 | Channel::I8 | Channel::I16)
        {
            Some(
                "only 8-bit and 16-bit integers can be normalised\nhelp: leave `normalized_values` out",
            )
        } else if linear && !normalized_values && !self.channel.is_float() {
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
