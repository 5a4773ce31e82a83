use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![file("kernels/missing.cu")]
}

fn main() {}
