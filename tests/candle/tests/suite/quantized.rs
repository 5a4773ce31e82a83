//! Kernels that take blocks of quantised weights through `void*`.

use std::iter::zip;

use cuda_runtime::{In, Out, Result, f16};

use super::{assert_close, device, random};
use crate::kernels::quantized;

/// `len` weights as Q8_0 blocks, each an `f16` scale and 32 signed bytes, and the values they mean.
fn q8_0(len: usize) -> (Vec<u8>, Vec<f32>) {
    let (scales, quants) =
        (random(1, len / 32, |x| f16::from_f32(x / 100.0)), random(2, len, |x| (x * 31.0) as i8));
    let (mut bytes, mut values) = (Vec::new(), Vec::new());
    for (scale, quants) in zip(scales, quants.chunks(32)) {
        bytes.extend(scale.to_le_bytes());
        bytes.extend(quants.iter().map(|quant| quant.cast_unsigned()));
        values.extend(quants.iter().map(|&quant| scale.to_f32() * f32::from(quant)));
    }
    (bytes, values)
}

#[test]
fn dequantize_q8_0() -> Result<()> {
    let ((blocks, expected), mut found) = (q8_0(512), vec![0.0; 512]);
    // Each of the 2 warps expands 8 of the 16 blocks.
    launch!(quantized::dequantize_block_q8_0_f32(
        device().launch(2, 32),
        In(&blocks),
        Out(&mut found),
        16,
    ))?;
    assert_eq!(found, expected);
    Ok(())
}

#[test]
fn quantize_a_vector_and_multiply_by_q8_0() -> Result<()> {
    let device = device();
    let (blocks, weights) = q8_0(6 * 512);
    // Whole numbers with 127 in each block of 32 lose nothing when they are quantised.
    let mut x = random(3, 512, |x| (x * 31.0).round());
    x.iter_mut().step_by(32).for_each(|x| *x = 127.0);
    let (mut packed, mut found) = (device.zeros::<u8>(512 / 32 * 36)?, [0.0; 6]);
    // A Q8_1 block of 32 values takes 36 bytes. The product has a block of 4 warps for each row.
    launch!(quantized::quantize_q8_1(device.launch(2, 256), In(&x), &mut packed, 512, 512))?;
    launch!(quantized::mul_mat_vec_q8_0_q8_1_cuda1(
        device.launch(6, (32, 4)),
        In(&blocks),
        &packed,
        Out(&mut found),
        512,
        6,
        512,
        6,
    ))?;
    let expected = weights
        .chunks(512)
        .map(|row| zip(row, &x).map(|(&w, &x)| f64::from(w) * f64::from(x)).sum());
    assert_close(&found, expected, 1e-4);
    Ok(())
}
