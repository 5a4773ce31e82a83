use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![types(Real: float, double, half)]
    #![generic(fill<T: Real, A: [1, 2, 3, 4, 5, 6, 7], B: [1, 2, 3, 4, 5, 6, 7], C: [1, 2, 3, 4, 5, 6, 7]>)]
    template <typename T, int A, int B, int C> __global__ void fill(T *x) {}
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fill::<f32>(device.launch(1, 1), fill::VARIANTS[0], &mut device.zeros::<f32>(2)?)
}
