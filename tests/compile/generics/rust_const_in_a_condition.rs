use cuda_runtime::{Device, cuda_kernel};

const BLOCK: usize = 256;

cuda_kernel! {
    #![checked]
    #![requires(fill: block.x == BLOCK)]
    __global__ void fill(int *x) { x[threadIdx.x] = 1; }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fill(device.launch(1, BLOCK), &mut device.zeros::<i32>(256)?)
}
