//! `__constant__` and `__device__` variables.

use cuda_runtime::{Device, Result, cuda_kernel};

use crate::{delay, device, slow_fill, unordered_devices};

cuda_kernel! {
    __constant__ unsigned table[3] = {1, 2, 3};

    __global__ void look_up(unsigned *x) { x[0] += table[2]; }
}

cuda_kernel! {
    __device__ unsigned digits;

    __global__ void append(const unsigned *digit) { digits = digits * 10 + *digit; }
}

#[test]
fn a_constant_changes_between_launches_on_any_stream() -> Result<()> {
    for device in unordered_devices() {
        assert_eq!(table::GLOBAL.read(&device)?, [1, 2, 3]);
        let side = device.new_stream()?;
        let mut x = side.zeros(1)?;
        slow_fill(side.launch(1, 1), &mut x, 100, delay(&device))?;
        for last in [20, 4000] {
            // SAFETY: one thread uses one element.
            unsafe { look_up(side.launch(1, 1), &mut x) }?;
            table::GLOBAL.write(&device, &[0, 0, last])?;
        }
        assert_eq!(x.to_vec()?, [123]);
        assert_eq!(table::GLOBAL.read(&device)?, [0, 0, 4000]);
    }
    assert_eq!(table::GLOBAL.read(&Device::simulator())?, [1, 2, 3]);
    assert!(!table::GLOBAL.as_ptr(&device())?.is_null());
    Ok(())
}

#[test]
fn launches_that_share_a_device_variable_keep_their_order() -> Result<()> {
    for device in unordered_devices() {
        digits::GLOBAL.write(&device, &9)?;
        let mut keep = Vec::new();
        for (digit, steps) in [(1, delay(&device)), (2, 0), (3, 0)] {
            let stream = device.new_stream()?;
            let mut buffer = stream.zeros(1)?;
            slow_fill(stream.launch(1, 1), &mut buffer, digit, steps)?;
            // SAFETY: one thread reads one element.
            unsafe { append(stream.launch(1, 1), &buffer) }?;
            keep.push(buffer);
        }
        assert_eq!(digits::GLOBAL.read(&device)?, 9123);
    }
    Ok(())
}

cuda_kernel! {
    __device__ unsigned large[200000];

    __global__ void ends(unsigned *out) { out[0] = large[0]; out[1] = large[199999]; }
}

#[test]
fn a_launch_never_sees_half_a_write_of_a_large_variable() -> Result<()> {
    let device = device();
    let write = |value| large::GLOBAL.write(&device, vec![value; 200_000][..].try_into().unwrap());
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (1..200).try_for_each(write));
        let mut seen = device.zeros(2)?;
        while !writer.is_finished() {
            // SAFETY: one thread writes two elements.
            unsafe { ends(device.launch(1, 1), &mut seen) }?;
            let seen = seen.to_vec()?;
            assert_eq!(seen[0], seen[1]);
        }
        writer.join().unwrap()
    })
}
