use cuda_runtime::cuda_kernel;

cuda_kernel! {
    __device__ int helper(int v);
    __global__ void apply(int *x) { x[0] = helper(x[0]); }
}

fn main() {}
