use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    #![unsafe(trust(scale))]
    __global__ void scale(float *x) { x[threadIdx.x] *= 2; }
}

fn main() {}
