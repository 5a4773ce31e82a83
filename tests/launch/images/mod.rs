//! Images: their sizes, copies, handles, order and graphs.

mod copies;
mod graphs;
mod handles;
mod order;
mod sizes;

use cuda_runtime::{Device, Image, Result, Sampling, Stream, TextureObject, cuda_kernel};

cuda_kernel! {
    #![checked]

    // Sets each texel of `to` to that of `from` plus `term`, after steps that the compiler cannot drop.
    __global__ void add(cudaSurfaceObject_t to, cudaTextureObject_t from, unsigned term, unsigned steps) {
        unsigned state = 1, x = threadIdx.x, y = threadIdx.y;
        for (unsigned step = 0; step < steps; step++) state = state * state + 2;
        surf2Dwrite(state % 2 ? tex2D<unsigned>(from, x + state / 2 % 2 * 0.25f, y) + term : 0, to, x * 4, y);
    }

    __global__ void fetch(unsigned *out, cudaTextureObject_t from) {
        out[threadIdx.y * blockDim.x + threadIdx.x] = tex2D<unsigned>(from, threadIdx.x, threadIdx.y);
    }

    __global__ void store(cudaSurfaceObject_t to, int x, unsigned value) { surf2Dwrite(value, to, x * 4, 0); }
}

/// The size of the images that these kernels work on.
const SIZE: (i32, i32) = (2, 2);

fn filled(device: &Device, value: u32) -> Result<Image<u32>> {
    let mut image = device.image(SIZE)?;
    image.copy_from_slice(&[value; 4])?;
    Ok(image)
}

fn texture(image: &Image<u32>) -> TextureObject {
    image.texture(Sampling::default()).unwrap()
}

fn add_image(
    stream: &Stream,
    to: &Image<u32>,
    from: &Image<u32>,
    term: u32,
    steps: u32,
) -> Result<()> {
    add(stream.launch(1, SIZE), to.surface()?, texture(from), term, steps)
}
