use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    #![arch(sm_80, sm_90)]
    __device__ void forget(float *x) {
        asm volatile("discard.global.L2 [%0], 128;" :: "l"(x));
    }
    __global__ void first(float *x) { forget(x); }
    __global__ void second(float *x) { forget(x + 32); }
}

fn main() {}
