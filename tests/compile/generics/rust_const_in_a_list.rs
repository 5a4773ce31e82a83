use cuda_runtime::{Device, cuda_kernel};

const BLOCK: usize = 256;

cuda_kernel! {
    #![checked]
    #![types(Real: float, double, half)]
    #![generic(fill<T: Real, STEP: [1, BLOCK]>)]
    template <typename T, int STEP> __global__ void fill(T *x) { x[threadIdx.x * STEP] = T(1); }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fill::<f32>(device.launch(1, BLOCK), fill::VARIANTS[0], &mut device.zeros::<f32>(2)?)
}
