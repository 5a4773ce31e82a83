#![forbid(unsafe_code)]

use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    #![types(Number: float, int)]
    #![generic(either<T: Number>)]
    #![map(replace)]
    struct Scene { cudaTextureObject_t sky; };
    __device__ cudaSurfaceObject_t canvas;
    template <typename T> struct Source { using Type = cudaTextureObject_t; };
    template <> struct Source<int> { using Type = cudaSurfaceObject_t; };

    __global__ void in_a_struct(float *out, Scene scene) { *out = tex2D<float>(scene.sky, 0, 0); }
    __global__ void in_elements(float *out, const cudaTextureObject_t *all) { *out = tex2D<float>(all[1], 0, 0); }
    __global__ void in_a_variable() { surf1Dwrite(1, canvas, 0); }
    template <typename T> __global__ void either(T *out, typename Source<T>::Type source) { *out = 1; }
    __device__ void replace(cudaTextureObject_t &texture) { texture = 1; }
}

fn main() {}
