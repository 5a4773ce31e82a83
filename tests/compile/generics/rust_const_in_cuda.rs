use cuda_runtime::{Device, cuda_kernel};

const BLOCK: usize = 256;

cuda_kernel! {
    #![checked]
    __global__ void fill(int *x) {
        __shared__ int tile[BLOCK];
        x[threadIdx.x] = tile[threadIdx.x] = BLOCK;
    }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fill(device.launch(1, BLOCK), &mut device.zeros::<i32>(256)?)
}
