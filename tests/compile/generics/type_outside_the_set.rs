use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![types(Real: float, double, half)]
    #![generic(fill<T: Real, STEP: [1, 2]>)]
    template <typename T, int STEP> __global__ void fill(T *x) { x[threadIdx.x * STEP] = T(1); }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let mut x = device.zeros::<i32>(2)?;
    fill(device.launch(1, 1), fill::VARIANTS[0], &mut x)
}
