//! Mistakes with the textures and surfaces of images. `tests/differential` checks the values.

use crate::expect::{device, reports, simulator, warns};
use cuda_runtime::{
    Device, Error, FaultKind, Float4, Image, In, Out, Result, Sampling, SurfaceObject,
    TextureObject, cuda_kernel,
};

cuda_kernel! {
    __global__ void number(cudaSurfaceObject_t surface, int step, int row) {
        surf2Dwrite(1 + (int)threadIdx.x, surface, step * threadIdx.x, row); // numbered
    }
    __global__ void peek(int *out, cudaSurfaceObject_t surface, int x, int y, int z) {
        *out = surf3Dread<int>(surface, x, y, z); // peeked
    }
    __global__ void peek_gently(int *out, cudaSurfaceObject_t surface, int x) {
        out[0] = surf1Dread<int>(surface, x, cudaBoundaryModeZero); // gently
        out[1] = surf1Dread<int>(surface, x, cudaBoundaryModeClamp);
    }
    __global__ void mark_each(const cudaSurfaceObject_t *surfaces) {
        surf1Dwrite(7, surfaces[threadIdx.x], 0); // marked
    }
    __global__ void sample_each(int *out, const cudaTextureObject_t *textures) {
        out[threadIdx.x] = tex1D<int>(textures[threadIdx.x], 0); // sampled
    }
    __global__ void read_with(float *out, cudaTextureObject_t texture, int axes) {
        if (axes == 0) *out = tex1Dfetch<float>(texture, 0); // no axis
        if (axes == 1) *out = tex1D<float>(texture, 0.5f); // one axis
        if (axes == 2) *out = tex2D<float>(texture, 0.5f, 0.5f); // two axes
        if (axes == 3) *out = tex3D<float>(texture, 0.5f, 0.5f, 0.5f); // three axes
    }
    __global__ void reverse(cudaSurfaceObject_t surface, bool syncs) {
        const int texel = surf2Dread<int>(surface, 4 * threadIdx.x, 1); // taken
        if (syncs) __syncthreads();
        surf2Dwrite(texel, surface, 4 * (blockDim.x - 1 - threadIdx.x), 1); // reversed
    }
    __global__ void sign_planes(cudaSurfaceObject_t surface, int step) {
        surf3Dwrite(1 + (int)blockIdx.x, surface, 4, 0, 1 + step * blockIdx.x); // signed
    }
    __global__ void word_and_byte(cudaSurfaceObject_t surface, int x) {
        if (threadIdx.x == 0) surf2Dwrite(0x01010101, surface, 0, 1); // word
        if (threadIdx.x == 32) surf2Dwrite((char)2, surface, x, 1); // byte
    }
    __global__ void write_then_sample(int *out, cudaSurfaceObject_t surface, cudaTextureObject_t texture) {
        surf2Dwrite(9, surface, 4 * threadIdx.x, 0); // fresh
        __threadfence();
        __syncthreads();
        out[threadIdx.x] = tex2D<int>(texture, threadIdx.x, 0); // stale
    }
    __global__ void shift(cudaSurfaceObject_t surface, cudaTextureObject_t texture, bool syncs) {
        const int texel = tex2D<int>(texture, threadIdx.x + 1, 0); // neighbour
        if (syncs) __syncthreads();
        surf2Dwrite(texel, surface, 4 * threadIdx.x, 0); // shifted
    }
    __global__ void paint(cudaSurfaceObject_t surface, const float4 *colour, const int *row) {
        surf2Dwrite(*colour, surface, 16, *row); // painted
    }
    __global__ void set_colour(float4 *colour, bool sets_w) {
        colour->x = colour->y = colour->z = 1;
        if (sets_w) colour->w = 1;
    }
    __global__ void blend_planes(float *out, cudaTextureObject_t texture, float z) {
        *out = tex3D<float>(texture, 0.5f, 0.5f, z); // blended
    }
}

/// An image of one row with these texels, and then as many other rows of zeros as it takes.
fn rows(device: &Device, texels: &[i32], height: usize) -> Result<Image<i32>> {
    let (mut image, mut all) = (device.image((texels.len(), height))?, texels.to_vec());
    all.resize(image.len(), 0);
    image.copy_from_slice(&all).map(|()| image)
}

fn number_row(device: &Device, step: i32, row: i32) -> Result<()> {
    let image = device.image::<i32>((3, 2))?;
    // SAFETY: the surface is alive. Only the simulator gets coordinates that are not valid.
    unsafe { number(device.launch(1, 3), image.surface()?, step, row) }?;
    image.to_vec().map(|texels| assert_eq!(texels, [0, 0, 0, 1, 2, 3]))
}

#[test]
fn a_write_must_be_inside_the_image() -> Result<()> {
    reports(
        |it| number_row(it, 8, 1),
        &[
            "out-of-bounds write of 4 bytes at x = 16, y = 1 of a surface, of 3 x 2 texels of 4 bytes; \
             x counts bytes, and a row has 12",
            at!("numbered"),
            "thread (2, 0, 0)",
        ],
    );
    reports(|it| number_row(it, 4, 2), &["at x = 0, y = 2 of a surface", "cudaBoundaryModeZero"]);
    number_row(&device(), 4, 1)
}

#[test]
fn x_counts_bytes() {
    reports(
        |it| number_row(it, 1, 1),
        &[
            "misaligned write of 4 bytes at x = 1, y = 1",
            "multiply the column by 4",
            at!("numbered"),
        ],
    );
    let kinds = [(1, FaultKind::MisalignedAddress), (8, FaultKind::IllegalAddress)];
    for (step, expected) in kinds {
        let error = number_row(&simulator(false), step, 1).unwrap_err();
        assert!(matches!(error, Error::Fault { kind, .. } if kind == expected), "{error}");
    }
}

fn peek_at(device: &Device, image: &Image<i32>, [x, y, z]: [i32; 3]) -> Result<i32> {
    let mut out = [0];
    // SAFETY: one thread, and the surface is alive. Only the simulator gets a place that is not valid.
    unsafe { peek(device.launch(1, 1), Out(&mut out), image.surface()?, x, y, z) }.map(|()| out[0])
}

#[test]
fn a_read_must_be_inside_on_every_axis() -> Result<()> {
    let run = |device: &Device, place: [i32; 3]| {
        let mut image = device.image((2, 3, 4))?;
        image.copy_from_slice(&Vec::from_iter(0..24))?;
        peek_at(device, &image, place).map(|texel| assert_eq!(texel, 23))
    };
    for place @ [x, y, z] in
        [[8, 2, 3], [-4, 2, 3], [4, 3, 3], [4, -1, 3], [4, 2, 4], [4, 2, i32::MIN]]
    {
        let access = format!("out-of-bounds read of 4 bytes at x = {x}, y = {y}, z = {z}");
        reports(|it| run(it, place), &[&access, "2 x 3 x 4 texels", at!("peeked")]);
    }
    run(&device(), [4, 2, 3])
}

#[test]
fn no_boundary_mode_excuses_a_misaligned_x() -> Result<()> {
    let run = |device: &Device, x: i32| {
        let (mut image, mut out) = (device.image(2)?, [1; 2]);
        image.copy_from_slice(&[5, 6])?;
        // SAFETY: one thread, and the surface is alive. Only the simulator gets a misaligned x.
        unsafe { peek_gently(device.launch(1, 1), Out(&mut out), image.surface()?, x) }?;
        assert_eq!(out, [0, 6]);
        Ok(())
    };
    reports(|it| run(it, 101), &["misaligned read of 4 bytes at x = 101 of", at!("gently")]);
    run(&device(), 100)
}

#[test]
fn a_surface_access_must_have_the_axes_of_its_image() -> Result<()> {
    let run = |device: &Device, has_depth: bool| {
        let image = if has_depth { device.image((2, 2, 1)) } else { device.image((2, 2)) }?;
        peek_at(device, &image, [0; 3]).map(|texel| assert_eq!(texel, 0))
    };
    reports(
        |it| run(it, false),
        &["3-D read of a surface whose image is 2-D", "`surf2Dread`", at!("peeked")],
    );
    run(&device(), true)
}

#[test]
fn a_texture_read_must_have_the_axes_of_its_image() -> Result<()> {
    let run = |device: &Device, own: i32, named: i32| {
        let (mut image, mut out) = (
            match own {
                1 => device.image(1),
                2 => device.image((1, 1)),
                _ => device.image((1, 1, 1)),
            }?,
            [0.0],
        );
        image.copy_from_slice(&[3.0f32])?;
        let texture = image.texture(Sampling::default())?;
        // SAFETY: one thread, and the texture is alive.
        unsafe { read_with(device.launch(1, 1), Out(&mut out), texture, named) }?;
        assert_eq!(out, [3.0]);
        Ok(())
    };
    reports(|it| run(it, 1, 0), &["`tex1Dfetch` of a 1-D texture", "`tex1D`", at!("no axis")]);
    reports(|it| run(it, 2, 3), &["`tex3D` of a 2-D texture", "zeros", at!("three axes")]);
    reports(|it| run(it, 3, 2), &["`tex2D` of a 3-D texture", "`tex3D`", at!("two axes")]);
    warns(|it| run(it, 2, 1), &["`tex1D` of a 2-D texture", at!("one axis")]);
    warns(|it| run(it, 1, 2), &["`tex2D` of a 1-D texture", at!("two axes")]);
    (1..=3).try_for_each(|axes| run(&device(), axes, axes))
}

/// What takes the place of the second of two handles in a buffer, where no launch checks it.
#[derive(Clone, Copy, PartialEq)]
enum Second {
    Valid,
    Null,
    OtherKind,
    Dropped,
}

/// Calls `launch` with the handles of two images of the texel 5, and returns the images that are left.
fn with_handles(
    device: &Device,
    second: Second,
    wants_surfaces: bool,
    launch: impl FnOnce([u64; 2]) -> Result<()>,
) -> Result<Vec<Image<i32>>> {
    let mut images = vec![device.image(1)?, device.image(1)?];
    images.iter_mut().try_for_each(|image| image.copy_from_slice(&[5]))?;
    let handle = |image: &Image<i32>, is_surface: bool| match is_surface {
        true => image.surface().map(|it| it.0),
        false => image.texture(Sampling::default()).map(|it| it.0),
    };
    let first = handle(&images[0], wants_surfaces)?;
    let other = handle(&images[1], wants_surfaces != (second == Second::OtherKind))?;
    if second == Second::Dropped {
        images.pop();
    }
    device.synchronize()?;
    launch([first, if second == Second::Null { 0 } else { other }]).map(|()| images)
}

#[test]
fn a_surface_needs_the_handle_of_a_living_surface() -> Result<()> {
    let run = |device: &Device, second: Second| {
        let images = with_handles(device, second, true, |handles| {
            // SAFETY: a handle for each thread. Only the simulator gets one that is not valid.
            unsafe { mark_each(device.launch(1, 2), In(&handles.map(SurfaceObject))) }?;
            device.synchronize()
        })?;
        images.iter().try_for_each(|image| image.to_vec().map(|texels| assert_eq!(texels, [7])))
    };
    reports(
        |it| run(it, Second::Null),
        &["use of 0x0 as a surface", at!("marked"), "thread (1, 0, 0)"],
    );
    reports(
        |it| run(it, Second::OtherKind),
        &["the handle of a texture as a surface", "`surface()`"],
    );
    reports(|it| run(it, Second::Dropped), &["which has been destroyed", "keep the `Image` alive"]);
    run(&device(), Second::Valid)
}

#[test]
fn a_texture_needs_the_handle_of_a_living_texture() -> Result<()> {
    let run = |device: &Device, second: Second| {
        let mut out = [0; 2];
        with_handles(device, second, false, |handles| {
            // SAFETY: an element and a handle for each thread. Only the simulator gets one that is not valid.
            unsafe {
                sample_each(device.launch(1, 2), Out(&mut out), In(&handles.map(TextureObject)))
            }
        })?;
        assert_eq!(out, [5, 5]);
        Ok(())
    };
    reports(
        |it| run(it, Second::OtherKind),
        &["the handle of a surface as a texture", at!("sampled")],
    );
    reports(|it| run(it, Second::Dropped), &["which has been destroyed", "the `Image` alive"]);
    run(&device(), Second::Valid)
}

#[test]
fn threads_of_a_block_need_a_barrier_between_their_accesses() -> Result<()> {
    let run = |device: &Device, syncs: bool| {
        let mut image = device.image((64, 2))?;
        image.copy_from_slice(&Vec::from_iter(0..128))?;
        // SAFETY: a texel for each thread, and the surface is alive.
        unsafe { reverse(device.launch(1, 64), image.surface()?, syncs) }?;
        image.to_vec().map(|it| assert_eq!(it, Vec::from_iter((0..64).chain((64..128).rev()))))
    };
    reports(
        |it| run(it, false),
        &[
            "data race on a read of texel (32, 1) of an image of 64 x 2 texels of 4 bytes",
            at!("taken"),
            at!("reversed"),
            "`__syncthreads()`",
        ],
    );
    run(&device(), true)
}

#[test]
fn two_blocks_must_not_write_one_texel() -> Result<()> {
    let run = |device: &Device, step: i32| {
        let image = device.image::<i32>((2, 1, 3))?;
        // SAFETY: the texels are inside the image, which is alive.
        unsafe { sign_planes(device.launch(2, 1), image.surface()?, step) }?;
        image.to_vec().map(|texels| assert_eq!(texels, [0, 0, 0, 1, 0, 2]))
    };
    reports(
        |it| run(it, 0),
        &["race on a write of texel (1, 0, 1)", at!("signed"), "split the kernel"],
    );
    run(&device(), 1)
}

#[test]
fn a_race_is_exact_to_the_byte_in_rows_of_any_length() -> Result<()> {
    // The second row starts at an odd offset, and its word crosses a page of the race check's memory.
    let run = |device: &Device, x: i32| {
        let image = device.image::<u8>((4095, 2))?;
        // SAFETY: both accesses are inside the image, which is alive.
        unsafe { word_and_byte(device.launch(1, 64), image.surface()?, x) }?;
        image.to_vec().map(|texels| assert_eq!(texels[4094..4101], [0, 1, 1, 1, 1, 2, 0]))
    };
    reports(|it| run(it, 0), &["race on a write of texel (0, 1)", at!("word"), at!("byte")]);
    reports(|it| run(it, 3), &["race on a write of texel (3, 1)", at!("word"), at!("byte")]);
    run(&device(), 4)
}

#[test]
fn no_barrier_shows_a_surface_write_to_a_texture() -> Result<()> {
    let run = |device: &Device, is_one_image: bool| {
        let (source, other, mut out) =
            (rows(device, &[1, 2], 1)?, rows(device, &[0; 2], 1)?, [0; 2]);
        let surface = if is_one_image { &source } else { &other }.surface()?;
        let texture = source.texture(Sampling::default())?;
        // SAFETY: an element and a texel for each thread, and the images are alive.
        unsafe { write_then_sample(device.launch(1, 2), Out(&mut out), surface, texture) }?;
        assert_eq!(out, [1, 2]);
        Ok(())
    };
    reports(
        |it| run(it, true),
        &[
            "race on a read of texel (0, 0)",
            "through a texture",
            "second image",
            at!("stale"),
            at!("fresh"),
        ],
    );
    run(&device(), false)
}

#[test]
fn a_filter_must_not_work_in_place() -> Result<()> {
    let run = |device: &Device, is_in_place: bool, syncs: bool| {
        let (source, other) = (rows(device, &[1, 2, 3], 2)?, rows(device, &[0, 0, 3], 2)?);
        let (target, texture) =
            (if is_in_place { &source } else { &other }, source.texture(Sampling::default())?);
        // SAFETY: a texel for each thread, and the images are alive.
        unsafe { shift(device.launch(1, 2), target.surface()?, texture, syncs) }?;
        target.to_vec().map(|texels| assert_eq!(texels[..3], [2, 3, 3]))
    };
    let parts =
        ["race on a write of texel (1, 0)", "second image", at!("neighbour"), at!("shifted")];
    reports(|it| run(it, true, false), &parts);
    warns(|it| run(it, true, true), &parts);
    run(&device(), false, false)
}

#[test]
fn a_written_texel_and_its_place_must_be_defined() -> Result<()> {
    let run = |device: &Device, sets_w: bool, sets_row: bool| {
        let image = device.image::<Float4>((2, 1))?;
        // SAFETY: only the kernels read the buffers. There is one thread, and the surface is alive.
        unsafe {
            let mut colour = device.uninit::<Float4>(1)?;
            let row = if sets_row { device.zeros(1) } else { device.uninit(1) }?;
            set_colour(device.launch(1, 1), &mut colour, sets_w)?;
            paint(device.launch(1, 1), image.surface()?, &colour, &row)?;
        }
        image.to_vec().map(|texels| assert_eq!(texels[1], [1.0; 4].into()))
    };
    reports(
        |it| run(it, false, true),
        &["the store to texel (1, 0) of an image", "`colour[0]`", at!("painted")],
    );
    reports(
        |it| run(it, true, false),
        &["a surface's handle or coordinate depends on", "`row[0]`"],
    );
    run(&device(), true, true)
}

#[test]
fn a_copy_into_an_image_carries_over_what_is_unwritten() -> Result<()> {
    let run = |device: &Device, z: f32| {
        // SAFETY: only the kernel reads what the copy makes of the buffer.
        let (mut planes, mut out) = (unsafe { device.uninit::<f32>(3) }?, [0.0]);
        planes.slice_mut(..2).copy_from_slice(&[1.0, 2.0])?;
        let mut image = device.image((1, 1, 3))?;
        device.copy(&planes, &mut image)?;
        let texture = image.texture(Sampling::default().linear())?;
        // SAFETY: one thread, and the texture is alive.
        unsafe { blend_planes(device.launch(1, 1), Out(&mut out), texture, z) }?;
        assert_eq!(out, [z + 0.5]);
        Ok(())
    };
    reports(
        |it| run(it, 1.75),
        &["undefined value", "a read of texel (0, 0, 2) of an image", at!("blended")],
    );
    run(&device(), 1.25)
}
