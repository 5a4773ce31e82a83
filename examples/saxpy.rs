//! `y = a * x + y` from a checked kernel, with conditions that reject a short slice before the launch.

#![forbid(unsafe_code)]

use cuda_runtime::{Device, Error, In, InOut, Result, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![requires(saxpy: x.len() >= n, y.len() >= n)]

    __global__ void saxpy(size_t n, float a, const float *x, float *y) {
        const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = a * x[i] + y[i];
    }
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let n = 100_000;
    let x: Vec<f32> = (0..n).map(|i| i as f32).collect();
    let mut y = vec![1.0; n];

    saxpy(device.threads(n), n, 2.0, In(&x), InOut(&mut y))?;
    assert!(x.iter().zip(&y).all(|(x, y)| *y == 2.0 * x + 1.0));
    println!("{n} exact results on {}", device.name());

    // A slice that is too short is an error, and the kernel does not run.
    let error = saxpy(device.threads(n), n, 2.0, In(&x[..10]), InOut(&mut y)).unwrap_err();
    assert!(matches!(error, Error::ConditionFailed { .. }));
    println!("with a short `x`: {error}");
    Ok(())
}

#[test]
fn checks_its_result() -> Result<()> {
    main()
}
