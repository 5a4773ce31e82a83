//! `sum`, `min`, `max`, `inclusive_sum` and `exclusive_sum`.

use std::any::type_name;

use cuda_algorithms::Algorithms;
use cuda_runtime::{Device, Error, Result, bf16, f16};
use fastrand::Rng;

use crate::fixture::{Fenced, Sample, around, assert_same, bits, for_each_type, lengths, numbers};

/// Lengths around the edges of tiles, which are 16 KiB for a reduction and 24 KiB for a scan. A GPU
/// goes on to the edges of warps and of many tiles.
fn edges<T>(device: &Device) -> Vec<usize> {
    let (reduced, scanned) = (16384 / size_of::<T>(), 24576 / size_of::<T>());
    let few = [around(&[1, reduced, scanned]), vec![2 * scanned + 77]].concat();
    let more = Vec::from_iter((5..=17).step_by(2).flat_map(|power| [4 << power, 3 << power]));
    lengths(device, &few, &around(&more))
}

/// Numbers, and the sum of each of their prefixes from the empty one on. Integers wrap. Floats are
/// small whole numbers, whose sums are exact in `f32` in any order, but too long for a half.
fn summands<T: Sample>(rng: &mut Rng, len: usize) -> (Vec<T>, Vec<T>) {
    let (mut wrapped, mut exact) = (0u64, 0.0);
    let x = match T::PRECISION {
        0 => numbers(rng, len),
        _ => Vec::from_iter((0..len).map(|_| T::from_real(rng.i8(-100..=100).into()))),
    };
    let sums = x.iter().map(|it| {
        (wrapped, exact) = (wrapped.wrapping_add(it.bits()), exact + it.real());
        if T::PRECISION == 0 { T::with_bits(wrapped) } else { T::from_real(exact) }
    });
    let sums = [T::with_bits(0)].into_iter().chain(sums).collect();
    (x, sums)
}

#[test]
fn sums_and_prefix_sums_agree_with_the_host() -> Result<()> {
    fn check<T: Sample>(device: &Device, rng: &mut Rng) -> Result<()> {
        for len in edges::<T>(device) {
            let ((x, sums), name) = (summands::<T>(rng, len), type_name::<T>());
            let mut fenced = || Fenced::of_numbers(device, rng.usize(..2) * rng.usize(..16), &x);
            let (mut x, mut out) = (fenced()?, fenced()?);
            assert_eq!(device.sum(x.view())?.bits(), sums[len].bits(), "{len} of {name}");
            device.inclusive_sum(out.view(), x.view())?;
            assert_same(&bits(&out.to_vec()?), &bits(&sums[1..]), name);
            device.exclusive_sum(out.view(), x.view())?;
            assert_same(&bits(&out.to_vec()?), &bits(&sums[..len]), name);
        }
        Ok(())
    }
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(1));
    for_each_type!(check(&device, &mut rng));
    Ok(())
}

#[test]
fn float_sums_keep_nans_infinities_and_negative_zero() -> Result<()> {
    fn check<T: Sample>(device: &Device) -> Result<()> {
        let (nan, infinity) = (f64::NAN, f64::INFINITY);
        for x in [[-0.0, -0.0, -0.0], [1.0, nan, 1.0], [infinity, 1.0, -infinity]] {
            let (on_device, mut out) = (device.upload(&x.map(T::from_real))?, device.zeros(3)?);
            device.inclusive_sum(&mut out, &on_device)?;
            let got = out.to_vec()?.into_iter().chain([device.sum(&on_device)?]);
            // As text, all NaNs are equal, and the two zeros differ.
            let expected = [1, 2, 3, 3].map(|len| x[..len].iter().sum::<f64>().to_string());
            assert_eq!(Vec::from_iter(got.map(|it| it.real().to_string())), expected);
        }
        Ok(())
    }
    let device = Device::auto()?;
    for_each_type!(check(&device): f16, bf16, f32, f64);
    Ok(())
}

#[test]
fn min_and_max_are_the_ends_of_the_sorted_order() -> Result<()> {
    fn check<T: Sample>(device: &Device, rng: &mut Rng) -> Result<()> {
        // Long inputs hold every edge value, so short ones and plain ones try the other numbers.
        let mut inputs = Vec::from_iter((0..30).map(|case| numbers::<T>(rng, case / 8)));
        for len in edges::<T>(device) {
            inputs.push((0..len).map(|_| T::with_bits(rng.u64(..))).collect());
        }
        inputs.push(numbers(rng, 500));
        for host in inputs {
            let mut x = Fenced::of_numbers(device, rng.usize(..16), &host)?;
            let got = [device.min(x.view())?, device.max(x.view())?];
            let all = || host.iter().copied();
            let expected = [all().min_by(T::order), all().max_by(T::order)];
            let [got, expected] = [got, expected].map(|ends| ends.map(|it| it.map(T::bits)));
            assert_eq!(got, expected, "{} of {}", host.len(), type_name::<T>());
        }
        Ok(())
    }
    let (device, mut rng) = (Device::auto()?, Rng::with_seed(2));
    for_each_type!(check(&device, &mut rng));
    Ok(())
}

#[test]
fn every_kind_of_borrow_is_an_argument() -> Result<()> {
    let device = Device::auto()?;
    let mut x = device.upload(&[2, 1])?;
    let view = x.slice(..);
    let mut sums = vec![device.sum(&x)?, device.sum(view)?];
    sums.extend([&view].map(|it| device.sum(it).unwrap()));
    sums.push(device.sum(&mut x)?);
    let mut view = x.slice_mut(..);
    device.sort(&mut view)?;
    sums.extend([device.sum(&view)?, device.sum(&mut view)?, device.sum(view)?]);
    assert_eq!((sums, x.to_vec()?), (vec![3; 7], vec![1, 2]));
    Ok(())
}

#[test]
fn a_graph_scans_again_on_each_run_and_refuses_what_blocks() -> Result<()> {
    let (device, mut rng, len) = (Device::auto()?, Rng::with_seed(3), 10_000);
    let stream = device.new_stream()?;
    let (mut x, mut out) = (device.zeros::<i32>(len)?, device.zeros(2 * len)?);
    let graph = stream.capture(|stream| {
        stream.inclusive_sum(out.slice_mut(..len), &x)?;
        stream.exclusive_sum(out.slice_mut(len..), &x)
    })?;
    for _ in 0..3 {
        let (host, sums) = summands::<i32>(&mut rng, len);
        x.copy_from_slice(&host)?;
        device.fill_uniform(&mut out, 1)?;
        stream.run(&graph)?;
        assert_same(&out.to_vec()?, &[&sums[1..], &sums[..len]].concat(), "prefix sums");
        assert_eq!(stream.sum(&x)?, sums[len]);
    }
    let error = stream.capture(|stream| stream.max(&x).map(drop)).unwrap_err();
    assert!(matches!(error, Error::Capture { .. }) && error.to_string().contains("`max`"));
    Ok(())
}

#[test]
fn a_refused_scan_changes_nothing() -> Result<()> {
    let device = Device::auto()?;
    let (x, mut out) = (device.upload(&[1, 2, 3])?, device.upload(&[9, 9])?);
    for result in [device.inclusive_sum(&mut out, &x), device.exclusive_sum(&mut out, &x)] {
        let error = result.unwrap_err();
        assert!(matches!(error, Error::LengthMismatch { source: 3, target: 2, .. }));
        assert!(error.to_string().contains("`x` has 3 elements, and `out` has 2"), "{error}");
    }
    let foreign = Device::simulator().upload(&[1, 2])?;
    assert!(matches!(device.exclusive_sum(&mut out, &foreign), Err(Error::WrongDevice { .. })));
    assert!(matches!(device.sum(&foreign), Err(Error::WrongDevice { .. })));
    assert_eq!(out.to_vec()?, [9, 9]);
    Ok(())
}

/// On a simulator of its own, since filling a shared device would fail the other tests.
#[test]
fn running_out_of_scratch_memory_loses_no_data() -> Result<()> {
    let (device, host) = (Device::simulator(), vec![1u64; 20_000]);
    let (x, mut out) = (device.upload(&host)?, device.upload(&host)?);
    // The stream's first launch takes a little memory of its own.
    assert_eq!(device.sum(x.slice(..1))?, 1);
    // SAFETY: nothing reads it.
    let _rest = unsafe { device.uninit::<u8>(device.memory()?.free) }?;
    assert!(matches!(device.exclusive_sum(&mut out, &x), Err(Error::OutOfMemory { .. })));
    assert_same(&out.to_vec()?, &host, "after an error");
    Ok(())
}
