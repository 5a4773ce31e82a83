use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![types(Real: float, double, half)]
    #![generic(fill<T: Real, STEP: [1, 2, 4]>)]
    template <typename T, int STEP> __global__ void fill(T *x) {
        static_assert(sizeof(T) * STEP <= 16, "one load takes 16 bytes");
        x[threadIdx.x * STEP] = T(1);
    }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fn run<T: Real>(device: &Device) -> cuda_runtime::Result<()> {
        let variant = fill::Variant { STEP: 2 };
        println!("{:?} of {}", fill::kernel::<T>(variant)?, fill::VARIANTS.len());
        fill::<T>(device.launch(1, 1), variant, &mut device.zeros::<T>(2)?)
    }
    run::<f32>(&device)
}
