//! `fill_uniform` and `fill_normal`, against their definitions on the host.

use std::any::type_name;
use std::f64::consts::TAU;

use cuda_algorithms::{Algorithms, Float};
use cuda_runtime::{Device, Result, bf16, f16};
use fastrand::Rng;

use crate::fixture::{Fenced, Sample, around, assert_same, bits, for_each_type, lengths};

/// The first counter of the normal numbers.
const NORMAL: u128 = 1 << 64;

/// Philox4x32-10. The first word of the counter, the key and the result is the lowest.
fn philox(counter: u128, key: u64) -> u128 {
    let mut x = [0, 32, 64, 96].map(|shift| (counter >> shift) as u32);
    for round in 0..10u32 {
        let k0 = (key as u32).wrapping_add(round.wrapping_mul(0x9e37_79b9));
        let k1 = ((key >> 32) as u32).wrapping_add(round.wrapping_mul(0xbb67_ae85));
        let (a, b) = (u64::from(x[0]) * 0xd251_1f53, u64::from(x[2]) * 0xcd9e_8d57);
        x = [(b >> 32) as u32 ^ x[1] ^ k0, b as u32, (a >> 32) as u32 ^ x[3] ^ k1, a as u32];
    }
    x.iter().rev().fold(0, |all, &word| all << 32 | u128::from(word))
}

/// Word `index` of the stream that starts at the counter `first`.
fn word(first: u128, seed: u64, index: usize, bits: u32) -> u64 {
    let at = index as u128 * u128::from(bits);
    (philox(first + at / 128, seed) >> (at % 128)) as u64 & (u64::MAX >> (64 - bits))
}

pub fn uniform<T: Sample>(seed: u64, index: usize) -> T {
    let word = word(0, seed, index, T::BITS);
    match T::PRECISION {
        0 => T::with_bits(word),
        kept => T::from_real((word >> (T::BITS - kept)) as f64 / (1u64 << kept) as f64),
    }
}

/// With the host's own logarithm and sine, so it is equal only up to rounding.
pub fn normal<T: Sample>(seed: u64, index: usize) -> f64 {
    let bits = T::BITS.max(32);
    let [radial, angular] = [index & !1, index | 1].map(|at| word(NORMAL, seed, at, bits));
    let rounded = if bits == 32 { f64::from((radial | 1) as f32) } else { (radial | 1) as f64 };
    let range = f64::from(bits).exp2();
    let (sine, cosine) = (TAU * angular as f64 / range).sin_cos();
    (-2.0 * (rounded / range).ln()).sqrt() * [cosine, sine][index % 2]
}

/// The lengths around a thread's group of elements, a turn of a block, and a block.
fn edges<T>(device: &Device) -> Vec<usize> {
    let group = 16 / size_of::<T>();
    let few = [around(&[1, group, 256 * group]), vec![1024 * group + 1]].concat();
    lengths(device, &few, &around(&[1024 * group, 3072 * group]))
}

/// The known answers that the generator's authors publish with their library, Random123.
#[test]
fn philox_gives_the_published_answers() -> Result<()> {
    let zero = 0x9b00dbd8_bc57ac4c_e169c58d_6627e8d5;
    assert_eq!(philox(0, 0), zero);
    assert_eq!(philox(u128::MAX, u64::MAX), 0x6d5451fd_a20bc7c6_41c83b0e_408f276d);
    let pi = philox(0x03707344_13198a2e_85a308d3_243f6a88, 0x299f31d0_a4093822);
    assert_eq!(pi, 0x24126ea1_5001e420_94fdcceb_d16cfe09);

    let device = Device::auto()?;
    let mut x = device.zeros::<u8>(16)?;
    device.fill_uniform(&mut x, 0)?;
    assert_eq!(x.to_vec()?, zero.to_le_bytes());
    Ok(())
}

#[test]
fn uniform_numbers_depend_only_on_seed_index_and_type() -> Result<()> {
    fn check<T: Sample>(device: &Device, rng: &mut Rng) -> Result<()> {
        let (seed, lengths) = (rng.u64(..), edges::<T>(device));
        let most = lengths.iter().copied().max().unwrap();
        let expected = Vec::from_iter((0..most).map(|at| uniform::<T>(seed, at)));
        assert!(T::PRECISION == 0 || expected.iter().all(|it| (0.0..1.0).contains(&it.real())));
        for len in lengths {
            for offset in [0, rng.usize(..8) | 1] {
                let mut x = Fenced::of_numbers(device, offset, &vec![T::with_bits(1); len])?;
                device.fill_uniform(x.view(), seed)?;
                assert_same(&bits(&x.to_vec()?), &bits(&expected[..len]), type_name::<T>());
            }
        }
        Ok(())
    }
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(1));
    for_each_type!(check(&device, &mut rng));
    Ok(())
}

fn normals<T: Sample + Float>(device: &Device, at: usize, len: usize, seed: u64) -> Result<Vec<T>> {
    let mut x = Fenced::of_numbers(device, at, &vec![T::with_bits(1); len])?;
    device.fill_normal(x.view(), seed)?;
    x.to_vec()
}

#[test]
fn normal_numbers_are_the_box_muller_transform_at_any_length_and_alignment() -> Result<()> {
    fn check<T: Sample + Float>(device: &Device, rng: &mut Rng) -> Result<()> {
        let (seed, lengths) = (rng.u64(..), edges::<T>(device));
        let all = normals::<T>(device, 0, lengths.iter().copied().max().unwrap(), seed)?;
        // The host's angle has an error of several ulps, and a half is only rounded.
        let ulps = if T::BITS == 16 { 0.51 } else { 8.0 };
        for (at, got) in all.iter().enumerate() {
            let (expected, other) = (normal::<T>(seed, at), normal::<T>(seed, at ^ 1));
            let bound = ulps * expected.hypot(other) / (1u64 << (T::PRECISION - 1)) as f64;
            assert!((got.real() - expected).abs() <= bound, "{got:?} at {at} is not {expected}");
        }
        for len in lengths {
            let got = normals::<T>(device, rng.usize(..8), len, seed)?;
            assert_same(&bits(&got), &bits(&all[..len]), type_name::<T>());
        }
        Ok(())
    }
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(2));
    for_each_type!(check(&device, &mut rng): f16, bf16, f32, f64);
    Ok(())
}

#[test]
fn normal_halves_are_the_floats_rounded() -> Result<()> {
    let device = Device::auto()?;
    let floats = normals::<f32>(&device, 0, 5000, 3)?.into_iter();
    let (halves, brains): (Vec<_>, Vec<_>) =
        floats.map(|it| (f16::from_f32(it), bf16::from_f32(it))).unzip();
    assert_same(&normals(&device, 0, 5000, 3)?, &halves, "f16");
    assert_same(&normals(&device, 0, 5000, 3)?, &brains, "bf16");
    Ok(())
}

/// A seed's numbers are part of the interface, so these must never change.
#[test]
fn normal_numbers_have_the_same_bits_on_every_device() -> Result<()> {
    fn digest<T: Sample>(numbers: &[T]) -> u64 {
        numbers.iter().fold(0, |all, it| (all.rotate_left(5) ^ it.bits()).wrapping_mul(0x100_0193))
    }
    let device = Device::auto()?;
    let floats = normals::<f32>(&device, 0, 20_000, 42)?;
    let doubles = normals::<f64>(&device, 0, 20_000, 42)?;
    assert_eq!(floats[..3], [2.1276908, 2.161374, -0.40827084]);
    assert_eq!(doubles[..2], [-0.48595370776513414, -1.975559091728668]);
    assert_eq!((digest(&floats), digest(&doubles)), (0xd35966c5a43271aa, 0x5ebda70aff04a98d));
    Ok(())
}

#[test]
fn normal_numbers_have_the_moments_of_their_distribution() -> Result<()> {
    let device = Device::auto()?;
    let len = if device.is_simulator() { 40_000 } else { 1_000_000 };
    let x = normals::<f32>(&device, 0, len, 4)?;
    // Each power, with its mean and its variance.
    for (power, mean, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)] {
        let got = x.iter().map(|it| it.real().powi(power)).sum::<f64>() / len as f64;
        assert!((got - mean).abs() < 4.0 * f64::sqrt(variance / len as f64), "{power}: {got}");
    }
    Ok(())
}

#[test]
fn a_graph_fills_again_on_each_run() -> Result<()> {
    let device = Device::auto()?;
    let (stream, mut x) = (device.new_stream()?, device.zeros::<f32>(100)?);
    let graph = stream.capture(|stream| {
        stream.fill_uniform(x.slice_mut(..33), 5)?;
        stream.fill_normal(x.slice_mut(33..), 6)
    })?;
    let mut expected = Vec::from_iter((0..33).map(|at| uniform::<f32>(5, at)));
    expected.extend(normals::<f32>(&device, 0, 67, 6)?);
    for _ in 0..3 {
        device.zero(&mut x)?;
        stream.run(&graph)?;
        assert_eq!(x.to_vec()?, expected);
    }
    Ok(())
}
