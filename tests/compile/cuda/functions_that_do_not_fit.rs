use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![map(scale, relu, clamp, lrep)]
    #![reduce(total = sum, dot = add(multiply))]
    #![filter(positives = sign)]
    __device__ void scale(float *x, float by) { *x *= by; }
    template <class T> __device__ T relu(T x) { return x > 0 ? x : 0; }
    __device__ float clamp(float x) { return fminf(x, 1); }
    __device__ int clamp(int x) { return min(x, 1); }
    __device__ float lerp(float a, float b, float t) { return a + t * (b - a); }
    __device__ float sum(float a, float b, float c) { return a + b + c; }
    __device__ float add(float a, float b) { return a + b; }
    __device__ double multiply(float a, float b) { return a * b; }
    __device__ int sign(float x) { return x > 0; }
}

fn main() {}
