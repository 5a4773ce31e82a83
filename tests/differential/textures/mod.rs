//! Reads of textures, in each format and with each way of sampling.

mod arrays;
mod inputs;

pub use arrays::image;

use crate::values::Random;
use bytemuck::Pod;
use cuda_runtime::{
    AddressMode, Buffer, Char2, Char4, Device, Float2, Float4, Half2, In, Int2, Int4, Out,
    Sampling, Short2, Short4, Texel, TextureObject, Uchar2, Uchar4, Uint2, Uint4, Ushort2, Ushort4,
    cuda_kernel, f16,
};
use inputs::Values;

cuda_kernel! {
    enum class Read { Fetch, FetchInPlane, Plane, Line, Level, LineLevel, Gradient, LineGradient, Sparse, GatherX, GatherY, GatherZ, GatherW,
                      Volume, VolumeLevel, VolumeGradient, VolumeSparse, FetchInVolume, Size };
    enum class Returned { Unsigned, Signed, Float };

    template <class T> __device__ T read_as(Read how, cudaTextureObject_t texture, float4 at) {
        T texel = {};
        bool is_resident;
        switch (how) {
        case Read::Fetch: return tex1Dfetch<T>(texture, __float_as_int(at.x));
        case Read::FetchInPlane: {
            float4 found;
            asm("tex.2d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
                : "=f"(found.x), "=f"(found.y), "=f"(found.z), "=f"(found.w)
                : "l"(texture), "r"(__float2int_rd(at.x)), "r"(__float2int_rd(at.y)));
            memcpy(&texel, &found, sizeof texel);
            return texel;
        }
        case Read::Plane: return tex2D<T>(texture, at.x, at.y);
        case Read::Line: return tex1D<T>(texture, at.x);
        case Read::Level: return tex2DLod<T>(texture, at.x, at.y, at.z);
        case Read::LineLevel: return tex1DLod<T>(texture, at.x, at.z);
        case Read::Gradient: return tex2DGrad<T>(texture, at.x, at.y, make_float2(at.z, at.w), make_float2(at.w, at.z));
        case Read::LineGradient: return tex1DGrad<T>(texture, at.x, at.z, at.w);
        case Read::Sparse:
            texel = tex2D<T>(texture, at.x, at.y, &is_resident);
            texel.w = is_resident;
            return texel;
        case Read::GatherX: return tex2Dgather<T>(texture, at.x, at.y, 0);
        case Read::GatherY: return tex2Dgather<T>(texture, at.x, at.y, 1);
        case Read::GatherZ: return tex2Dgather<T>(texture, at.x, at.y, 2);
        case Read::GatherW: return tex2Dgather<T>(texture, at.x, at.y, 3);
        case Read::Volume: return tex3D<T>(texture, at.x, at.y, at.z);
        case Read::VolumeLevel: return tex3DLod<T>(texture, at.x, at.y, at.z, at.w);
        case Read::VolumeGradient: return tex3DGrad<T>(texture, at.x, at.y, at.z, at, make_float4(at.w, at.x, at.y, 0));
        case Read::VolumeSparse:
            texel = tex3D<T>(texture, at.x, at.y, at.z, &is_resident);
            texel.w = is_resident;
            return texel;
        case Read::FetchInVolume: {
            float4 found;
            asm("tex.3d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];"
                : "=f"(found.x), "=f"(found.y), "=f"(found.z), "=f"(found.w)
                : "l"(texture), "r"(__float2int_rd(at.x)), "r"(__float2int_rd(at.y)), "r"(__float2int_rd(at.z)));
            memcpy(&texel, &found, sizeof texel);
            return texel;
        }
        default:
            unsigned width, height, depth;
            asm("txq.width.b32 %0, [%1];" : "=r"(width) : "l"(texture));
            asm("txq.height.b32 %0, [%1];" : "=r"(height) : "l"(texture));
            asm("txq.depth.b32 %0, [%1];" : "=r"(depth) : "l"(texture));
            texel.x = width, texel.y = height, texel.z = depth;
            return texel;
        }
    }

    __global__ void read_each(uint4 *out, const float4 *places, cudaTextureObject_t texture, Read how, Returned type) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (type == Returned::Unsigned) out[i] = read_as<uint4>(how, texture, places[i]);
        if (type == Returned::Signed) ((int4 *)out)[i] = read_as<int4>(how, texture, places[i]);
        if (type == Returned::Float) ((float4 *)out)[i] = read_as<float4>(how, texture, places[i]);
    }
}

const BLOCK: usize = 64;

/// The reads of one texture in one way.
struct Batch {
    title: String,
    places: Vec<Float4>,
    results: Vec<Uint4>,
}

/// Runs the reads of one family on one device.
struct Reader<'d> {
    device: &'d Device,
    random: Random,
    batches: Vec<Batch>,
}

/// A type of texel: what a read of it returns, and the width of a channel in bits.
#[derive(Clone, Copy)]
struct Format(Returned, usize);

impl Format {
    fn values(self) -> &'static [Values] {
        if self.0 == Returned::Float { Values::OF_FLOATS } else { Values::OF_INTEGERS }
    }

    /// Each read mode and filter that the format allows, and what a read then returns.
    fn samplings(self) -> Vec<(Sampling, Returned)> {
        let plain = Sampling::default().address_mode(AddressMode::Border);
        let floats = match self {
            Format(Returned::Float, _) => vec![plain.linear()],
            Format(_, 32) => vec![],
            _ => vec![plain.normalized_values(), plain.normalized_values().linear()],
        };
        floats.into_iter().map(|it| (it, Returned::Float)).chain([(plain, self.0)]).collect()
    }
}

/// Calls a method of [`Reader`] for each type of texel.
macro_rules! for_each_texel {
    ($method:ident) => {
        for_each_texel!($method:
            Unsigned 8: u8, Uchar2, Uchar4; Unsigned 16: u16, Ushort2, Ushort4; Unsigned 32: u32, Uint2, Uint4;
            Signed 8: i8, Char2, Char4; Signed 16: i16, Short2, Short4; Signed 32: i32, Int2, Int4;
            Float 16: f16, Half2, [f16; 4]; Float 32: f32, Float2, Float4;
        )
    };
    ($method:ident: $($returned:ident $bits:literal: $($texel:ty),*;)*) => {
        |reader| { $($(reader.$method::<$texel>(Format(Returned::$returned, $bits));)*)* }
    };
}
use for_each_texel;

impl Reader<'_> {
    fn read(
        &mut self,
        title: String,
        texture: TextureObject,
        (how, returned): (Read, Returned),
        count: usize,
        mut place: impl FnMut(&mut Random) -> [f32; 4],
    ) {
        let places: Vec<Float4> = (0..count).map(|_| place(&mut self.random).into()).collect();
        let mut results = vec![Uint4::default(); count];
        let launch = self.device.launch(count / BLOCK, BLOCK);
        // SAFETY: each thread has an element of both slices, and the texture is alive.
        unsafe { read_each(launch, Out(&mut results), In(&places), texture, how, returned) }
            .unwrap();
        self.batches.push(Batch { title: format!("{how:?} of {title}"), places, results });
    }

    fn random_texels<T: Pod>(
        &mut self,
        Format(_, bits): Format,
        values: Values,
        len: usize,
    ) -> Vec<T> {
        let mut texels = vec![T::zeroed(); len];
        for channel in bytemuck::cast_slice_mut::<T, u8>(&mut texels).chunks_mut(bits / 8) {
            channel
                .copy_from_slice(&values.channel(&mut self.random, bits).to_le_bytes()[..bits / 8]);
        }
        texels
    }

    fn texels<T: Texel + Pod>(&mut self, format: Format, values: Values, len: usize) -> Buffer<T> {
        self.device.upload(&self.random_texels(format, values, len)).unwrap()
    }

    fn fetch<T: Texel + Pod>(&mut self, format: Format) {
        for &values in format.values() {
            let texels = self.texels::<T>(format, values, 77);
            let title = format!("{}, {values:?}", std::any::type_name::<T>());
            let texture = texels.texture().unwrap();
            self.read(title, texture.handle(), (Read::Fetch, format.0), 128, |random| {
                [f32::from_bits(inputs::index(random, 77) as u32), 0.0, 0.0, 0.0]
            });
        }
    }

    /// Reads texels of all kinds, at places whose weights need no rounding.
    fn convert<T: Texel + Pod>(&mut self, format: Format, reads: &[Read], count: usize) {
        let (width, height, pitch) = (29, 16, 32);
        for &values in format.values() {
            let texels = self.texels::<T>(format, values, height * pitch);
            for (sampling, returned) in format.samplings() {
                let texture = texels.texture_2d(width, height, pitch, sampling).unwrap();
                for &how in reads {
                    let title = format!("{}, {values:?}, {sampling:?}", std::any::type_name::<T>());
                    self.read(title, texture.handle(), (how, returned), count, |random| {
                        let [x, y] =
                            [width, height].map(|size| inputs::exact_coordinate(random, size));
                        [x, y, 0.0, 0.0]
                    });
                }
            }
        }
    }

    fn filter<T: Texel + Pod>(&mut self, format: Format) {
        self.convert::<T>(format, &[Read::Plane], 1024);
    }

    fn gather<T: Texel + Pod>(&mut self, format: Format) {
        self.convert::<T>(
            format,
            &[Read::GatherX, Read::GatherY, Read::GatherZ, Read::GatherW],
            64,
        );
    }

    /// Reads at all kinds of places, from texels that show which were read and with what weights.
    fn address(&mut self, sizes: &[(usize, usize)], reads: &[Read], count: usize) {
        for &(width, height) in sizes {
            let pitch = width.next_multiple_of(2);
            let texel = |x: usize, y: usize| {
                [x % 1021 + 1, y % 1021 + 1, x & y & 1, 1].map(|it| it as f32).into()
            };
            let texels: Vec<Float4> =
                (0..height * pitch).map(|i| texel(i % pitch, i / pitch)).collect();
            let texels = self.device.upload(&texels).unwrap();
            for (sampling, is_normalized) in address_modes() {
                let texture = texels.texture_2d(width, height, pitch, sampling).unwrap();
                for &how in reads {
                    let title = format!("{width} by {height}, {sampling:?}");
                    self.read(title, texture.handle(), (how, Returned::Float), count, |random| {
                        [width, height, 4, 4]
                            .map(|size| inputs::coordinate(random, size, is_normalized))
                    });
                }
            }
        }
    }
}

/// Each address mode with each filter, and whether the coordinates are normalized.
fn address_modes() -> impl Iterator<Item = (Sampling, bool)> {
    use AddressMode::{Border, Clamp, Mirror, Wrap};
    let modes = [
        (Clamp, false),
        (Border, false),
        (Clamp, true),
        (Border, true),
        (Wrap, true),
        (Mirror, true),
    ];
    modes.into_iter().flat_map(|(mode, is_normalized)| {
        let point = Sampling::default().address_mode(mode);
        let point = if is_normalized { point.normalized_coordinates() } else { point };
        [(point, is_normalized), (point.linear(), is_normalized)]
    })
}

/// Reads that have one digest.
struct Family {
    name: &'static str,
    hopper_digest: u64,
    read: fn(&mut Reader<'_>),
}

const SMALL: &[(usize, usize)] = &[(5, 3), (100, 1)];
const SIZES: &[(usize, usize)] = &[
    (1, 1),
    (3, 1000),
    (16, 7),
    (100, 37),
    (8192, 2),
    (8193, 3),
    (2, 20_000),
    (1, 65_000),
    (100_003, 1),
    (131_070, 1),
    (65_536, 2),
    (65_537, 3),
];

const FAMILIES: &[Family] = &[
    Family { name: "fetches", hopper_digest: 0xd4e1_0f7a_8d0d_1216, read: for_each_texel!(fetch) },
    Family { name: "filters", hopper_digest: 0x23d5_5607_7918_055b, read: for_each_texel!(filter) },
    Family {
        name: "gathered values",
        hopper_digest: 0xf6f8_517c_7b9e_1fae,
        read: for_each_texel!(gather),
    },
    Family {
        name: "coordinates",
        hopper_digest: 0x31ab_3dde_3f09_b710,
        read: |it| it.address(SIZES, &[Read::Plane], 1024),
    },
    Family {
        name: "gathered places",
        hopper_digest: 0x3e17_16b0_d421_db7d,
        read: |it| it.address(SMALL, &[Read::GatherX, Read::GatherY], 256),
    },
    Family {
        name: "levels",
        hopper_digest: 0x6443_3cf3_1599_7a1e,
        read: |it| it.address(SMALL, &[Read::Level, Read::Gradient, Read::Sparse], 256),
    },
    Family {
        name: "lines",
        hopper_digest: 0x6080_d411_ef5d_e4d2,
        read: |it| it.address(SMALL, &[Read::Line, Read::LineLevel, Read::LineGradient], 256),
    },
    Family {
        name: "PTX only",
        hopper_digest: 0xcb8d_1fe4_001f_6c58,
        read: |it| it.address(SMALL, &[Read::FetchInPlane, Read::Size], 128),
    },
];

fn families() -> impl Iterator<Item = &'static Family> {
    FAMILIES.iter().chain(arrays::FAMILIES)
}

impl Family {
    fn run(&self, device: &Device) -> Vec<Batch> {
        let mut reader = Reader { device, random: Random(0), batches: Vec::new() };
        (self.read)(&mut reader);
        reader.batches
    }
}

/// `tex1D` of a 2-D texture is an error in strict mode.
fn lenient_simulator() -> Device {
    let simulator = Device::simulator();
    simulator.set_strict(false);
    simulator
}

fn digest(batches: &[Batch]) -> u64 {
    let words = batches.iter().flat_map(|batch| bytemuck::cast_slice::<_, u64>(&batch.results));
    crate::digest_of(words)
}

#[test]
fn the_simulator_reads_what_hopper_read() {
    let simulator = lenient_simulator();
    let changed = families().filter(|it| digest(&it.run(&simulator)) != it.hopper_digest);
    let changed: Vec<_> = changed.map(|family| family.name).collect();
    assert!(
        changed.is_empty(),
        "{changed:?} differ; the GPU test says how, and prints new digests"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn the_simulator_reads_what_the_gpu_reads() {
    let (simulator, gpu) = (lenient_simulator(), Device::gpu(0).unwrap());
    let mut failures = 0;
    for family in families() {
        let real = family.run(&gpu);
        let reads: usize = real.iter().map(|batch| batch.results.len()).sum();
        println!("{}: {reads} reads, digest {:#018x}", family.name, digest(&real));
        for (simulated, real) in family.run(&simulator).iter().zip(&real) {
            let wrong: Vec<_> = (0..real.results.len())
                .filter(|&i| simulated.results[i] != real.results[i])
                .collect();
            if let Some(&i) = wrong.first() {
                let (place, ours, theirs) = (real.places[i], simulated.results[i], real.results[i]);
                println!(
                    "  {} ({} wrong)\n    {place:?}: simulator {ours:x?}, GPU {theirs:x?}",
                    real.title,
                    wrong.len()
                );
                failures += 1;
            }
        }
    }
    assert_eq!(failures, 0, "reads differ on {}", gpu.name());
}
