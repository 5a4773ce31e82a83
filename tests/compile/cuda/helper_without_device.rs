use cuda_runtime::cuda_kernel;

cuda_kernel! {
    float square(float v) { return v * v; }
    __global__ void apply(float *x) { x[0] = square(x[0]); }
}

fn main() {}
