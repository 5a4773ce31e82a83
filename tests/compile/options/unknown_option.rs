use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![defines(TILE = 16)]
    __global__ void scale(float *y, const float *x, float by, int n) {
        if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] * by;
    }
}

fn main() {
    println!("{}", scale::KERNEL.name());
}
