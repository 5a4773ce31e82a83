//! An example, so that the rest of the crate builds with a toolkit that has no nvcc.

use cuda_runtime::{Device, Out, Result, cuda_kernel};

cuda_kernel! {
    #![compiler(nvcc)]
    __global__ void compiled_by_nvcc(bool *out) {
        #ifndef __CUDACC_RTC__
        *out = true;
        #endif
    }
}

fn main() -> Result<()> {
    let mut out = [false];
    // SAFETY: one thread, which writes one element.
    unsafe { compiled_by_nvcc(Device::auto()?.launch(1, 1), Out(&mut out)) }?;
    println!("nvcc: {}", out[0]);
    Ok(())
}
