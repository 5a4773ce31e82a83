//! The sizes that an image can have, and the limits on them.

use cuda_runtime::{Dim3, Error, Float4, Result, Sampling, Uchar4};

use crate::{device, refusal};

#[test]
fn an_image_has_the_axes_that_were_written() -> Result<()> {
    let device = device();
    for (image, size, text) in [
        (device.image::<u8>(5)?, (5, 1, 1), "5"),
        (device.image([5u64])?, (5, 1, 1), "5"),
        (device.image((5, 1usize))?, (5, 1, 1), "5 x 1"),
        (device.image([2u32, 3])?, (2, 3, 1), "2 x 3"),
        (device.image((2, 3, 4))?, (2, 3, 4), "2 x 3 x 4"),
        (device.image(Dim3::from([2, 1, 1]))?, (2, 1, 1), "2 x 1 x 1"),
    ] {
        assert_eq!((image.width(), image.height(), image.depth()), size);
        assert_eq!(image.to_vec()?, vec![0; size.0 * size.1 * size.2]);
        assert_eq!(image.device(), device);
        assert!(format!("{image:?}").starts_with(&format!("Image([u8; {text}] on ")), "{image:?}");
    }
    Ok(())
}

#[test]
fn a_size_outside_the_limits_names_its_axis_and_the_limit() -> Result<()> {
    let device = device();
    // The numbers are those of `CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH` and the next five.
    let limit = |number| device.raw_attribute(number).unwrap() as usize;
    let make = |rank, [x, y, z]: [usize; 3]| match rank {
        1 => device.image::<u8>(x),
        2 => device.image((x, y)),
        _ => device.image((x, y, z)),
    };
    for (number, (rank, axis)) in (21..).zip([(1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (3, 2)]) {
        let along = |size| make(rank, std::array::from_fn(|it| if it == axis { size } else { 1 }));
        let (name, most) = (["width", "height", "depth"][axis], limit(number));
        let largest = along(most)?;
        largest.texture(Sampling::default())?;
        assert_eq!(largest.to_vec()?, vec![0; most]);
        for size in [0, most + 1, (1 << 32) + 1, usize::MAX] {
            let text =
                format!("{rank}-D image: its {name} is {size}, which is not within 1 to {most}");
            assert!(matches!(refusal(along(size), &[&text, "help: "]), Error::InvalidValue { .. }));
        }
    }
    refusal(device.image::<f32>((4, -1)), &["its height is -1", "at least one texel"]);
    Ok(())
}

#[test]
fn a_surface_has_a_limit_of_its_own() -> Result<()> {
    let device = device();
    // `CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH`, which counts texels and not bytes.
    let most = device.raw_attribute(55).unwrap();
    device.image::<Float4>(most)?.surface()?;
    let wider = device.image::<u8>(most + 1)?;
    wider.texture(Sampling::default())?;
    refusal(wider.surface(), &[&format!("width is {}", most + 1), &format!("at most {most}")]);
    refusal(device.image::<u8>(u32::MAX), &[&format!("with a surface, the limit is {most}")]);
    Ok(())
}

#[test]
fn an_image_beyond_the_memory_is_out_of_memory() -> Result<()> {
    let device = device();
    let error = refusal(device.image::<Uchar4>([16384; 3]), &["out of"]);
    assert!(matches!(error, Error::OutOfMemory { requested, .. } if requested == 4 << 42));
    assert_eq!(device.image::<u8>(2)?.to_vec()?, [0, 0]);
    Ok(())
}
