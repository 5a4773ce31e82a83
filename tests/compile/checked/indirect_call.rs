use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    __device__ __noinline__ int twice(int x) { return 2 * x; }
    __device__ __noinline__ int square(int x) { return x * x; }
    __global__ void apply(int *x, int which) {
        int (*volatile function)(int) = which ? twice : square;
        *x = function(*x);
    }
}

fn main() {}
