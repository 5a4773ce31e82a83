//! Images, which are the driver's CUDA arrays.

use cuda_runtime::__private::{
    Arg, CheckTable, Image, Module, Param, Signature, kernel, launch_checked, pointer,
};
use cuda_runtime::{Device, Error, Float4, Kernel, Out, Result, Sampling, Stream, TextureObject};

use crate::harness::{call_fake, calls, count, with_fake};

/// What a checked kernel gets for a texture: the handle, and its two words in the hidden parameter.
pub fn describe(stream: &Stream, texture: TextureObject) -> Result<[u64; 3]> {
    static TABLE: CheckTable = CheckTable { sites: "", lines: &[], variables: &[] };
    static MODULE: Module =
        Module::new("nvcc 12.0", &[Image::ptx("sm_75", "").with_checks(&TABLE)]);
    const PARAMS: &[Param] = &[
        Param::Pointer { name: "x", element_size: 8, is_const: false },
        Param::Value { name: "texture" },
    ];
    static KERNEL: Kernel =
        kernel(&MODULE, Signature { params: PARAMS, ..Signature::new("describe") });
    let mut words = [0; 3];
    // SAFETY: the fake's `describe` takes these arguments and the hidden parameter.
    unsafe {
        let args = &mut [pointer::<u64, _>(Out(&mut words)), Arg::texture(&texture)];
        launch_checked(stream.launch(1, 1), &KERNEL, args)
    }?;
    Ok(words)
}

#[test]
fn a_kernel_gets_the_drivers_handle_and_no_stale_one() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let first = device.image::<Float4>((5, 6, 7))?;
        let stale = first.texture(Sampling::default())?;
        assert_eq!(describe(&device, stale)?, [1, 80 | 6 << 32, 7 | 3 << 32 | 16 << 40]);
        drop(first);

        // The driver gives this texture the same number.
        let second = device.image::<u16>(9)?;
        let fresh = second.texture(Sampling::default())?;
        assert_eq!(describe(&device, fresh)?, [1, 18 | 1 << 32, 1 | 1 << 32 | 2 << 40]);
        let other = Device::gpu(1)?.image::<u16>(9)?;
        let foreign = other.texture(Sampling::default())?;
        let made = calls(|| {
            assert!(describe(&device, stale).unwrap_err().to_string().contains("dropped"));
            assert!(matches!(describe(&device, foreign), Err(Error::WrongDevice { .. })));
            assert!(matches!(
                describe(&device, TextureObject(1)),
                Err(Error::InvalidLaunch { .. })
            ));
            Ok(())
        })?;
        assert_eq!(made, [""; 0]);
        Ok(())
    });
}

#[test]
fn an_image_is_zeroed_in_parts_and_copied_in_one() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        // Parts of a plane, parts of each slice, and whole slices.
        for (size, parts) in [((2048, 1100, 1), 2), ((2048, 1100, 2), 4), ((2048, 300, 4), 2)] {
            let mut image = device.image::<u32>(size)?;
            let (zeros, ones) = (vec![0; image.len()], vec![1; image.len()]);
            assert!(image.to_vec()? == zeros);
            assert_eq!(count(&calls(|| image.copy_from_slice(&ones))?, "cuMemcpy3DAsync_v2"), 1);
            assert!(image.to_vec()? == ones);
            assert_eq!(count(&calls(|| device.zero(&mut image))?, "cuMemcpy3DAsync_v2"), parts);
            assert!(image.to_vec()? == zeros);
        }
        Ok(())
    });
}

#[test]
fn a_copy_from_pinned_memory_waits_for_nothing() {
    with_fake(&[("FAKE_STUCK", "1")], || {
        let device = Device::gpu(0)?;
        let (frame, mut image) = (device.pinned::<u8>(6)?, device.image((3, 2))?);
        image.texture(Sampling::default())?;
        let made = calls(|| device.copy(&frame, &mut image))?;
        assert_eq!(made, ["cuMemcpy3DAsync_v2", "cuEventCreate", "cuEventRecord"]);
        // Dropping these would wait for the stuck copy.
        std::mem::forget((frame, image));
        Ok(())
    });
}

#[test]
fn a_full_device_refuses_an_image_and_still_copies_one() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let mut image = device.image::<u32>((64, 32))?;
        let _rest = device.zeros::<u8>(device.memory()?.free - 5000)?;
        // The first has no room for its array, and the second none for the zeros to fill it with.
        for rows in [32, 16] {
            let error = device.image::<u32>((64, rows)).unwrap_err();
            assert!(
                matches!(error, Error::OutOfMemory { requested, .. } if requested == 256 * rows as u128)
            );
            assert_eq!(call_fake("fakeLiveArrays", 0), 1);
        }
        let texels = Vec::from_iter(0..64 * 32);
        image.copy_from_slice(&texels)?;
        assert_eq!(image.to_vec()?, texels);
        Ok(())
    });
}

#[test]
fn each_flag_of_an_array_is_set_only_within_its_limit() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        device.image::<u8>((64, 64))?.surface()?;
        device.image::<u8>((65, 4096))?.surface()?;
        let error = device.image::<u8>((1, 4097))?.surface().unwrap_err().to_string();
        assert!(error.contains("height is 4097") && error.contains("at most 4096"), "{error}");
        Ok(())
    });
}

#[test]
fn a_refused_handle_is_an_error_and_is_not_destroyed() {
    with_fake(&[("FAKE_OBJECT", "801")], || {
        let image = Device::gpu(0)?.image::<u8>(4)?;
        assert!(matches!(image.surface(), Err(Error::Driver { call: "cuSurfObjectCreate", .. })));
        assert!(matches!(image.texture(Sampling::default()), Err(Error::Driver { code: 801, .. })));
        drop(image);
        assert_eq!(call_fake("fakeLiveArrays", 0), 0);
        Ok(())
    });
}

#[test]
fn an_array_that_cannot_be_zeroed_is_freed() {
    with_fake(&[("FAKE_COPY_3D", "1")], || {
        let result = Device::gpu(0)?.image::<u8>(4);
        assert!(matches!(result, Err(Error::Driver { call: "cuMemcpy3DAsync_v2", .. })));
        assert_eq!(call_fake("fakeLiveArrays", 0), 0);
        Ok(())
    });
}

#[test]
fn an_image_is_freed_after_a_fault() {
    with_fake(&[], || {
        let image = Device::gpu(0)?.image::<u8>(4)?;
        image.surface()?;
        call_fake("fakeFault", 700);
        assert!(matches!(image.to_vec(), Err(Error::Fault { .. })));
        assert!(matches!(image.surface(), Err(Error::Fault { .. })));
        drop(image);
        assert_eq!(call_fake("fakeLiveArrays", 0), 0);
        Ok(())
    });
}
