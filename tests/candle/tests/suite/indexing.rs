//! Kernels that gather, scatter and convolve.

use cuda_runtime::{In, InOut, Out, Result, f16};

use super::{assert_close, device, random};
use crate::kernels::{conv, indexing};

#[test]
fn index_select_f16() -> Result<()> {
    let (table, ids) = (random(1, 10 * 48, f16::from_f32), [7u32, 0, 9, 7]);
    let (layout, len) = ([10, 48, 48, 1], ids.len() * 48);
    let mut found = vec![f16::ZERO; len];
    // Each id names one of the table's 10 rows of 48, and `found` holds a row for each.
    launch!(indexing::is_u32_f16(
        device().threads(len),
        len,
        2,
        In(&layout),
        In(&ids),
        In(&table),
        Out(&mut found),
        1,
        10,
        4,
        48,
    ))?;
    assert_eq!(found, ids.map(|id| &table[id as usize * 48..][..48]).concat());
    Ok(())
}

#[test]
fn index_add_i64() -> Result<()> {
    let ids = [2u32, 0, 2, 1];
    let (rows, mut found) =
        (random(2, 4 * 50, |x| (x * 1e12) as i64), random(3, 3 * 50, |x| x as i64));
    let mut expected = found.clone();
    for (index, value) in rows.iter().enumerate() {
        expected[ids[index / 50] as usize * 50 + index % 50] += value;
    }
    // Each of the 4 rows of 50 goes to one of the 3 in `found`.
    launch!(indexing::ia_u32_i64(
        device().threads(50),
        In(&ids),
        4,
        In(&rows),
        InOut(&mut found),
        1,
        4,
        3,
        50,
    ))?;
    assert_eq!(found, expected);
    Ok(())
}

#[test]
fn conv1d_f32_with_padding() -> Result<()> {
    let (inputs, outputs, len, taps) = (3, 4, 40, 5);
    let (signal, filters) =
        (random(4, inputs * len, f32::from), random(5, outputs * inputs * taps, f32::from));
    let layout = [
        [1, inputs, len],
        [inputs * len, len, 1],
        [outputs, inputs, taps],
        [inputs * taps, taps, 1],
    ]
    .concat();
    let mut found = vec![0.0; outputs * len];
    // The layout describes both inputs, and a padding of 2 keeps the length.
    launch!(conv::conv1d_f32(
        device().threads(found.len()),
        signal.len(),
        len,
        1,
        2,
        1,
        In(&layout),
        In(&signal),
        In(&filters),
        Out(&mut found),
    ))?;
    let expected = (0..outputs * len).map(|index| {
        let filter = filters[index / len * inputs * taps..][..inputs * taps].iter().enumerate();
        let terms = filter.filter_map(|(tap, &weight)| {
            let at = (index % len + tap % taps).checked_sub(2).filter(|&at| at < len)?;
            Some(f64::from(weight) * f64::from(signal[tap / taps * len + at]))
        });
        terms.sum()
    });
    assert_close(&found, expected, 1e-5);
    Ok(())
}
