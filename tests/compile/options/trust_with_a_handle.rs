use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![unsafe(trust(clear))]
    __global__ void clear(cudaSurfaceObject_t canvas) { surf1Dwrite(0, canvas, 0); }
}

fn main() {}
