cuda_runtime::cuda_kernel! {
    #![requires(clear: out.len() >= block.x, out.len() >= grid.y, out.len() >= threads)]
    __global__ void clear(int *out, uint2 block, dim3 grid, int threads) {}
}

fn main() {}
