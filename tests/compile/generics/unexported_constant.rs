use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![requires(fill: block.x == BLOCK)]
    constexpr int BLOCK = 256;
    __global__ void fill(int *x) { x[threadIdx.x] = BLOCK; }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fill(device.launch(1, 256), &mut device.zeros::<i32>(256)?)
}
