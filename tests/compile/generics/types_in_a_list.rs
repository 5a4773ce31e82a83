use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![generic(fill<T: [float, double], STEP: [1, 2]>)]
    template <typename T, int STEP> __global__ void fill(T *x) { x[threadIdx.x * STEP] = T(1); }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fill::<f32>(device.launch(1, 1), fill::VARIANTS[0], &mut device.zeros::<f32>(2)?)
}
