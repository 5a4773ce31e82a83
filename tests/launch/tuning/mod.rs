//! `time` and `tune`. The choices that later processes see are tested with the fake driver.

mod choices;
mod failed_checks;
mod restoring;

use std::time::SystemTime;

use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    #![requires(add: block.x != 13)]

    __global__ void add(unsigned *x, unsigned term, size_t n) {
        size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
        if (i < n) x[i] += term;
    }
}

/// A key for which no earlier run of the tests has left a winner.
fn new_key() -> String {
    format!("{:?}", SystemTime::now())
}
