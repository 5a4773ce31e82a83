use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![trust(scale)]
    __global__ void scale(float *y, const float *x, float by, int n) {
        if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] * by;
    }
}

fn main() {}
