#![forbid(unsafe_code)]

use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![unsafe(trust(nothing))]
    __global__ void nothing() {}
    __global__ void untrusted() {}
}

fn main() {}
