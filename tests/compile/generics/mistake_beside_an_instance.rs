use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    template <typename T, int STEP> __global__ void bump(T *x) { *x += STEP }
    template __global__ void bump<float, 4>(float *);
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    bump_float_4(device.launch(1, 1), &mut device.zeros::<f32>(1)?)
}
