//! The rows that come from cuda-algorithms.

use cuda_algorithms::Algorithms;
use cuda_runtime::Device;

use crate::Outcome;
use crate::measure::{checked, median, median_after, random};

pub fn sort(device: &Device, len: usize) -> Outcome<f64> {
    let (unsorted, mut keys) = (random::<u32>(device, len, 1)?, device.zeros(len)?);
    let time = median_after(
        device,
        &mut keys,
        |keys| device.copy(&unsorted, keys),
        |keys| device.sort(keys),
    )?;
    let mut expected = unsorted.to_vec()?;
    expected.sort_unstable();
    checked("sort", keys.to_vec()? == expected, time)
}

pub fn sort_pairs(device: &Device, len: usize) -> Outcome<f64> {
    let unsorted = random::<u32>(device, len, 1)?;
    let indices = device.upload(&Vec::from_iter(0..len as u32))?;
    let mut pairs = (device.zeros(len)?, device.zeros(len)?);
    let time = median_after(
        device,
        &mut pairs,
        |(keys, values)| device.copy(&unsorted, keys).and_then(|()| device.copy(&indices, values)),
        |(keys, values)| device.sort_pairs(keys, values),
    )?;
    // Pairs of the input in strictly rising order are all of them, sorted and stable.
    let (unsorted, keys, values) = (unsorted.to_vec()?, pairs.0.to_vec()?, pairs.1.to_vec()?);
    let mut pairs = keys.iter().zip(&values);
    let is_right = pairs.clone().is_sorted_by(|a, b| a < b)
        && pairs.all(|(key, &index)| unsorted.get(index as usize) == Some(key));
    checked("sort-pairs", is_right, time)
}

pub fn uniform(device: &Device, len: usize) -> Outcome<f64> {
    let mut x = device.zeros::<f32>(len)?;
    let time = median(device, || device.fill_uniform(&mut x, 1))?;
    let x = x.to_vec()?;
    let mean = x.iter().map(|&it| f64::from(it)).sum::<f64>() / len as f64;
    // Five standard deviations of the mean.
    let is_right = (mean - 0.5).abs() < 5.0 / (12.0 * len as f64).sqrt();
    checked("uniform", is_right && x.iter().all(|it| (0.0..1.0).contains(it)), time)
}
