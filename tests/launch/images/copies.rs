//! Copies to and from images, and zeroing and filling them.

use std::fmt::Debug;

use cuda_runtime::{Device, Dims, Error, Float4, Result, Short2, Texel, Uchar4, f16};

use crate::executor::block_on;
use crate::{device, refusal, unordered_devices};

/// Passes the texels through each kind of copy, on two streams.
fn round_trip<T: Texel + PartialEq + Debug>(
    device: &Device,
    size: impl Dims + Copy,
    texel: fn(usize) -> T,
) -> Result<()> {
    let (side, mut first, mut second) =
        (device.new_stream()?, device.image::<T>(size)?, device.image::<T>(size)?);
    let (len, zeros) = (first.len(), first.to_vec()?);
    let texels = Vec::from_iter((0..len).map(texel));
    let (mut buffer, mut pinned) = (device.zeros::<T>(len + 1)?, device.pinned::<T>(len)?);
    assert!(zeros == *pinned);

    first.copy_from_slice(&texels)?;
    side.copy(&first, &mut second)?;
    device.zero(&mut first)?;
    device.copy(&second, buffer.slice_mut(1..))?;
    side.zero(&mut second)?;
    assert!(first.to_vec()? == zeros && second.to_vec()? == zeros);
    side.copy(buffer.slice(1..), &mut first)?;
    device.copy(&first, &mut pinned)?;
    side.copy(&pinned, &mut second)?;
    assert!(second.to_vec()? == texels && *pinned == texels);

    // A slice of pinned memory crosses directly.
    pinned.reverse();
    first.copy_from_slice(&pinned)?;
    pinned.reverse();
    device.copy(&first, &mut pinned)?;
    assert!(pinned.iter().eq(texels.iter().rev()));

    side.fill(&mut first, texel(3))?;
    let mut filled = device.zeros(len)?;
    device.copy(&first, &mut filled)?;
    let filled = filled.to_vec_async();
    side.zero(&mut first)?;
    assert!(block_on(filled)? == vec![texel(3); len]);

    // Parts of pinned memory.
    let mut two = device.pinned::<T>(2 * len + 1)?;
    device.copy(&second, two.slice_mut(len + 1..))?;
    side.copy(two.slice(len + 1..), &mut first)?;
    assert!(first.to_vec()? == texels && two[..len] == zeros && two[len + 1..] == texels);
    Ok(())
}

#[test]
fn texels_survive_each_kind_of_copy() -> Result<()> {
    for device in &unordered_devices() {
        round_trip(device, 1, |_| 7u8)?;
        round_trip(device, 1001, |i| i as u16)?;
        round_trip(device, (33, 7), |i| i as u8)?;
        round_trip(device, (1, 9), |i| [f16::from_f32(i as f32); 4])?;
        round_trip(device, (5, 1, 3), |i| Uchar4::from([i as u8, 1, 2, 3]))?;
        round_trip(device, (7, 5, 3), |i| Short2::from([i as i16, -1]))?;
    }
    Ok(())
}

/// These are zeroed in several parts: of a plane, of each slice, and of whole slices.
#[test]
fn a_large_image_is_copied_and_zeroed_whole() -> Result<()> {
    let texel = |i| Float4::from([i as f32, 1.0, 2.0, 3.0]);
    round_trip(&device(), (1000, 530), texel)?;
    if !device().is_simulator() {
        round_trip(&device(), (1000, 530, 2), texel)?;
        round_trip(&device(), (100, 101, 61), texel)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_image_too_large_to_stage_is_copied_directly() -> Result<()> {
    let mut image = Device::gpu(0)?.image::<u32>((16385, 16384))?;
    let mut texels = vec![0; image.len()];
    (0..texels.len()).step_by(4099).for_each(|index| texels[index] = index as u32);
    image.copy_from_slice(&texels)?;
    assert!(image.to_vec()? == texels);
    Ok(())
}

#[test]
fn a_copy_needs_equal_sizes() -> Result<()> {
    let device = device();
    let (mut wide, tall) = (device.image::<u8>((3, 2))?, device.image::<u8>((2, 3))?);
    refusal(device.copy(&tall, &mut wide), &["of 2 x 3 texels to one of 3 x 2", "`Buffer`"]);
    let help = "give the other side a length of 6";
    for (result, source, target, help) in [
        (wide.copy_from_slice(&[0; 5]), 5, 6, help),
        (device.copy(&wide, &mut device.zeros(0)?), 6, 0, help),
        (device.copy(&device.zeros(7)?, &mut wide), 7, 6, help),
        (device.copy(&wide, &mut device.pinned(0)?), 6, 0, help),
        (device.copy(&wide, &mut device.image((3, 3))?), 6, 9, "scale or crop one with a kernel"),
    ] {
        refusal(result.clone(), &["an image of 3 x 2 texels", help]);
        let Err(Error::LengthMismatch { source: from, target: to, .. }) = result else {
            panic!("{result:?}")
        };
        assert_eq!((from, to), (source, target));
    }

    // Axes of one texel make no difference.
    let (mut line, mut plane, mut volume) =
        (device.image::<u8>(3)?, device.image((3, 1))?, device.image((3, 1, 1))?);
    line.copy_from_slice(&[1, 2, 3])?;
    device.copy(&line, &mut plane)?;
    device.copy(&plane, &mut volume)?;
    assert_eq!(volume.to_vec()?, [1, 2, 3]);
    Ok(())
}

#[test]
fn texels_cross_between_devices() -> Result<()> {
    let (here, there) = (device(), cuda_runtime::__private::lazy_simulator());
    let (mut near, mut far) = (here.image::<i32>((3, 2))?, there.image::<i32>((3, 2))?);
    let mut buffer = there.upload(&[1, 2, 3, 4, 5, 6])?;
    here.copy(&buffer, &mut near)?;
    there.copy(&near, &mut far)?;
    here.zero(&mut near)?;
    there.zero(&mut buffer)?;
    there.copy(&far, &mut near)?;
    here.copy(&near, &mut buffer)?;
    assert_eq!(buffer.to_vec()?, [1, 2, 3, 4, 5, 6]);

    refusal(here.fill(&mut far, 1), &["the image to fill belongs to simulator"]);
    for result in
        [here.zero(&mut far), here.copy(&buffer, &mut far), here.copy(&here.pinned(6)?, &mut far)]
    {
        assert!(matches!(result, Err(Error::WrongDevice { .. })), "{result:?}");
    }
    Ok(())
}

#[test]
fn a_frame_of_bytes_is_cast_to_texels_and_back() -> Result<()> {
    let device = device();
    let (mut image, mut bytes) = (device.image::<Uchar4>((2, 1))?, device.pinned::<u8>(8)?);
    bytes.copy_from_slice(&[1, 2, 3, 4, 5, 6, 7, 8]);
    device.copy(bytes.slice(..).cast()?, &mut image)?;
    assert_eq!(image.to_vec()?, [[1, 2, 3, 4].into(), [5, 6, 7, 8].into()]);
    device.fill(&mut image, [9, 8, 7, 6].into())?;
    device.copy(&image, bytes.slice_mut(..).cast_mut()?)?;
    assert_eq!(*bytes, [9, 8, 7, 6, 9, 8, 7, 6]);
    Ok(())
}
