//! The algorithms take pinned memory, and parts of it, as they take buffers.

use cuda_algorithms::Algorithms;
use cuda_runtime::{Device, Result};

#[test]
fn sums_sorts_and_random_numbers_work_on_pinned_memory() -> Result<()> {
    let device = Device::auto()?;
    let (mut keys, mut sums) = (device.pinned::<u32>(5000)?, device.pinned(3)?);
    sums.fill(9);
    keys[..3].copy_from_slice(&[1, 2, 3]);
    device.exclusive_sum(&mut sums, keys.slice(..3))?;
    assert_eq!((device.sum(&keys)?, &*sums), (6, &[0, 1, 3][..]));

    device.fill_uniform(&mut keys, 1)?;
    // These values start at an odd address, so the sort must move them byte by byte.
    let mut bytes = device.pinned::<u8>(1 + 4 * keys.len())?;
    for (value, key) in bytes[1..].chunks_mut(4).zip(keys.iter()) {
        value.copy_from_slice(&key.to_le_bytes());
    }
    let mut expected = keys.to_vec();
    expected.sort();
    device.sort_pairs(&mut keys, bytes.slice_mut(1..).cast_mut::<[u8; 4]>()?)?;
    assert!(*keys == expected && expected[0] < expected[4999]);
    assert!(bytes[1..].iter().copied().eq(expected.into_iter().flat_map(u32::to_le_bytes)));
    Ok(())
}
