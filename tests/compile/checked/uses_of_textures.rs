#![forbid(unsafe_code)]

use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    __global__ void of_a_number(float *out, unsigned long long handle) {
        *out = tex2D<float>(handle, 0, 0);
    }
    __global__ void of_another_kind(cudaTextureObject_t texture) {
        surf2Dwrite(1.0f, texture, 0, 0);
    }
    __global__ void of_other_memory(float *out, cudaTextureObject_t texture) {
        out[0] = tex1Dfetch<float>(texture, 0);
        out[1] = tex2DLayered<float>(texture, 0, 0, 1);
    }
}

fn main() {}
