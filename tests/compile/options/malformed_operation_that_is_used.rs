use cuda_runtime::{Device, In, Out, Result, cuda_kernel};

cuda_kernel! {
    #![reduce(dot = add(multiply, 2), total = add)]
    __device__ float add(float a, float b) { return a + b; }
    __device__ float multiply(float a, float b) { return a * b; }
}

fn main() -> Result<()> {
    let (device, mut y) = (Device::auto()?, [0.0]);
    let product: f32 = dot(&device, 0.0, In(&y), 2.0)?;
    total(&device, product, In(&y))?;
    total::to(&device, Out(&mut y), product, In(&[1.0]))?;
    Ok(())
}
