use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![requires(scal: n > 0)]
    #![requires(scale: x.len() >= m, x >= n, by > 0, n.len() > 0)]
    #![requires(scale: y.len(), y.len() >= n as usize, block.w == 1, 0 < n < 4)]
    __global__ void scale(float *y, const float *x, float by, int n) {
        if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] * by;
    }
}

fn main() {}
