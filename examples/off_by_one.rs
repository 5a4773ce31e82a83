//! A kernel with a planted bug, and the failed check that reports it.
//!
//! Without `#![checked]`, the stray read would most likely go unnoticed on a GPU.

#![forbid(unsafe_code)]

use cuda_runtime::{Device, Error, In, Out, Result, cuda_kernel};

cuda_kernel! {
    #![checked]
    __global__ void differences(float *out, const float *x, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) { // The bug: this should be `i < n - 1`.
            out[i] = x[i + 1] - x[i];
        }
    }
}

/// Launches the kernel on 64 elements, and tells it that there are `n`.
fn launch(device: &Device, n: i32) -> Result<()> {
    let (x, mut out) = ([1.0; 64], [0.0; 64]);
    differences(device.launch(2, 32), Out(&mut out), In(&x), n)
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    match launch(&device, 64) {
        Err(report @ Error::CheckFailed { .. }) => println!("{report}"),
        Err(other) => return Err(other),
        Ok(()) => panic!("no check caught the planted bug"),
    }
    launch(&device, 63)?;
    println!("\nthe next launch works on {}", device.name());
    Ok(())
}

#[test]
fn prints_what_the_manual_shows() -> Result<()> {
    let report = launch(&Device::auto()?, 64).unwrap_err().to_string();
    assert!(include_str!("../docs/simulator.md").contains(&report), "{report}");
    main()
}
