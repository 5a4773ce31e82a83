//! The handles of images, and those that a launch refuses.

use cuda_runtime::{
    AddressMode, Device, Error, Float4, In, Out, Result, Sampling, SurfaceObject, TextureObject,
    Uchar4, cuda_kernel,
};

use super::{SIZE, fetch, filled, store, texture};
use crate::{device, refusal};

cuda_kernel! {
    #![checked]

    __global__ void sample_each(float *out, cudaTextureObject_t line, float x, cudaTextureObject_t plane,
                                const float *y, cudaTextureObject_t volume) {
        out[0] = tex1D<float>(line, x);
        out[1] = tex2D<float4>(plane, x, *y).y;
        out[2] = tex3D<float>(volume, x, *y, 1.5f);
    }

    __global__ void gather(float4 *out, cudaTextureObject_t plane) { *out = tex2Dgather<float4>(plane, 1, 1); }

    __global__ void negate(cudaSurfaceObject_t line, cudaSurfaceObject_t volume) {
        int x = threadIdx.x * 4, y = threadIdx.y, z = threadIdx.z;
        if (y + z == 0) surf1Dwrite(-surf1Dread<int>(line, x), line, x);
        surf3Dwrite(-surf3Dread<int>(volume, x, y, z), volume, x, y, z);
    }
}

cuda_kernel! {
    struct Pair { cudaTextureObject_t from; cudaSurfaceObject_t to; };

    __global__ void copy_corner(Pair pair, const cudaTextureObject_t *more) {
        surf2Dwrite(tex2D<unsigned>(pair.from, 0, 0) + tex2D<unsigned>(*more, 0, 0), pair.to, 0, 0);
    }

    __global__ void echo(unsigned long long *out, cudaTextureObject_t from) { *out = from; }
}

#[test]
fn a_kernel_samples_images_of_each_rank() -> Result<()> {
    let device = device();
    let (mut line, mut plane, mut volume) =
        (device.image::<f32>(2)?, device.image::<Uchar4>((2, 1))?, device.image::<f32>((2, 2, 2))?);
    line.copy_from_slice(&[10.0, 20.0])?;
    plane.copy_from_slice(&[[0, 0, 0, 0].into(), [0, 255, 0, 0].into()])?;
    volume.copy_from_slice(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])?;
    let sample = |sampling: Sampling, x, y| -> Result<_> {
        let (mut out, plane) = ([0.0; 3], plane.texture(sampling.normalized_values())?);
        let (line, volume) = (line.texture(sampling)?, volume.texture(sampling)?);
        sample_each(device.launch(1, 1), Out(&mut out), line, x, plane, In(&[y]), volume)?;
        Ok(out)
    };
    let plain = Sampling::default();
    assert_eq!(sample(plain, 1.5, 0.5)?, [20.0, 1.0, 6.0]);
    assert_eq!(sample(plain, -3.0, 9.0)?, [10.0, 0.0, 7.0]);
    assert_eq!(sample(plain.address_mode(AddressMode::Border), 2.5, 0.5)?, [0.0; 3]);
    // The border does not blend in along an axis that the image lacks.
    let bordered = plain.address_mode(AddressMode::Border).linear();
    assert_eq!(sample(bordered, 1.5, 0.5)?, [20.0, 1.0, 6.0]);
    let [line, plane, volume] = sample(plain.linear(), 1.0, 1.0)?;
    assert!((line, volume) == (15.0, 6.5) && (plane - 0.5).abs() < 1e-4, "{line} {plane} {volume}");
    Ok(())
}

#[test]
fn a_kernel_gathers_from_a_plane() -> Result<()> {
    let (device, mut out) = (device(), [Float4::default()]);
    let mut plane = device.image::<f32>((2, 2))?;
    plane.copy_from_slice(&[1.0, 2.0, 3.0, 4.0])?;
    gather(device.launch(1, 1), Out(&mut out), plane.texture(Sampling::default())?)?;
    assert_eq!(out, [[3.0, 4.0, 2.0, 1.0].into()]);
    Ok(())
}

#[test]
fn a_kernel_reads_and_writes_surfaces() -> Result<()> {
    let device = device();
    let (mut line, mut volume) = (device.image::<i32>(3)?, device.image::<i32>((3, 2, 4))?);
    line.copy_from_slice(&[1, 2, 3])?;
    volume.copy_from_slice(&Vec::from_iter(0..24))?;
    negate(device.launch(1, (3, 2, 4)), line.surface()?, volume.surface()?)?;
    assert_eq!(line.to_vec()?, [-1, -2, -3]);
    assert_eq!(volume.to_vec()?, Vec::from_iter((0..24).map(|it| -it)));
    Ok(())
}

#[test]
fn asking_again_gives_the_same_handle() -> Result<()> {
    let (image, plain) = (device().image::<f32>(4)?, Sampling::default());
    let handles = || {
        [
            image.texture(plain).unwrap().0,
            image.texture(plain.linear()).unwrap().0,
            image.surface().unwrap().0,
        ]
    };
    let [of_thread, [a, b, c]] = std::thread::scope(|scope| {
        let thread = scope.spawn(handles);
        [handles(), thread.join().unwrap()]
    });
    assert!(of_thread == [a, b, c] && a != b && b != c && a != c);
    Ok(())
}

#[test]
fn a_sampling_that_makes_no_sense_is_refused() -> Result<()> {
    let (image, plain) = (device().image::<u32>(4)?, Sampling::default());
    refusal(image.texture(plain.linear()), &["integers cannot be interpolated"]);
    refusal(image.texture(plain.normalized_values()), &["only 8-bit and 16-bit"]);
    refusal(image.texture(plain.address_mode(AddressMode::Wrap)), &["`normalized_coordinates`"]);
    Ok(())
}

#[test]
fn a_checked_launch_takes_only_a_live_image_of_its_device() -> Result<()> {
    let device = device();
    let (image, buffer, mut out) = (filled(&device, 7)?, device.zeros::<u32>(4)?, [1; 4]);
    let (of_buffer, elsewhere) = (buffer.texture()?, filled(&Device::simulator(), 0)?);
    let (dropped, good) = (texture(&filled(&device, 0)?), texture(&image).0);
    // On a GPU this takes the driver's number of the dropped texture.
    let _successor = device.image::<u32>(SIZE).inspect(|it| _ = texture(it))?;

    let made_up = ["`from` is 0x", "no texture of an `Image`", "`Image::texture`"];
    for (value, parts) in [
        (0, &made_up[..]),
        (u64::MAX, &made_up),
        (good ^ 1 << 20, &made_up),
        (good & 0xffff_ffff, &made_up),
        (of_buffer.handle().0, &made_up),
        (
            image.surface()?.0,
            &["`from` is an image's surface, and not its texture", "`Image::texture`"],
        ),
        (
            dropped.0,
            &["`from` is the handle of an image that has been dropped", "keep the `Image`"],
        ),
    ] {
        let error =
            refusal(fetch(device.launch(1, SIZE), Out(&mut out), TextureObject(value)), parts);
        assert!(matches!(error, Error::InvalidLaunch { kernel: "fetch", .. }), "{error}");
    }
    let launched = fetch(device.launch(1, SIZE), Out(&mut out), texture(&elsewhere));
    let error = refusal(launched, &["the image for `from` of `fetch` belongs to simulator"]);
    assert!(matches!(error, Error::WrongDevice { .. }) && out == [1; 4]);
    refusal(store(device.launch(1, 1), SurfaceObject(good), 0, 1), &["`to` is an image's texture"]);
    refusal(
        store(device.launch(1, 1), SurfaceObject(1), 0, 1),
        &["`to` is 0x1", "`Image::surface`"],
    );

    fetch(device.launch(1, SIZE), Out(&mut out), TextureObject(good))?;
    assert_eq!(out, [7; 4]);
    Ok(())
}

#[test]
fn an_unsafe_launch_refuses_only_what_it_knows_to_be_wrong() -> Result<()> {
    let device = device();
    let passed = |value| {
        let mut out = [0];
        // SAFETY: one thread, and it does not use the handle.
        unsafe { echo(device.launch(1, 1), Out(&mut out), TextureObject(value)) }.map(|()| out[0])
    };
    let (image, elsewhere) = (filled(&device, 0)?, filled(&Device::simulator(), 0)?);
    for value in [0, 77, 1 << 32, 0x7f12_3456_789a, u64::MAX] {
        assert_eq!(passed(value)?, value);
    }
    assert_eq!(passed(texture(&image).0)?, texture(&image).0 & 0xffff_ffff);
    refusal(passed(image.surface()?.0), &["is an image's surface"]);
    refusal(passed(texture(&elsewhere).0), &["belongs to simulator"]);
    let stale = texture(&image);
    drop(image);
    refusal(passed(stale.0), &["has been dropped"]);
    Ok(())
}

#[test]
fn a_handle_works_in_a_struct_and_in_a_buffer_of_an_unsafe_launch() -> Result<()> {
    let device = device();
    let (from, more, to) = (filled(&device, 3)?, filled(&device, 40)?, filled(&device, 0)?);
    let pair = Pair { from: texture(&from), to: to.surface()? };
    // SAFETY: the images are alive, and all work on them is on this stream.
    unsafe { copy_corner(device.launch(1, 1), pair, &device.upload(&[texture(&more)])?) }?;
    // Like a buffer, an image outlasts the work on its own stream.
    drop((from, more));
    assert_eq!(to.to_vec()?, [43, 0, 0, 0]);
    Ok(())
}
