use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked(sclae, fill)]
    __global__ void scale(float *x) { x[threadIdx.x] *= 2; }
    namespace ns { __global__ void fill(int *x) { x[threadIdx.x] = 1; } }
}

fn main() {}
