use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    __global__ void step(int *x) {
        asm("addd.s32 %0, %0, 1;" : "+r"(x[0]));
    }
}

fn main() {}
