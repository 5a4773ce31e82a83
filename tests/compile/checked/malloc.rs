use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    __global__ void scratch(long long *out, int n) {
        *out = (long long)malloc(n);
    }
}

fn main() {}
