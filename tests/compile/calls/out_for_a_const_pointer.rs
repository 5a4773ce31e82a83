use cuda_runtime::{Device, Out, cuda_kernel};

cuda_kernel! {
    __global__ void scale(float *y, const float *x, float by, int n) {
        if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] * by;
    }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let (mut x, mut y) = ([1.0f32; 4], [0.0f32; 4]);
    unsafe { scale(device.launch(1, 4), Out(&mut y), Out(&mut x), 2.0, 4) }?;
    Ok(())
}
