//! Kernels whose threads work together on a row: shared memory, shuffles and atomics.

use std::iter::zip;

use cuda_runtime::{In, Out, Result, bf16, f16};

use super::{assert_close, device, random};
use crate::kernels::{reduce, sort};

const ROWS: usize = 5;
const COLUMNS: usize = 300;
const LEN: usize = ROWS * COLUMNS;
const LAYOUT: [usize; 4] = [ROWS, COLUMNS, COLUMNS, 1];

fn rows<T: Copy + Into<f64>>(matrix: &[T]) -> impl Iterator<Item = Vec<f64>> {
    matrix.chunks(COLUMNS).map(|row| row.iter().map(|&x| x.into()).collect())
}

#[test]
fn fast_sum_bf16() -> Result<()> {
    let (x, mut found) = (random(1, LEN, bf16::from_f32), [bf16::ZERO; ROWS]);
    // One block for each row, and one result.
    launch!(reduce::fast_sum_bf16(
        device().launch(ROWS, 128),
        LEN,
        COLUMNS,
        2,
        In(&LAYOUT),
        In(&x),
        Out(&mut found),
    ))?;
    assert_close(&found, rows(&x).map(|row| row.iter().sum()), 4e-3);
    Ok(())
}

#[test]
fn fast_argmax_i64() -> Result<()> {
    let (x, mut found) = (random(2, LEN, |x| (x * 1e15) as i64), [0; ROWS]);
    // One block for each row, and one result.
    launch!(reduce::fast_argmax_i64(
        device().launch(ROWS, 128),
        LEN,
        COLUMNS,
        2,
        In(&LAYOUT),
        In(&x),
        Out(&mut found),
    ))?;
    for (row, found) in zip(x.chunks(COLUMNS), found) {
        assert_eq!(row.get(found as usize), row.iter().max());
    }
    Ok(())
}

#[test]
fn sum_u32_with_atomics() -> Result<()> {
    let (x, mut found) = (random(3, LEN, |x| x.to_bits() >> 12), [0; ROWS]);
    // After the layout come the length and the stride of the dimension to sum over.
    let layout = [&LAYOUT[..], &[COLUMNS, 1]].concat();
    // The layout covers `x`, and there is one result for each row.
    launch!(reduce::sum_u32(
        device().threads(LEN),
        LEN,
        2,
        1,
        In(&layout),
        In(&x),
        Out(&mut found)
    ))?;
    assert_close(&found, rows(&x).map(|row| row.iter().sum()), 0.0);
    Ok(())
}

#[test]
fn softmax_f32() -> Result<()> {
    let (x, mut found) = (random(4, LEN, f32::from), vec![0.0; LEN]);
    // One warp for each row, and both buffers hold every row.
    launch!(reduce::softmax_f32(
        device().launch(ROWS, (1, 32)),
        In(&x),
        Out(&mut found),
        COLUMNS as i32
    ))?;
    let expected = rows(&x).flat_map(|row| {
        let total: f64 = row.iter().map(|x| x.exp()).sum();
        row.into_iter().map(move |x| x.exp() / total)
    });
    assert_close(&found, expected, 2e-8);
    Ok(())
}

#[test]
fn rmsnorm_f16() -> Result<()> {
    let (x, weights) = (random(5, LEN, f16::from_f32), random(6, COLUMNS, f16::from_f32));
    let mut found = vec![f16::ZERO; LEN];
    // One block for each row, of the size that it is told, and one weight for each column.
    launch!(reduce::rmsnorm_f16(
        device().launch(ROWS, 1024),
        In(&x),
        Out(&mut found),
        In(&weights),
        COLUMNS as i32,
        1024,
        1e-5,
    ))?;
    let expected = rows(&x).flat_map(|row| {
        let norm = (row.iter().map(|x| x * x).sum::<f64>() / COLUMNS as f64 + 1e-5).sqrt();
        zip(row, &weights).map(move |(x, weight)| x / norm * weight.to_f64())
    });
    assert_close(&found, expected, 1e-3);
    Ok(())
}

#[test]
fn argsort_f32_in_dynamic_shared_memory() -> Result<()> {
    let (device, x, mut found) = (device(), random(7, LEN, f32::from), vec![0; LEN]);
    let padded = COLUMNS.next_power_of_two();
    let launch = device.launch(ROWS, 256).shared_bytes(padded * size_of::<i32>());
    // One block for each row, with shared memory for a padded row of indices.
    launch!(sort::asort_asc_f32(launch, In(&x), Out(&mut found), COLUMNS as i32, padded as i32))?;
    for (mut row, order) in zip(rows(&x), found.chunks(COLUMNS)) {
        let ordered: Vec<f64> = order.iter().map(|&index| row[index as usize]).collect();
        row.sort_by(f64::total_cmp);
        assert_eq!(ordered, row);
    }
    Ok(())
}
