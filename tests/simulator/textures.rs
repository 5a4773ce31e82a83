//! Mistakes with textures. `tests/differential` checks the values that reads return.

use crate::expect::{device, reports, warns};
use cuda_runtime::{Device, Float4, In, Out, Result, Sampling, TextureObject, Uchar4, cuda_kernel};

cuda_kernel! {
    __global__ void fetch(float *out, cudaTextureObject_t texture) {
        out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x); // fetch
    }
    __global__ void fetch_integers(unsigned *out, cudaTextureObject_t texture) {
        out[threadIdx.x] = tex1Dfetch<unsigned>(texture, threadIdx.x); // integers
    }
    __global__ void fetch_from_each(float *out, const cudaTextureObject_t *textures) {
        out[threadIdx.x] = tex1Dfetch<float>(textures[threadIdx.x], 1); // each
    }
    __global__ void sample(float *out, cudaTextureObject_t texture, float x) {
        *out = tex2D<float>(texture, x, 0.5f); // sample
    }
    __global__ void sample_line(float *out, cudaTextureObject_t texture) {
        *out = tex1D<float>(texture, 1.5f); // line
    }
    __global__ void double_each(float *out, cudaTextureObject_t texture) {
        out[threadIdx.x] = 2 * tex1Dfetch<float>(texture, threadIdx.x); // doubled
    }
    __global__ void write_then_fetch(float *data, float *out, cudaTextureObject_t texture) {
        data[threadIdx.x] = 7; // written
        __syncthreads();
        out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x); // stale
    }
    __global__ void look_up(float *out, const int *index, cudaTextureObject_t texture) {
        *out = tex1Dfetch<float>(texture, *index); // indexed
    }
    __global__ void set_x_and_y(float4 *texels) {
        texels[threadIdx.x].x = 1;
        texels[threadIdx.x].y = 2;
    }
    __global__ void set_first_byte(uchar4 *texel) { texel->x = 9; }
    __global__ void gather_corner(unsigned *out, cudaTextureObject_t texture, bool takes_y) {
        *out = takes_y ? tex2Dgather<uint4>(texture, 1, 1, 1).w : tex2Dgather<uint4>(texture, 1, 1, 0).w; // gathered
    }
    __global__ void add_channels(float *out, cudaTextureObject_t texture, bool adds_z) {
        const float4 texel = tex1Dfetch<float4>(texture, threadIdx.x); // channels
        out[threadIdx.x] = texel.x + (adds_z ? texel.z : texel.y);
    }
}

fn fetch_two(device: &Device, texture: TextureObject) -> Result<[f32; 2]> {
    let mut out = [0.0; 2];
    // SAFETY: an element for each thread. Only the simulator gets a handle that is not valid.
    unsafe { fetch(device.launch(1, 2), Out(&mut out), texture) }.map(|()| out)
}

fn sample_at(device: &Device, texture: TextureObject, x: f32) -> Result<f32> {
    let mut out = [0.0];
    // SAFETY: one thread, and every caller's texture is alive.
    unsafe { sample(device.launch(1, 1), Out(&mut out), texture, x) }.map(|()| out[0])
}

#[test]
fn a_handle_must_be_that_of_a_living_texture() -> Result<()> {
    let run = |device: &Device, spoil: fn(TextureObject) -> TextureObject, drops: bool| {
        let buffer = device.upload(&[1.0f32, 2.0])?;
        let texture = buffer.texture()?;
        let handle = spoil(texture.handle());
        let _kept = (!drops).then_some(texture);
        // A new texture does not take the place of a destroyed one.
        let _other = buffer.texture()?;
        fetch_two(device, handle).map(|out| assert_eq!(out, [1.0, 2.0]))
    };
    reports(|it| run(it, |_| TextureObject(0), false), &["use of 0x0 as a texture", at!("fetch")]);
    reports(|it| run(it, |it| TextureObject(it.0 + 9), false), &["no texture of this device"]);
    reports(|it| run(it, |it| it, true), &["which has been destroyed", "keep the `Texture` or"]);
    run(&device(), |it| it, false)
}

#[test]
fn each_lane_may_read_another_texture() -> Result<()> {
    let run = |device: &Device, is_last_null: bool| {
        let (a, b) = (device.upload(&[1.0f32, 2.0])?, device.upload(&[3.0f32, 4.0])?);
        let (a, b, mut out) = (a.texture()?, b.texture()?, [0.0; 3]);
        let handles =
            [a.handle(), b.handle(), if is_last_null { TextureObject(0) } else { a.handle() }];
        // SAFETY: an element and a handle for each thread. Only the simulator gets the null one.
        unsafe { fetch_from_each(device.launch(1, 3), Out(&mut out), In(&handles)) }?;
        assert_eq!(out, [2.0, 4.0, 2.0]);
        Ok(())
    };
    reports(|it| run(it, true), &["use of 0x0 as a texture", at!("each"), "thread (2, 0, 0)"]);
    run(&device(), false)
}

#[test]
fn a_texture_needs_its_buffer() -> Result<()> {
    let run = |device: &Device, frees: bool| {
        let buffer = device.upload(&[1.0f32, 2.0])?;
        let handle = std::mem::ManuallyDrop::new(buffer.texture()?).handle();
        let _kept = (!frees).then_some(buffer);
        device.synchronize()?;
        fetch_two(device, handle).map(|out| assert_eq!(out, [1.0, 2.0]))
    };
    reports(|it| run(it, true), &["a texture whose buffer has been freed", at!("fetch")]);
    run(&device(), false)
}

#[test]
fn a_read_must_suit_the_shape_of_the_texture() -> Result<()> {
    let run = |device: &Device, is_2d: bool, samples: bool| {
        let buffer = device.upload(&[3.0f32; 8])?;
        let texture =
            if is_2d { buffer.texture_2d(8, 1, 8, Sampling::default()) } else { buffer.texture() }?;
        let handle = texture.handle();
        let value =
            if samples { sample_at(device, handle, 0.5)? } else { fetch_two(device, handle)?[1] };
        assert_eq!(value, 3.0);
        Ok(())
    };
    reports(
        |it| run(it, false, true),
        &["`tex2D` of a 1-D texture", at!("sample"), "`tex1Dfetch`"],
    );
    reports(|it| run(it, true, false), &["`tex1Dfetch` of a 2-D texture", at!("fetch"), "`tex2D`"]);
    run(&device(), false, false)?;
    run(&device(), true, true)
}

#[test]
fn a_missing_coordinate_is_a_warning() -> Result<()> {
    let run = |device: &Device, names_row: bool| {
        let (buffer, mut out) = (device.upload(&[3.0f32; 8])?, [0.0]);
        let texture = buffer.texture_2d(8, 1, 8, Sampling::default())?;
        if names_row {
            out[0] = sample_at(device, texture.handle(), 1.5)?;
        } else {
            // SAFETY: one thread, and the texture is alive.
            unsafe { sample_line(device.launch(1, 1), Out(&mut out), texture.handle()) }?;
        }
        assert_eq!(out, [3.0]);
        Ok(())
    };
    warns(|it| run(it, false), &["`tex1D` of a 2-D texture", at!("line"), "`tex2D`"]);
    run(&device(), true)
}

#[test]
fn floats_come_only_from_a_texture_that_returns_them() -> Result<()> {
    let run = |device: &Device, sampling: Sampling| {
        let bytes = device.upload(&[255u8; 32])?;
        sample_at(device, bytes.texture_2d(32, 1, 32, sampling)?.handle(), 0.5)
            .map(|it| assert_eq!(it, 1.0))
    };
    let plain = Sampling::default();
    reports(|it| run(it, plain), &["reads floats from a texture of integers", at!("sample")]);
    run(&device(), plain.normalized_values())
}

#[test]
fn integers_come_only_from_a_texture_that_returns_them() -> Result<()> {
    let run = |device: &Device, holds_floats: bool| {
        let (floats, shorts) = (device.upload(&[5.0f32])?, device.upload(&[5u16])?);
        let (texture, mut out) =
            (if holds_floats { floats.texture() } else { shorts.texture() }?, [0]);
        // SAFETY: one thread, and the texture is alive.
        unsafe { fetch_integers(device.launch(1, 1), Out(&mut out), texture.handle()) }?;
        assert_eq!(out, [5]);
        Ok(())
    };
    reports(
        |it| run(it, true),
        &["reads integers from a texture that returns floats", at!("integers")],
    );
    run(&device(), false)
}

#[test]
fn a_launch_must_not_write_what_it_reads_through_a_texture() -> Result<()> {
    // The texture and the written view are parts of one buffer.
    let run = |device: &Device, written: std::ops::Range<usize>| {
        let (mut buffer, mut out) = (device.upload(&[1.0f32; 128])?, [0.0; 64]);
        let handle = std::mem::ManuallyDrop::new(buffer.slice(..64).texture()?).handle();
        // SAFETY: an element of each for each thread. Only the simulator writes the texels.
        unsafe {
            write_then_fetch(device.launch(1, 64), buffer.slice_mut(written), Out(&mut out), handle)
        }?;
        assert_eq!(out, [1.0; 64]);
        Ok(())
    };
    reports(|it| run(it, 0..64), &["texture", at!("stale"), at!("written")]);
    run(&device(), 64..128)
}

#[test]
fn writing_a_texel_after_reading_it_is_a_warning() -> Result<()> {
    let run = |device: &Device, is_in_place: bool| {
        let (mut texels, mut other) = (device.upload(&[1.0f32, 2.0])?, device.zeros(2)?);
        let handle = std::mem::ManuallyDrop::new(texels.texture()?).handle();
        let out = if is_in_place { &mut texels } else { &mut other };
        // SAFETY: an element for each thread, and the texture is never destroyed.
        unsafe { double_each(device.launch(1, 2), &mut *out, handle) }?;
        out.to_vec().map(|out| assert_eq!(out, [2.0, 4.0]))
    };
    warns(|it| run(it, true), &["read-only cache", at!("doubled")]);
    run(&device(), false)
}

#[test]
fn a_channel_that_nothing_wrote_is_undefined() -> Result<()> {
    let run = |device: &Device, adds_z: bool| {
        // SAFETY: only the kernels read the buffer.
        let (mut texels, mut out) = (unsafe { device.uninit::<Float4>(2) }?, [0.0; 2]);
        // SAFETY: an element of each buffer for each thread, and the texture is alive.
        unsafe {
            set_x_and_y(device.launch(1, 2), &mut texels)?;
            add_channels(device.launch(1, 2), Out(&mut out), texels.texture()?.handle(), adds_z)?;
        }
        assert_eq!(out, [3.0; 2]);
        Ok(())
    };
    reports(|it| run(it, true), &["undefined value", "byte 8 of the buffer", at!("channels")]);
    run(&device(), false)
}

#[test]
fn each_result_of_a_gather_depends_on_one_channel_of_one_texel() -> Result<()> {
    let run = |device: &Device, takes_y: bool| {
        // SAFETY: only the kernels read the buffer.
        let (mut texels, mut out) = (unsafe { device.uninit::<Uchar4>(16) }?, [0]);
        // SAFETY: one thread, and the texture is alive.
        unsafe {
            set_first_byte(device.launch(1, 1), &mut texels)?;
            let texture = texels.texture_2d(8, 2, 8, Sampling::default())?;
            gather_corner(device.launch(1, 1), Out(&mut out), texture.handle(), takes_y)?;
        }
        assert_eq!(out, [9]);
        Ok(())
    };
    reports(|it| run(it, true), &["undefined value", "byte 1 of the buffer", at!("gathered")]);
    run(&device(), false)
}

#[test]
fn a_filter_depends_on_each_texel_that_has_a_weight() -> Result<()> {
    let run = |device: &Device, x: f32| {
        // SAFETY: only the kernel reads the buffer.
        let mut texels = unsafe { device.uninit::<f32>(8) }?;
        texels.slice_mut(..2).copy_from_slice(&[1.0, 2.0])?;
        let texture = texels.texture_2d(8, 1, 8, Sampling::default().linear())?;
        sample_at(device, texture.handle(), x).map(|value| assert_eq!(value, x + 0.5))
    };
    reports(|it| run(it, 1.75), &["undefined value", "byte 8 of the buffer", at!("sample")]);
    run(&device(), 1.25)?;
    run(&device(), 1.5)
}

#[test]
fn a_coordinate_must_be_defined() -> Result<()> {
    let run = |device: &Device, is_written: bool| {
        // SAFETY: only the kernel reads the buffer.
        let indices = if is_written { device.zeros(1) } else { unsafe { device.uninit(1) } }?;
        let (texels, mut out) = (device.upload(&[4.0f32])?, [0.0]);
        // SAFETY: one thread, and the texture is alive.
        unsafe {
            look_up(device.launch(1, 1), Out(&mut out), &indices, texels.texture()?.handle())
        }?;
        assert_eq!(out, [4.0]);
        Ok(())
    };
    reports(|it| run(it, false), &["a texture's handle or coordinate depends on", at!("indexed")]);
    run(&device(), true)
}
