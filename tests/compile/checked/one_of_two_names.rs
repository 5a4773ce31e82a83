use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![instantiate(fill_i32 = fill<int>, fill_int = fill<int>)]
    #![checked(fill_i32)]
    template <class T> __global__ void fill(T *x) { x[threadIdx.x] = 1; }
}

fn main() {}
