//! Loads and stores through surfaces, in each size and boundary mode, inside and outside the image.

use crate::textures::image;
use crate::values::Random;
use bytemuck::Pod;
use cuda_runtime::{Device, Float4, In, InOut, Int4, Texel, Uchar2, Uint4, cuda_kernel};

cuda_kernel! {
    enum class Moved { Char, Char2, Char4, Short, Short2, Short4, Int, Int2, Int4, Long, Long2 };
    enum class Boundary { Trap, Clamp, Zero };

    template <class T, cudaSurfaceBoundaryMode MODE>
    __device__ void move_as(T &value, cudaSurfaceObject_t surface, int4 at, bool stores) {
        if (at.w == 1) stores ? surf1Dwrite(value, surface, at.x, MODE) : surf1Dread(&value, surface, at.x, MODE);
        if (at.w == 2) stores ? surf2Dwrite(value, surface, at.x, at.y, MODE) : surf2Dread(&value, surface, at.x, at.y, MODE);
        if (at.w == 3) stores ? surf3Dwrite(value, surface, at.x, at.y, at.z, MODE) : surf3Dread(&value, surface, at.x, at.y, at.z, MODE);
    }

    template <class T> __device__ void move(uint4 *value, cudaSurfaceObject_t surface, int4 at, Boundary boundary, bool stores) {
        if (boundary == Boundary::Trap) move_as<T, cudaBoundaryModeTrap>(*(T *)value, surface, at, stores);
        if (boundary == Boundary::Clamp) move_as<T, cudaBoundaryModeClamp>(*(T *)value, surface, at, stores);
        if (boundary == Boundary::Zero) move_as<T, cudaBoundaryModeZero>(*(T *)value, surface, at, stores);
    }

    // The `w` of a place is its number of axes.
    __global__ void move_each(uint4 *values, const int4 *places, int count, cudaSurfaceObject_t surface, Moved type, Boundary boundary, bool stores) {
        for (int i = threadIdx.x; i < count; i += blockDim.x) {
            switch (type) {
            case Moved::Char: move<char>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Char2: move<char2>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Char4: move<uchar4>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Short: move<short>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Short2: move<ushort2>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Short4: move<short4>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Int: move<float>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Int2: move<int2>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Int4: move<float4>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Long: move<long long>(values + i, surface, places[i], boundary, stores); break;
            case Moved::Long2: move<ulonglong2>(values + i, surface, places[i], boundary, stores); break;
            }
        }
    }

    __global__ void measure(uint4 *size, cudaSurfaceObject_t surface) {
        asm("suq.width.b32 %0, [%1];" : "=r"(size->x) : "l"(surface));
        asm("suq.height.b32 %0, [%1];" : "=r"(size->y) : "l"(surface));
        asm("suq.depth.b32 %0, [%1];" : "=r"(size->z) : "l"(surface));
    }
}

const HOPPER_DIGEST: u64 = 0x4b75_aee4_e77f_4007;

/// Each type, and its size.
const MOVED: [(Moved, usize); 11] = [
    (Moved::Char, 1),
    (Moved::Char2, 2),
    (Moved::Char4, 4),
    (Moved::Short, 2),
    (Moved::Short2, 4),
    (Moved::Short4, 8),
    (Moved::Int, 4),
    (Moved::Int2, 8),
    (Moved::Int4, 16),
    (Moved::Long, 8),
    (Moved::Long2, 16),
];
const LOADS: usize = 64;
const STORES: usize = 8;

/// A title, and the bytes that were loaded or that an image holds after some stores.
type Outcome = (String, Vec<u8>);

fn random_values<T: Pod>(random: &mut Random, len: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    bytemuck::cast_slice_mut::<T, u8>(&mut values).fill_with(|| random.next() as u8);
    values
}

/// An index among `count`, or if it `may_stray` often one beside them or far away.
fn index(random: &mut Random, count: usize, may_stray: bool) -> i32 {
    let count = count as i32;
    let strays = [-1, count, count + 1, 1 << 16, (1 << 27) - 1, -1 << 27];
    match strays.get(random.below(20) as usize) {
        Some(&stray) if may_stray => stray,
        _ => random.below(count.max(1) as u64) as i32,
    }
}

fn access<T: Texel + Pod>(device: &Device, random: &mut Random, size: &[usize]) -> Vec<Outcome> {
    let image = image::<T>(device, size, &random_values(random, size.iter().product()));
    let (surface, mut sizes) = (image.surface().unwrap(), [Uint4::default()]);
    // SAFETY: one thread, and the surface is alive.
    unsafe { measure(device.launch(1, 1), InOut(&mut sizes), surface) }.unwrap();
    let mut outcomes =
        vec![(format!("the size of {image:?}"), bytemuck::bytes_of(&sizes).to_vec())];
    for (moved, bytes) in MOVED {
        let side = |axis: usize| size.get(axis).copied().unwrap_or(1);
        let counts = [size[0] * size_of::<T>() / bytes, side(1), side(2)];
        let boundaries = [Boundary::Clamp, Boundary::Zero, Boundary::Trap];
        for boundary in boundaries.into_iter().take(if counts[0] == 0 { 2 } else { 3 }) {
            // One thread makes all the stores, since some land on the same bytes.
            for (stores, count, threads) in [(false, LOADS, LOADS), (true, STORES, 1)] {
                let place = |_| {
                    let [x, y, z] = counts.map(|it| index(random, it, boundary != Boundary::Trap));
                    Int4::from([x * bytes as i32, y, z, size.len() as i32])
                };
                let places: Vec<_> = (0..count).map(place).collect();
                let mut values = random_values::<Uint4>(random, count);
                let (launch, to) = (device.launch(1, threads), InOut(&mut values));
                // SAFETY: both slices have `count` elements. Each x is aligned, and each place that could
                // trap is inside the image.
                unsafe {
                    move_each(
                        launch,
                        to,
                        In(&places),
                        count as i32,
                        surface,
                        moved,
                        boundary,
                        stores,
                    )
                }
                .unwrap();
                let (verb, found) = match stores {
                    true => ("stores", bytemuck::cast_slice(&image.to_vec().unwrap()).to_vec()),
                    false => ("loads", bytemuck::cast_slice(&values).to_vec()),
                };
                outcomes.push((format!("{verb} of {moved:?}, {boundary:?}, in {image:?}"), found));
            }
        }
    }
    outcomes
}

/// Rows are shorter than some accesses, and end in the middle of others.
fn run(device: &Device) -> Vec<Outcome> {
    let (random, mut outcomes) = (&mut Random(0), Vec::new());
    for size in [&[37][..], &[3, 2], &[37, 5], &[19, 3, 4]] {
        outcomes.extend(access::<u8>(device, random, size));
        outcomes.extend(access::<Uchar2>(device, random, size));
        outcomes.extend(access::<f32>(device, random, size));
        outcomes.extend(access::<Float4>(device, random, size));
    }
    outcomes
}

fn digest(outcomes: &[Outcome]) -> u64 {
    let bytes: Vec<u64> = outcomes.iter().flat_map(|it| &it.1).map(|&byte| byte.into()).collect();
    crate::digest_of(bytes.iter())
}

#[test]
fn the_simulator_moves_what_hopper_moved() {
    let found = digest(&run(&Device::simulator()));
    assert_eq!(found, HOPPER_DIGEST, "the GPU test says how they differ, and prints a new digest");
}

#[test]
#[ignore = "needs a GPU"]
fn the_simulator_moves_what_the_gpu_moves() {
    let (simulated, real) = (run(&Device::simulator()), run(&Device::gpu(0).unwrap()));
    println!("surfaces: {} launches, digest {:#018x}", real.len(), digest(&real));
    for (simulated, real) in simulated.iter().zip(&real) {
        assert_eq!(simulated.1, real.1, "{}", real.0);
    }
}
