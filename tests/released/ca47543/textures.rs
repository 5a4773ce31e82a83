//! Lookups through textures.

use cuda_runtime::{
    AddressMode, Buffer, Device, Out, Result, Sampling, Texel, Texture, cuda_kernel,
};

cuda_kernel! {
    __global__ void look_up(float *out, cudaTextureObject_t line, cudaTextureObject_t image) {
        out[0] = tex1Dfetch<float>(line, 2);
        out[1] = tex2D<float>(image, 1.5f, 0.5f);
        out[2] = tex2D<float>(image, -5.0f, 0.5f);
    }
}

fn whole<T: Texel>(buffer: &Buffer<T>) -> Result<Texture<'_>> {
    buffer.texture()
}

#[test]
fn sampling_is_a_value_and_the_default_clamps() {
    let plain = Sampling::default();
    assert_eq!(
        (plain.address_mode(AddressMode::Clamp), AddressMode::default()),
        (plain, AddressMode::Clamp)
    );
    for mode in [AddressMode::Border, AddressMode::Wrap, AddressMode::Mirror] {
        assert_ne!(plain.address_mode(mode), plain);
    }
    for other in [plain.linear(), plain.normalized_coordinates(), plain.normalized_values()] {
        assert_ne!(other, plain);
    }
}

/// Only compiled: a later simulator may have textures.
fn of_views(buffer: &Buffer<u8>) -> Result<()> {
    let view = buffer.slice(..);
    let _: [Texture<'_>; 2] = [view.texture()?, view.texture_2d(1, 1, 32, Sampling::default())?];
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_reads_through_textures() -> Result<()> {
    let (device, mut out) = (Device::gpu(0)?, [9.0; 3]);
    let texels = device.upload(&[10.0f32, 11.0, 12.0, 13.0].repeat(16))?;
    let bordered = Sampling::default().address_mode(AddressMode::Border);
    let (line, image) = (whole(&texels)?, texels.texture_2d(4usize, 2usize, 32usize, bordered)?);
    // SAFETY: one thread, which writes three numbers, and both textures are alive.
    unsafe { look_up(device.launch(1, 1), Out(&mut out), line.handle(), image.handle()) }?;
    assert_eq!(out, [12.0, 11.0, 0.0]);
    Ok(())
}
