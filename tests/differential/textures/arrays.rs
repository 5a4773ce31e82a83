//! Reads of the textures of images, with one, two and three axes.

use super::inputs::{self, Values};
use super::{Family, Format, Read, Reader, Returned, address_modes, for_each_texel};
use bytemuck::Pod;
use cuda_runtime::{
    Char2, Char4, Device, Float2, Float4, Half2, Image, Int2, Int4, Sampling, Short2, Short4,
    Texel, Uchar2, Uchar4, Uint2, Uint4, Ushort2, Ushort4, f16,
};

/// An image with as many axes as `size` has.
pub fn image<T: Texel>(device: &Device, size: &[usize], texels: &[T]) -> Image<T> {
    let image = match *size {
        [width] => device.image(width),
        [width, height] => device.image((width, height)),
        _ => device.image((size[0], size[1], size[2])),
    };
    let mut image = image.unwrap();
    image.copy_from_slice(texels).unwrap();
    image
}

/// The plain read for each number of axes.
const PLAIN: [Read; 3] = [Read::Line, Read::Plane, Read::Volume];

/// Gives each axis of `size` a coordinate, and the rest of the place those of an axis of 4 texels.
fn place(size: &[usize], mut coordinate: impl FnMut(usize) -> f32) -> [f32; 4] {
    std::array::from_fn(|axis| coordinate(size.get(axis).copied().unwrap_or(4)))
}

impl Reader<'_> {
    /// Reads texels of all kinds, at places whose position needs no rounding.
    fn convert_image<T: Texel + Pod>(
        &mut self,
        format: Format,
        size: &[usize],
        how: Read,
        count: usize,
    ) {
        for &values in format.values() {
            let texels = self.random_texels::<T>(format, values, size.iter().product());
            let image = image(self.device, size, &texels);
            for (sampling, returned) in format.samplings() {
                let title = format!("{image:?}, {values:?}, {sampling:?}");
                let count = if sampling == sampling.linear() { count } else { 64 };
                self.read(
                    title,
                    image.texture(sampling).unwrap(),
                    (how, returned),
                    count,
                    |random| place(size, |side| inputs::exact_coordinate(random, side)),
                );
            }
        }
    }

    fn filter_volume<T: Texel + Pod>(&mut self, format: Format) {
        self.convert_image::<T>(format, &[13, 11, 9], Read::Volume, 1024);
    }

    fn filter_line_and_plane<T: Texel + Pod>(&mut self, format: Format) {
        self.convert_image::<T>(format, &[77], Read::Line, 128);
        self.convert_image::<T>(format, &[13, 11], Read::Plane, 128);
        self.convert_image::<T>(format, &[13, 11], Read::GatherY, 64);
    }

    /// Reads at all kinds of places, from texels that show which were read and with what weights.
    fn address_image(&mut self, size: &[usize], reads: &[Read], count: usize) {
        let (width, height) = (size[0], size.get(1).copied().unwrap_or(1));
        let texel = |index: usize| {
            let (x, y, z) = (index % width, index / width % height, index / width / height);
            let corner = 1 + (x & y & 1) + 2 * (x & z & 1) + 4 * (y & z & 1);
            [x % 1021 + 1, y % 1021 + 1, z % 1021 + 1, corner].map(|it| it as f32).into()
        };
        let texels: Vec<Float4> = (0..size.iter().product()).map(texel).collect();
        let image = image(self.device, size, &texels);
        for (sampling, is_normalized) in address_modes() {
            for &how in reads {
                let (title, texture) =
                    (format!("{image:?}, {sampling:?}"), image.texture(sampling));
                self.read(title, texture.unwrap(), (how, Returned::Float), count, |random| {
                    place(size, |side| inputs::coordinate(random, side, is_normalized))
                });
            }
        }
    }

    /// Blends two planes of floats of both signs. Where their sums nearly cancel, the last bits show.
    fn cancel_planes<T: Texel + Pod>(&mut self, bits: usize) {
        let (format, size) = (Format(Returned::Float, bits), [16, 16, 2]);
        let texels = self.random_texels::<T>(format, Values::AroundOne(6), 512);
        let image = image(self.device, &size, &texels);
        let texture = image.texture(Sampling::default().linear()).unwrap();
        self.read(format!("{image:?}"), texture, (Read::Volume, format.0), 8192, |random| {
            let mut at = place(&size, |side| inputs::exact_coordinate(random, side));
            at[2] = 0.5 + random.below(256) as f32 / 256.0;
            at
        });
    }
}

/// Small sizes, and those on each side of a change in the precision of normalized coordinates.
const SIZES: &[&[usize]] = &[
    &[1],
    &[100],
    &[8193],
    &[100_003],
    &[100, 37],
    &[3, 8193],
    &[65_537, 2],
    &[1, 1, 1],
    &[5, 3, 7],
    &[100, 37, 1],
    &[8191, 3, 3],
    &[3, 8193, 3],
    &[3, 3, 2300],
    &[3, 3, 2301],
    &[3, 1, 16_383],
];

pub(super) const FAMILIES: &[Family] = &[
    Family {
        name: "3-D filters",
        hopper_digest: 0x09fe_ebdb_c1d4_e4a2,
        read: for_each_texel!(filter_volume),
    },
    Family {
        name: "sums of planes",
        hopper_digest: 0xe336_a6ff_fc98_c67c,
        read: |it| {
            it.cancel_planes::<Float4>(32);
            it.cancel_planes::<[f16; 4]>(16);
        },
    },
    Family {
        name: "1-D and 2-D filters",
        hopper_digest: 0x781e_e5e6_2ccf_efcb,
        read: for_each_texel!(filter_line_and_plane),
    },
    Family {
        name: "coordinates in images",
        hopper_digest: 0x7573_eb47_8e7f_b592,
        read: |it| {
            SIZES.iter().for_each(|size| it.address_image(size, &[PLAIN[size.len() - 1]], 512))
        },
    },
    Family {
        name: "other reads of images",
        hopper_digest: 0xdd0e_fad5_975c_2797,
        read: |it| {
            it.address_image(
                &[5],
                &[Read::LineLevel, Read::LineGradient, Read::Plane, Read::Size],
                64,
            );
            it.address_image(
                &[5, 3],
                &[
                    Read::Level,
                    Read::Gradient,
                    Read::Sparse,
                    Read::GatherX,
                    Read::Line,
                    Read::FetchInPlane,
                    Read::Size,
                ],
                64,
            );
            let reads = [
                Read::VolumeLevel,
                Read::VolumeGradient,
                Read::VolumeSparse,
                Read::FetchInVolume,
                Read::Size,
            ];
            it.address_image(&[5, 3, 4], &reads, 128);
        },
    },
];
