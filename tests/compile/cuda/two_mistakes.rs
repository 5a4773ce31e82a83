use cuda_runtime::{Device, In, Out, cuda_kernel};

cuda_kernel! {
    __global void multiply_them(float *dest, float *a, float *b) {
        const int i = threadIdx.x;
        dest[i] = a[i] * b[j];
    }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let (a, b) = (vec![2.0f32; 400], vec![3.0f32; 400]);
    let mut dest = vec![0.0f32; 400];
    unsafe { multiply_them(device.launch(1, 400), Out(&mut dest), In(&a), In(&b)) }?;
    Ok(())
}
