use cuda_runtime::{Device, Out, cuda_kernel};

cuda_kernel! {
    #![checked(listed)]
    __global__ void listed(int *x) { x[threadIdx.x] = 1; }
    __global__ void other(int *x) { x[threadIdx.x] = 2; }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    listed(device.launch(1, 1), Out(&mut [0]))?;
    other(device.launch(1, 1), Out(&mut [0]))
}
