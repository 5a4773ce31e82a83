use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    __device__ int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }
    __global__ void count(int *x) { *x = fibonacci(*x); }
}

fn main() {}
