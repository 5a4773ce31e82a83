#![forbid(unsafe_code)]

use cuda_runtime::{Device, Out, cuda_kernel};

cuda_kernel! {
    #![checked]
    struct Link { int *to; };
    __device__ int *target;

    __global__ void follow(int value,
                           Link link) { *link.to = value; }
    __global__ void gather(int *const *rows) { rows[0][0] = 1; }
    __global__ void first() { *target = 1; }
    __global__ void second() { *target = 2; }
    __global__ void innocent(int *x) { *x = 1; }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    innocent(device.launch(1, 1), Out(&mut [0]))?;
    follow(device.launch(1, 1), 1, Link::default())
}
