//! Host slices of every size, on each of their routes to the device.

use cuda_runtime::{In, InOut, Out, Result, cuda_kernel};

use crate::{device, mix, unordered_devices};

cuda_kernel! {
    #![requires(ends: sum.len() >= n, x.len() >= n, y.len() >= n, n > 0)]
    #![unsafe(trust(ends))]

    // Touches only the two ends, so that large slices stay quick on the simulator.
    __global__ void ends(unsigned char *sum, unsigned char *x, const unsigned char *y, size_t n) {
        if (blockIdx.x || threadIdx.x) return;
        sum[0] = x[0] + y[0];
        sum[n - 1] = x[n - 1] + y[n - 1];
        x[n - 1] = 0xAB;
    }
}

/// Bytes with a long prime period, so that a piece in the wrong place shows.
fn pattern(seed: u64, len: usize) -> Vec<u8> {
    let mut period = vec![0; 4099];
    fastrand::Rng::with_seed(seed).fill(&mut period);
    let mut bytes = period.repeat(len / period.len() + 1);
    bytes.truncate(len);
    bytes
}

/// On and beside the sizes at which the route, the staging buffer or the number of pieces changes.
fn sizes() -> impl Iterator<Item = usize> {
    [8, 16, 17, 18, 20, 22, 24]
        .into_iter()
        .flat_map(|power| [(1 << power) / 3, 1 << power, (1 << power) + 1])
}

#[test]
fn copies_of_every_size_round_trip() -> Result<()> {
    for device in unordered_devices() {
        // A host with many cores has another way to stage this much.
        let largest = (!device.is_simulator()).then_some((300 << 20) + 5);
        for len in sizes().chain([(40 << 20) + 3]).chain(largest) {
            let (first, second) = (pattern(1, len + 1), pattern(2, len));
            let mut buffer = device.upload(&first[1..])?;
            assert!(buffer.to_vec()? == first[1..], "{len} bytes");
            buffer.copy_from_slice(&second)?;
            let mut back = vec![0xFF; len + 2];
            buffer.copy_to_slice(&mut back[1..=len])?;
            assert!(
                back[1..=len] == second && [back[0], back[len + 1]] == [0xFF; 2],
                "{len} bytes"
            );
        }
    }
    Ok(())
}

fn check_ends(device: &cuda_runtime::Stream, seed: u64, [sum, x, y]: [&mut [u8]; 3]) -> Result<()> {
    let len = sum.len();
    let (mut new_x, mut new_sum) = (pattern(seed, len), vec![0; len]);
    sum.copy_from_slice(&pattern(seed + 1, len));
    x.copy_from_slice(&new_x);
    y.copy_from_slice(&pattern(seed + 2, len));
    for end in [0, len - 1] {
        new_sum[end] = x[end].wrapping_add(y[end]);
    }
    new_x[len - 1] = 0xAB;
    ends(device.launch(1, 1), Out(sum), InOut(x), In(y), len)?;
    assert!(*sum == new_sum && *x == new_x, "{len} bytes");
    Ok(())
}

#[test]
fn launches_of_every_size_copy_each_direction() -> Result<()> {
    for device in unordered_devices() {
        for len in sizes() {
            let mut slices = [(); 3].map(|()| vec![0; len]);
            // Enough calls for a GPU to try mapped memory as well.
            for seed in 0..if len < 2 << 20 { 10 } else { 1 } {
                check_ends(&device, seed, slices.each_mut().map(|slice| &mut slice[..]))?;
            }
        }
    }
    Ok(())
}

#[test]
fn pinned_and_ordinary_slices_mix() -> Result<()> {
    for device in unordered_devices() {
        for len in [100, 3 << 20] {
            let (mut pinned, mut plain) = (device.pinned(3 * len)?, vec![0; len]);
            let (a, rest) = pinned.split_at_mut(len);
            let (b, c) = rest.split_at_mut(len);
            check_ends(&device, 1, [a, b, c])?;
            check_ends(&device, 2, [a, &mut plain, c])?;
            check_ends(&device, 3, [&mut plain, b, c])?;
        }
    }
    Ok(())
}

#[test]
fn more_callers_than_staging_buffers_stay_correct() {
    let device = device();
    std::thread::scope(|scope| {
        for thread in 0..32 {
            let stream =
                if thread % 2 == 0 { device.new_stream().unwrap() } else { (*device).clone() };
            scope.spawn(move || {
                for round in 0..4 {
                    let len = [300, 200_000, 1_500_000][(thread + round) % 3];
                    let mut slices = [(); 3].map(|()| vec![0; len]);
                    check_ends(
                        &stream,
                        (thread * 10 + round) as u64,
                        slices.each_mut().map(|slice| &mut slice[..]),
                    )
                    .unwrap();
                }
            });
        }
    });
}

#[test]
fn repeated_calls_never_see_stale_data() -> Result<()> {
    let device = device();
    for round in 0..1100 {
        let mut to = [round; 40];
        mix(device.threads(40), InOut(&mut to), In(&[round + 1; 40]), 40)?;
        assert_eq!(to, [round * 32 + 1; 40]);
    }
    Ok(())
}
