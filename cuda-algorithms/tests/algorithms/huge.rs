//! Each algorithm on more than 2^32 elements. These need a GPU with 48 GiB of free memory.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_algorithms::Algorithms;
use cuda_runtime::{Buffer, Device, Out, Result, cuda_kernel, f16};

use crate::fixture::{Sample, assert_same};
use crate::random::{normal, uniform};

const LEN: usize = (1 << 32) + 1_000_003;

cuda_kernel! {
    #![checked]
    #![file("tests/algorithms/huge.cu")]
}

/// The GPU, for one test at a time, since each needs much of its memory.
fn gpu() -> Result<(MutexGuard<'static, ()>, Device)> {
    static TURN: Mutex<()> = Mutex::new(());
    Ok((TURN.lock().unwrap_or_else(PoisonError::into_inner), Device::gpu(0)?))
}

/// The start, the end, and the places where an index of 31 or 32 bits overflows.
fn windows() -> [Range<usize>; 4] {
    [0, (1 << 31) - 500, (1 << 32) - 500, LEN - 1000].map(|start| start..start + 1000)
}

#[test]
#[ignore = "needs a GPU"]
fn random_numbers() -> Result<()> {
    let (_turn, device) = gpu()?;
    let mut x = device.zeros::<f16>(LEN + 1)?;
    for offset in [0, 1] {
        let mut x = x.slice_mut(offset..offset + LEN);
        device.fill_uniform(&mut x, 1)?;
        for window in windows() {
            let expected = Vec::from_iter(window.clone().map(|at| uniform::<f16>(1, at)));
            assert_same(&x.slice(window).to_vec()?, &expected, "uniform");
        }
        device.fill_normal(&mut x, 2)?;
        for window in windows() {
            for (got, at) in x.slice(window.clone()).to_vec()?.into_iter().zip(window) {
                assert!((got.real() - normal::<f16>(2, at)).abs() < 0.002, "{got} at {at}");
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn sort() -> Result<()> {
    let (_turn, device) = gpu()?;
    let mut keys = device.zeros::<u32>(LEN)?;
    device.fill_uniform(&mut keys, 3)?;
    let (mut before, mut after) = ([0; 2], [0; 2]);
    survey(device.launch(4096, 256), Out(&mut before), &keys, LEN as u64)?;
    device.sort(&mut keys)?;
    survey(device.launch(4096, 256), Out(&mut after), &keys, LEN as u64)?;
    assert!(before[0] > LEN as u64 / 3);
    assert_eq!(after, [0, before[1]]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn sort_pairs() -> Result<()> {
    let (_turn, device) = gpu()?;
    let (mut keys, mut values) = (device.zeros::<u8>(LEN)?, device.zeros::<u32>(LEN)?);
    number_pairs(device.launch(4096, 256), &mut keys, &mut values, LEN as u64)?;
    device.sort_pairs(&mut keys, &mut values)?;
    let mut wrong = [0];
    count_wrong_pairs(device.launch(4096, 256), Out(&mut wrong), &keys, &values, LEN as u64)?;
    assert_eq!(wrong, [0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn sums() -> Result<()> {
    let (_turn, device) = gpu()?;
    // Zeros, but for a few elements. The least and the greatest are past 2^32.
    let marks = [(7, 3), ((1 << 31) + 1, 5), ((1 << 32) - 1, 11), (1 << 32, -40), (LEN - 2, 100)];
    let (mut x, mut out) = (device.zeros::<i16>(LEN)?, device.zeros(LEN)?);
    for (at, value) in marks {
        x.slice_mut(at..=at).copy_from_slice(&[value])?;
    }
    assert_eq!((device.sum(&x)?, device.min(&x)?, device.max(&x)?), (79, Some(-40), Some(100)));

    let sum_before = |end| marks.iter().filter(|it| it.0 < end).map(|it| it.1).sum::<i16>();
    let check = |out: &Buffer<i16>, shift: usize| {
        windows().into_iter().try_for_each(|window| {
            let expected = Vec::from_iter(window.clone().map(|at| sum_before(at + shift)));
            out.slice(window).to_vec().map(|got| assert_same(&got, &expected, "prefix sums"))
        })
    };
    device.inclusive_sum(&mut out, &x)?;
    check(&out, 1)?;
    device.exclusive_sum(&mut out, &x)?;
    check(&out, 0)
}
