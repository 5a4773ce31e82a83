//! `sort` and `sort_pairs`.

use std::any::type_name;
use std::fmt::Debug;

use cuda_algorithms::Algorithms;
use cuda_runtime::{Device, Element, Error, Result, Stream, f16};
use fastrand::Rng;

use crate::fixture::{Fenced, Sample, around, assert_same, bits, for_each_type, lengths, numbers};

/// The most keys that one block sorts by itself.
const ONE_BLOCK: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Particle {
    id: u32,
    alive: bool,
    mass: f64,
}

fn check_keys<K: Sample>(stream: &Stream, offset: usize, mut keys: Vec<K>) -> Result<()> {
    let mut on_device = Fenced::of_numbers(stream, offset, &keys)?;
    stream.sort(on_device.view())?;
    keys.sort_by(K::order);
    assert_same(&bits(&on_device.to_vec()?), &bits(&keys), type_name::<K>());
    Ok(())
}

/// Sorts `keys` with the values `value(0)`, `value(1)` and so on, which start at element `offset`.
fn check_pairs<K: Sample, V: Element + PartialEq + Debug>(
    stream: &Stream,
    offset: usize,
    keys: Vec<K>,
    value: impl Fn(usize) -> V,
) -> Result<()> {
    let values: Vec<V> = (0..keys.len()).map(&value).collect();
    let mut device_keys = Fenced::of_numbers(stream, 3, &keys)?;
    let mut device_values = Fenced::new(stream, offset, &values, value(0x5555_5555))?;
    stream.sort_pairs(device_keys.view(), device_values.view())?;

    let mut pairs: Vec<(K, V)> = keys.into_iter().zip(values).collect();
    pairs.sort_by(|a, b| a.0.order(&b.0));
    let (keys, values): (Vec<K>, Vec<V>) = pairs.into_iter().unzip();
    assert_same(&bits(&device_keys.to_vec()?), &bits(&keys), type_name::<(K, V)>());
    assert_same(&device_values.to_vec()?, &values, type_name::<(K, V)>());
    Ok(())
}

#[test]
fn keys_of_every_type_are_in_the_standard_order() -> Result<()> {
    fn check<K: Sample>(device: &Device, rng: &mut Rng) -> Result<()> {
        let few = [0, 1, 2, rng.usize(3..200), rng.usize(ONE_BLOCK + 1..ONE_BLOCK + 200)];
        lengths(device, &few, &[rng.usize(100_000..200_000)])
            .into_iter()
            .try_for_each(|len| check_keys(device, rng.usize(..16), numbers::<K>(rng, len)))
    }
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(1));
    for_each_type!(check(&device, &mut rng));
    Ok(())
}

#[test]
fn pairs_are_stable_around_the_edges_of_blocks_and_tiles() -> Result<()> {
    fn check<K: Sample>(device: &Device, rng: &mut Rng) -> Result<()> {
        let more = around(&[32, 256, 2048, 3072, 3 * 4096, 2 * 8192, 5 * 8192, 1 << 17]);
        let few = around(&[4, 1024, ONE_BLOCK, 8192]);
        lengths(device, &few, &more).into_iter().try_for_each(|len| {
            check_pairs(device, rng.usize(..4), numbers::<K>(rng, len), |index| index as u32)
        })
    }
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(2));
    for_each_type!(check(&device, &mut rng): i8, f16, f32, u64);
    Ok(())
}

#[test]
fn values_may_be_any_element() -> Result<()> {
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(3));
    for len in lengths(&device, &[0, 1, 150, ONE_BLOCK + 70], &[ONE_BLOCK, 30_001]) {
        let mut keys = || numbers::<i8>(&mut rng, len);
        check_pairs(&device, 1, keys(), |_| [0u64; 0])?;
        check_pairs(&device, 1, keys(), |at| at % 3 == 0)?;
        check_pairs(&device, 1, keys(), |at| at as u16)?;
        check_pairs(&device, 1, keys(), |at| [at as u8, (at >> 8) as u8, 7])?;
        check_pairs(&device, 1, keys(), |at| [at as u32, 1, !at as u32])?;
        check_pairs(&device, 1, keys(), |at| std::array::from_fn::<_, 35, _>(|i| (at + i) as u16))?;
        let particle = |at| Particle { id: at as u32, alive: at % 5 < 2, mass: at as f64 };
        check_pairs(&device, 1, numbers::<u16>(&mut rng, len), particle)?;
    }
    Ok(())
}

#[test]
fn values_need_only_their_own_alignment() -> Result<()> {
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(4));
    for (len, offset) in [(100, 1), (ONE_BLOCK + 1, 1), (ONE_BLOCK + 1, 2)] {
        let keys: Vec<u8> = numbers(&mut rng, len);
        let bytes: Vec<u8> = (0..len as u32).flat_map(u32::to_le_bytes).collect();
        let mut values = Fenced::of_numbers(&device, offset, &bytes)?;
        device.sort_pairs(&mut device.upload(&keys)?, values.view().cast_mut::<[u8; 4]>()?)?;

        let mut indices = Vec::from_iter(0..len as u32);
        indices.sort_by_key(|&index| keys[index as usize]);
        let expected: Vec<u8> = indices.into_iter().flat_map(u32::to_le_bytes).collect();
        assert_same(&values.to_vec()?, &expected, "misaligned values");
    }
    Ok(())
}

#[test]
fn equal_sorted_and_reversed_keys_span_many_tiles() -> Result<()> {
    let device = Device::auto()?;
    let patterns: [fn(usize) -> usize; 4] = [|_| 0, |_| usize::MAX, |at| at / 99, |at| !(at / 99)];
    for pattern in patterns {
        let keys = |len| (0..len).map(pattern);
        check_pairs(&device, 0, keys(25_000).map(|it| it as u8).collect(), |at| at as u32)?;
        if !device.is_simulator() {
            check_pairs(&device, 0, keys(1 << 20).map(|it| it as i32).collect(), |at| at as u32)?;
        }
    }
    Ok(())
}

#[test]
fn a_graph_sorts_again_on_each_run_and_any_stream() -> Result<()> {
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(5));
    let streams = [device.new_stream()?, device.new_stream()?];
    for len in lengths(&device, &[100, 2 * ONE_BLOCK + 9], &[300_000]) {
        let (mut keys, mut values) = (device.zeros::<i16>(len)?, device.zeros::<i64>(len)?);
        let graph = device.capture(|stream| stream.sort_pairs(&mut keys, &mut values))?;
        for run in 0..3 {
            let mut host: Vec<i16> = numbers(&mut rng, len);
            let widened = |keys: &[i16]| Vec::from_iter(keys.iter().map(|&key| i64::from(key)));
            keys.copy_from_slice(&host)?;
            values.copy_from_slice(&widened(&host))?;
            streams[run % 2].run(&graph)?;
            host.sort();
            assert_same(&keys.to_vec()?, &host, "keys");
            assert_same(&values.to_vec()?, &widened(&host), "values");
        }
    }
    Ok(())
}

#[test]
fn streams_sort_the_halves_of_a_buffer_side_by_side() -> Result<()> {
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(6));
    let middle = if device.is_simulator() { ONE_BLOCK + 1 } else { 500_001 };
    let mut host: Vec<u16> = numbers(&mut rng, 2 * middle);
    let mut keys = device.upload(&host)?;
    let (left, right) = keys.split_at_mut(middle);
    device.new_stream()?.sort(left)?;
    device.new_stream()?.sort(right)?;
    host.chunks_mut(middle).for_each(<[u16]>::sort);
    assert_same(&keys.to_vec()?, &host, "halves");
    Ok(())
}

#[test]
fn a_refused_sort_changes_nothing() -> Result<()> {
    let (device, other) = (Device::auto()?, Device::simulator());
    for len in [3, ONE_BLOCK + 1] {
        let host = Vec::from_iter((0..len).map(|at| !at as u8));
        let (mut keys, mut values) = (device.upload(&host)?, device.upload(&host)?);
        let error = device.sort_pairs(&mut keys, values.slice_mut(1..)).unwrap_err();
        assert!(matches!(error, Error::LengthMismatch { source, target, .. }
            if (source, target) == (len, len - 1)));
        assert!(error.to_string().contains(&format!("`keys` has {len} elements")), "{error}");

        let mut foreign = other.upload(&host)?;
        let error = device.sort_pairs(&mut keys, &mut foreign).unwrap_err();
        assert!(matches!(error, Error::WrongDevice { .. }), "{error}");
        assert!(matches!(device.sort(&mut foreign), Err(Error::WrongDevice { .. })));
        for buffer in [keys, values, foreign] {
            assert_same(&buffer.to_vec()?, &host, "after an error");
        }
    }
    Ok(())
}

/// On a simulator of its own, since filling a shared device would fail the other tests.
#[test]
fn running_out_of_scratch_memory_loses_no_data() -> Result<()> {
    let (device, len) = (Device::simulator(), 2 * ONE_BLOCK);
    let host = Vec::from_iter((0..len).map(|at| !at as u16));
    let (mut keys, mut values) = (device.upload(&host)?, device.upload(&host)?);
    // The stream's first launch takes a little memory of its own.
    device.sort(keys.slice_mut(..1))?;
    // Room for nothing, for a copy of the keys, and for the copies of both but not the counters.
    for copies in 0..3 {
        // SAFETY: nothing reads it.
        let _rest = unsafe { device.uninit::<u8>(device.memory()?.free - copies * 2 * len) }?;
        let error = device.sort_pairs(&mut keys, &mut values).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
        assert!(keys.to_vec()? == host && values.to_vec()? == host);
        // One block needs no scratch memory.
        device.sort_pairs(keys.slice_mut(..1), values.slice_mut(..1))?;
    }
    device.sort_pairs(&mut keys, &mut values)?;
    assert!(keys.to_vec()?.is_sorted() && values.to_vec()?.is_sorted());
    Ok(())
}
