//! A kernel with a planted bug, and the simulator's report of it.
//!
//! On a GPU the stray read would most likely go unnoticed.

use cuda_runtime::{Device, In, Out, cuda_kernel};
use std::process::ExitCode;

cuda_kernel! {
    __global__ void differences(float *out, const float *x, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) { // The bug: this should be `i < n - 1`.
            out[i] = x[i + 1] - x[i];
        }
    }
}

fn main() -> ExitCode {
    let device = Device::simulator();
    let (x, mut out) = (vec![1.0f32; 64], vec![0.0f32; 64]);
    // SAFETY: the kernel is wrong, but the simulator checks each access before it makes it.
    match unsafe { differences(device.launch(2, 32), Out(&mut out), In(&x), 64) } {
        Err(report) => {
            println!("The simulator found the bug:\n\n{report}");
            ExitCode::SUCCESS
        }
        Ok(()) => {
            eprintln!("the simulator missed the planted bug");
            ExitCode::FAILURE
        }
    }
}
