use cuda_runtime::{Device, In, Out, Result, cuda_kernel};

cuda_kernel! {
    #![define(SCALE = 2.f)]
    #include <cuda_fp16.h>
    #define TILE 16
    #define SQUARE(x) ((x) * (x))
    #define COUNT unsigned int

    struct Tile { float values[TILE]; };

    __global__ void squares(float *out, const __half *x, Tile tile, COUNT n) {
        #pragma unroll
        for (int i = 0; i < TILE; i++) out[i] = SCALE * SQUARE(tile.values[i]) + (float)x[n];
    }
}

macro_rules! filler {
    ($name:ident, $type:tt) => {
        cuda_kernel! {
            #define VALUE (1 + 1)
            __global__ void $name($type *out) { *out = VALUE; }
        }
    };
}
filler!(fill, int);

cuda_kernel! {
    #![checked]
    __global__ void clear(int *out) { out[threadIdx.x] = 0; }
}

#[derive(Clone, Copy, cuda_runtime::Element)]
#[repr(C)]
pub struct Step {
    pub size: i32,
}

cuda_kernel! {
    #![checked]
    #![use(Step = Step)]
    #![types(Real: float, half)]
    #![generic(spread<T: Real, COPIES: [1, 2]>)]
    #![export(BLOCK)]
    constexpr int BLOCK = 32;
    struct Step { int size; };
    template <class T, int COPIES> __global__ void spread(T *x, Step step) { x[COPIES * step.size] = *x; }
}

pub fn generic<T: Real>(device: &Device, x: &mut [T]) -> Result<()> {
    spread(device.launch(1, BLOCK), spread::Variant { COPIES: 2 }, Out(x), Step { size: 1 })
}

cuda_kernel! {
    #![reduce(dot = add(multiply))]
    __device__ auto multiply(float a, float b) { return a * b; }
    __device__ float add(float a, float b) { return a + b; }
}

pub fn operation(device: &Device, x: &[f32]) -> Result<()> {
    dot::to(device, Out(&mut [0.0]), dot(device, 0.0, In(x), In(x))?, In(x), 2.0)
}

pub fn right(device: &Device) -> Result<()> {
    cuda_kernel! {
        #![unsafe(trust(nothing))]
        r#"
        #define PASTE(a, b) a##b
        __global__ void PASTE(no, thing)() {}
        "#
    }
    nothing(device.launch(1, 1))?;
    clear(device.launch(1, 1), Out(&mut [1]))?;
    unsafe { fill(device.launch(1, 1), Out(&mut [0])) }?;
    let (x, tile) = ([cuda_runtime::f16::ONE], Tile { values: [1.0; 16] });
    unsafe { squares(device.launch(1, 1), Out(&mut [0.0; 16]), In(&x), tile, 0) }
}
