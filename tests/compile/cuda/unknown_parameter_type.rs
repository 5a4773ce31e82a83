use cuda_runtime::cuda_kernel;

cuda_kernel! {
    __global__ void clear(uint16 *code) { code[threadIdx.x] = 0; }
}

fn main() {}
