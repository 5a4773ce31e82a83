use cuda_runtime::{Device, In, Out, cuda_kernel};

cuda_kernel! {
    #![requires(multiply_them: threads <= dest.len().min(a.len()).min(b.len()))]
    #![unsafe(trust(multiply_them))]
    __global__ void multiply_them(float *dest, float *a, const float *b) {
        const int i = threadIdx.x;
        dest[i] = a[i] * b[i];
    }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let (a, b) = (vec![2.0f32; 400], vec![3.0f32; 400]);
    let mut dest = vec![0.0f32; 400];
    multiply_them(device.launch(1, 400), Out(&mut dest), In(&a), In(&b))?;
    Ok(())
}
