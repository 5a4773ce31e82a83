// The benchmark's kernels. They are `extern "C"`, so that the baselines can load them by name.

extern "C" __global__ void multiply(float *dest, const float *a, const float *b, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) dest[i] = a[i] * b[i];
}

// Reads each input `side` times.
extern "C" __global__ void matrix_product(float *dest, const float *a, const float *b, unsigned side) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= side * side) return;
    unsigned row = i / side, column = i % side;
    float sum = 0;
    for (unsigned k = 0; k < side; k++) sum += a[row * side + k] * b[k * side + column];
    dest[i] = sum;
}

// Adds each weight to one of 256 bins.
extern "C" __global__ void histogram(float *bins, const float *keys, const float *weights, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[(unsigned)keys[i] % 256], weights[i]);
}

// Touches each element once, but the accesses to `dest` and `a` are not coalesced.
extern "C" __global__ void transposed_sum(float *dest, const float *a, const float *b, unsigned side) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned across = i % side * side + i / side;
    if (i < side * side) dest[across] = a[across] + b[i];
}
