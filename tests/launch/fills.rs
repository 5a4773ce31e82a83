//! `fill`, for elements of each size and at each alignment.

use cuda_runtime::{Device, Element, Error, Result};

use crate::{affine, delay, device, refusal, slow_fill, unordered_devices};

/// Fills all but the ends of some bytes, from each of the first four addresses on.
fn check_bytes<const N: usize>(device: &Device, value: [u8; N], len: usize) -> Result<()> {
    for start in 0..4 {
        let mut bytes = device.upload(&vec![0xee_u8; start + N * len + 1])?;
        device.fill(bytes.slice_mut(start..start + N * len).cast_mut::<[u8; N]>()?, value)?;
        let expected = [vec![0xee; start], value.repeat(len), vec![0xee]].concat();
        assert!(bytes.to_vec()? == expected, "{len} of {value:?} from {start}");
    }
    Ok(())
}

fn counting<const N: usize>() -> [u8; N] {
    std::array::from_fn(|index| (index % 251) as u8 + 1)
}

#[test]
fn an_element_of_any_size_fills_its_view_and_no_more() -> Result<()> {
    for device in unordered_devices() {
        for len in [0, 1, 2, 3, 9001] {
            check_bytes(&device, [7], len)?;
            check_bytes(&device, [7; 3], len)?;
            check_bytes(&device, [1, 2, 1, 2, 1, 2], len)?;
            check_bytes(&device, [1, 2, 3, 4, 1, 2, 3, 4], len)?;
            check_bytes(&device, counting::<2>(), len)?;
            check_bytes(&device, counting::<3>(), len)?;
            check_bytes(&device, counting::<4>(), len)?;
            check_bytes(&device, counting::<8>(), len)?;
            check_bytes(&device, counting::<12>(), len)?;
            check_bytes(&device, counting::<100>(), len)?;
        }
        check_bytes(&device, counting::<70_001>(), 5)?;
        device.fill(&mut device.zeros::<[u8; 0]>(5)?, [])?;
    }
    Ok(())
}

#[test]
fn a_large_buffer_is_filled_to_its_end() -> Result<()> {
    let device = device();
    check_bytes(&device, counting::<3>(), 400_001)?;
    check_bytes(&device, counting::<8>(), 1 << 18)?;
    check_bytes(&device, counting::<100>(), 50_001)?;
    check_bytes(&device, counting::<70_001>(), 37)
}

#[test]
fn the_padding_of_the_value_arrives_as_zeros() -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Short(u8, u16);
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Long(u8, u64);

    let device = device();
    let (mut short, mut long) = (device.upload(&[!0u32; 2])?, device.upload(&[!0u64; 4])?);
    let dirty = device.upload(&[0x55u8; 16])?;
    device.fill(short.cast_mut()?, dirty.cast::<Short>()?.to_vec()?[0])?;
    device.fill(long.cast_mut()?, dirty.cast::<Long>()?.to_vec()?[0])?;
    assert_eq!(short.to_vec()?, [0x5555_0055; 2]);
    assert_eq!(long.to_vec()?, [0x55, 0x5555_5555_5555_5555].repeat(2));
    Ok(())
}

#[test]
fn a_fill_is_only_enqueued_and_keeps_its_place_in_the_order() -> Result<()> {
    for device in unordered_devices() {
        let (side, mut x) = (device.new_stream()?, device.zeros::<u32>(6)?);
        slow_fill(device.launch(1, 6), &mut x, 9, delay(&device))?;
        side.fill(x.slice_mut(..4).cast_mut()?, [1u32, 2])?;
        side.fill(x.slice_mut(4..5), 3)?;
        affine(device.threads(6), &mut x, 10, 0, 6)?;
        assert_eq!(x.to_vec()?, [10, 20, 10, 20, 30, 90]);
    }
    let lazy = cuda_runtime::__private::lazy_simulator();
    let (mut x, before) = (lazy.zeros(4)?, lazy.record()?);
    lazy.fill(&mut x, 0.1f64)?;
    assert!(!before.is_done()?);
    Ok(())
}

#[test]
fn a_graph_fills_on_each_run() -> Result<()> {
    for device in unordered_devices() {
        let (mut wide, mut narrow) = (device.zeros(200_000)?, device.zeros(3)?);
        let graph = device.capture(|stream| {
            stream.fill(&mut wide, 0.1f64)?;
            stream.fill(&mut narrow, 0.2f32)
        })?;
        for _ in 0..2 {
            device.fill(&mut wide, 0.3)?;
            device.zero(&mut narrow)?;
            device.new_stream()?.run(&graph)?;
            assert!(wide.to_vec()? == vec![0.1; 200_000] && narrow.to_vec()? == [0.2; 3]);
        }
        let missed = device.capture(|stream| {
            stream.zero(&mut narrow)?;
            device.fill(&mut narrow, 1.0)
        });
        refusal(missed, &["`fill` is not captured"]);
    }
    Ok(())
}

#[test]
fn an_image_is_filled() -> Result<()> {
    let (device, texel) = (device(), cuda_runtime::Float4::from([1.0, 2.0, 3.0, 4.0]));
    let mut image = device.image((301, 290))?;
    device.fill(&mut image, texel)?;
    assert!(image.to_vec()? == vec![texel; 301 * 290]);
    Ok(())
}

#[test]
fn only_this_devices_memory_is_filled() -> Result<()> {
    let device = device();
    let foreign = device.fill(&mut Device::simulator().zeros(1)?, 1);
    assert!(matches!(foreign, Err(Error::WrongDevice { .. })));
    Ok(())
}
