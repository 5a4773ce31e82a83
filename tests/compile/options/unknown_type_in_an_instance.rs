use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![instantiate(clear_f32 = clear<flaot>)]
    template <class T> __global__ void clear(T *x) { x[0] = 0; }
}

fn main() {}
