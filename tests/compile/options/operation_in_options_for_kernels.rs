cuda_runtime::cuda_kernel! {
    #![map(twice, half)]
    #![requires(twice: x.len() > 0)]
    #![unsafe(trust(half))]
    __device__ int twice(int x) { return 2 * x; }
    __device__ int half(int x) { return x / 2; }
}

fn main() {}
