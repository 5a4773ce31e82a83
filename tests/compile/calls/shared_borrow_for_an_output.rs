use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    __global__ void scale(float *y, const float *x, float by, int n) {
        if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] * by;
    }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let (x, y) = (device.zeros::<f32>(4)?, device.zeros::<f32>(4)?);
    unsafe { scale(device.launch(1, 4), &y, &x, 2.0, 4) }?;
    Ok(())
}
