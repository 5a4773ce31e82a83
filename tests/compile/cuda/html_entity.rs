use cuda_runtime::cuda_kernel;

cuda_kernel! {
    __global__ void clear(int *x, int n) {
        if (threadIdx.x &lt; n) x[threadIdx.x] = 0;
    }
}

fn main() {}
