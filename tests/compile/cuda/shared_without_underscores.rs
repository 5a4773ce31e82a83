use cuda_runtime::cuda_kernel;

cuda_kernel! {
    __global__ void swap(int *x) {
        shared int tile[32];
        tile[threadIdx.x] = x[threadIdx.x];
        x[threadIdx.x] = tile[31 - threadIdx.x];
    }
}

fn main() {}
