//! The kernels that many tests share.

use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![requires(multiply: dest.len() >= n, a.len() >= n, b.len() >= n)]
    #![requires(affine: x.len() >= n)]
    #![requires(mix: to.len() >= n, from.len() >= n)]
    #![requires(slow_fill: x.len() >= threads)]
    #![unsafe(trust(multiply))]
    #![unsafe(trust(affine))]
    #![unsafe(trust(mix))]
    #![unsafe(trust(slow_fill))]

    __global__ void multiply(float *dest, const float *a, const float *b, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) dest[i] = a[i] * b[i];
    }

    __global__ void affine(unsigned *x, unsigned factor, unsigned term, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = x[i] * factor + term;
    }

    __global__ void mix(unsigned *to, const unsigned *from, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) to[i] = to[i] * 31 + from[i];
    }

    // Stores `value` after a chain of steps that the compiler cannot drop.
    __global__ void slow_fill(unsigned *x, unsigned value, unsigned steps) {
        unsigned state = 1;
        for (unsigned step = 0; step < steps; step++) state = state * state + 2;
        x[blockIdx.x * blockDim.x + threadIdx.x] = state % 2 ? value : 0;
    }
}

/// Enough steps of `slow_fill` for the host to get milliseconds ahead of a GPU.
pub fn delay(device: &Device) -> u32 {
    if device.is_simulator() { 4 } else { 2_000_000 }
}
