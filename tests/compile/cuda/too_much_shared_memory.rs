use cuda_runtime::cuda_kernel;

cuda_kernel! {
    __global__ void mix(int *x) {
        __shared__ int tile[20000];
        tile[x[0]] = 1;
        __syncthreads();
        x[0] = tile[x[1]];
    }
}

fn main() {}
