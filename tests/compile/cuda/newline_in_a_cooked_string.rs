use cuda_runtime::cuda_kernel;

cuda_kernel! {
    "__global__ void say() { printf(\"%d\n\", 1); }"
}

fn main() {}
