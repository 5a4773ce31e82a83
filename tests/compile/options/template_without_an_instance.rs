use cuda_runtime::cuda_kernel;

cuda_kernel! {
    template <class T> __global__ void clear(T *x) { x[0] = 0; }
}

fn main() {}
