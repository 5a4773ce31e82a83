// Each kernel makes the checks add something else.
#include <cassert>

#define KERNEL(name) __global__ void name(const float *x, float *y, int n)

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The loads get the checks' predicates as guards.
KERNEL(pending_checks) { y[thread()] = x[thread() * n] + x[thread() ^ n] + x[thread() / n]; }

KERNEL(hoisted_checks) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += x[i * 96 + thread()];
    y[thread()] = sum;
}

// The quick test in front of the loop fails if it starts past its end, so the loop has a dry run.
KERNEL(dry_run) {
    float sum = 0;
    int i = thread();
#pragma unroll 1
    do sum += x[i]; while ((i += 32) < n);
    y[thread()] = sum;
}

// The loop looks whether the launch has failed, once in 256 iterations.
KERNEL(polling_loop) {
    float sum = 0;
    while (sum < n) sum += ((const volatile float *)x)[thread()];
    y[thread()] = sum;
}

KERNEL(three_of_four) {
    const float4 v = ((const float4 *)x)[thread()];
    y[thread()] = v.x * v.y + v.z;
}

// The array starts as zeros.
KERNEL(local_array) {
    float own[16];
    for (int i = 0; i < 16; i++) own[i] = x[i * 96 + thread()];
    y[thread()] = own[(thread() + n) % 16];
}

KERNEL(asserts) {
    assert(x[thread()] < n);
    y[thread()] = x[thread()];
}

KERNEL(shuffles) {
    float v = x[thread()];
    if (threadIdx.x < 32) for (int i = 0; i < n; i++) v += __shfl_xor_sync(~0u, v, 1 << i);
    y[thread()] = v;
}

__device__ __noinline__ float pick(const float *x, int i) { return i % 3 ? x[2 * i] : 0; }

KERNEL(calls) { y[thread()] = pick(x, thread()) + pick(x, n); }
