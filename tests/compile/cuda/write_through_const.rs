use cuda_runtime::cuda_kernel;

cuda_kernel! {
    __global__ void clear(const int *x) { x[0] = 0; }
}

fn main() {}
