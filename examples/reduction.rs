//! Sums a buffer: shuffles within a warp, shared memory within a block, and an atomic across blocks.

#![forbid(unsafe_code)]

use cuda_runtime::{Buffer, Device, Out, Result, cuda_kernel};

cuda_kernel! {
    #![checked]
    // A block of 256 threads has 8 warps, one for each element of `partial`.
    #![requires(add_up: block.x == 256)]

    __device__ unsigned long long warp_sum(unsigned long long sum) {
        for (int distance = 16; distance > 0; distance /= 2)
            sum += __shfl_down_sync(0xffffffff, sum, distance);
        return sum;
    }

    __global__ void add_up(const unsigned *values, size_t n, unsigned long long *total) {
        unsigned long long sum = 0;
        for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
            sum += values[i];

        __shared__ unsigned long long partial[8];
        const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        sum = warp_sum(sum);
        if (lane == 0) partial[warp] = sum;
        __syncthreads();

        if (warp == 0) {
            sum = warp_sum(lane < 8 ? partial[lane] : 0);
            if (lane == 0) atomicAdd(total, sum);
        }
    }
}

fn sum(device: &Device, values: &Buffer<u32>) -> Result<u64> {
    // Launch at most as many blocks as the device runs at once. More would only add atomics.
    let blocks = add_up::KERNEL.resident_blocks(device, 256, 0)?.min(values.len().div_ceil(256));
    // The kernel sees an `Out` slice as zeros, so the atomic sum starts at 0.
    let mut total = [0];
    add_up(device.launch(blocks, 256), values, values.len(), Out(&mut total))?;
    Ok(total[0])
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let n: u32 = if device.is_simulator() { 300_000 } else { 10_000_000 };
    let values: Vec<u32> = (0..n).map(|i| i.wrapping_mul(2_654_435_761)).collect();

    let total = sum(&device, &device.upload(&values)?)?;
    assert_eq!(total, values.into_iter().map(u64::from).sum());
    println!("{n} values add up to {total} on {}", device.name());
    Ok(())
}

#[test]
fn checks_its_result() -> Result<()> {
    main()
}
