use cuda_runtime::{Device, In, cuda_kernel};

cuda_kernel! {
    #![checked]
    __global__ void either(float *y, float *x) { y[threadIdx.x] = x[threadIdx.x]; }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let (x, mut y) = (device.zeros::<f32>(4)?, device.zeros::<f32>(4)?);
    either(device.launch(1, 4), &mut y, In(&[0.0; 4]))?;
    either(device.launch(1, 4), In(&[0.0; 4]), &x)?;
    either(device.launch(1, 4), &mut y, x.as_ptr())
}
