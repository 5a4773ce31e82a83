//! Multiplies two vectors on the GPU, or on the simulator where there is none.

#![forbid(unsafe_code)]

use cuda_runtime::{Device, In, Out, cuda_kernel};

cuda_kernel! {
    #![checked]
    __global__ void multiply_them(float *dest, float *a, float *b) {
        const int i = threadIdx.x;
        dest[i] = a[i] * b[i];
    }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let a: Vec<f32> = (0..400u16).map(f32::from).collect();
    let b: Vec<f32> = a.iter().map(|a| 0.1 * a + 3.0).collect();
    let mut dest = vec![0.0f32; 400];
    multiply_them(device.launch(1, 400), Out(&mut dest), In(&a), In(&b))?;

    let expected: Vec<f32> = a.iter().zip(&b).map(|(a, b)| a * b).collect();
    assert_eq!(dest, expected);
    println!("400 exact products on {}: {:?} ...", device.name(), &dest[..4]);
    Ok(())
}
