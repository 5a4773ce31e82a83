use cuda_runtime::cuda_kernel;

cuda_kernel! {
    __global__ void sum(unsigned *x) { x[0] = __reduce_add_sync(~0u, x[0]); }
}

fn main() {}
