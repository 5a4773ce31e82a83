#![forbid(unsafe_code)]

use cuda_runtime::{Device, InOut, cuda_kernel};

cuda_kernel! {
    #![checked()]
    __global__ void scale(float *x) { x[threadIdx.x] *= 2; }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    scale(device.launch(1, 1), InOut(&mut [1.0]))
}
