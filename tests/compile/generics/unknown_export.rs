use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![export(BLOCK, WARPZ)]
    #define BLOCK 256
    constexpr int WARPS = BLOCK / 32;
    __global__ void fill(int *x) { x[threadIdx.x] = WARPS; }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fill(device.launch(1, BLOCK), &mut device.zeros::<i32>(256)?)
}
