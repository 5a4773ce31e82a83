mod kernels {
    cuda_runtime::cuda_kernel! {
        #![instantiate(clear_f32 = clear<float>)]
        template <class T> __global__ void clear(T *x) { x[0] = nothing; }
        __global__ void println(int *x) {}
    }
}

use kernels::*;

fn main() {
    println!("{}", clear_f32::KERNEL.name());
}
