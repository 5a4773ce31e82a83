//! Images in graphs, and beside a capture.

use cuda_runtime::{Device, Error, Image, Out, Result};

use super::{SIZE, add, add_image, fetch, filled, store, texture};
use crate::{delay, device, refusal, unordered_devices};

#[test]
fn a_graph_launches_copies_and_fills_in_order_with_other_work() -> Result<()> {
    for device in &unordered_devices() {
        let (side, mut buffer) = (device.new_stream()?, device.zeros(4)?);
        let (mut input, mut output) = (filled(device, 1)?, filled(device, 0)?);
        let graph = device.capture(|stream| {
            let between = stream.image(SIZE)?;
            add_image(stream, &between, &input, 10, delay(device))?;
            stream.copy(&between, &mut output)?;
            stream.copy(&input, &mut buffer)?;
            stream.fill(&mut input, 0x0102_0304)
        })?;
        assert_eq!(output.to_vec()?, [0; 4]);
        for value in [2, 3] {
            input.copy_from_slice(&[value; 4])?;
            side.run(&graph)?;
            assert_eq!(output.to_vec()?, [value + 10; 4]);
            assert_eq!((buffer.to_vec()?, input.to_vec()?), (vec![value; 4], vec![0x0102_0304; 4]));
        }
    }
    Ok(())
}

#[test]
fn an_image_made_in_a_capture_is_zeroed_by_each_run() -> Result<()> {
    let (device, mut made) = (device(), None);
    let graph = device.capture(|stream| {
        store(stream.launch(1, 1), made.insert(stream.image::<u32>(SIZE)?).surface()?, 1, 7)
    })?;
    let mut image = made.unwrap();
    assert_eq!(image.to_vec()?, [0; 4]);
    image.copy_from_slice(&[1; 4])?;
    device.run(&graph)?;
    assert_eq!(image.to_vec()?, [0, 7, 0, 0]);
    Ok(())
}

#[test]
fn a_graph_keeps_a_dropped_image_that_no_launch_takes() -> Result<()> {
    for device in &unordered_devices() {
        let (from, to) = (filled(device, 5)?, filled(device, 0)?);
        let handle = texture(&from);
        let graph = device.capture(|stream| add_image(stream, &to, &from, 1, delay(device)))?;
        drop(from);
        let successor = filled(device, 99)?;
        texture(&successor);
        refusal(fetch(device.launch(1, SIZE), Out(&mut [0; 4]), handle), &["has been dropped"]);
        let captured =
            device.capture(|stream| add(stream.launch(1, SIZE), to.surface()?, handle, 0, 0));
        refusal(captured, &["`from` is the handle of an image that has been dropped"]);
        device.new_stream()?.run(&graph)?;
        drop(graph);
        assert_eq!(to.to_vec()?, [6; 4]);
    }
    Ok(())
}

#[test]
fn a_graph_frees_its_images() -> Result<()> {
    let device = Device::simulator();
    let free = device.memory()?.free;
    let graph = device.capture(|stream| stream.image::<u8>((512, 512))?.surface().map(drop))?;
    assert!(device.memory()?.free <= free - 512 * 512);
    drop(graph);
    assert_eq!(device.memory()?.free, free);
    Ok(())
}

#[test]
fn a_graph_that_copies_pinned_frames_needs_replay() -> Result<()> {
    let device = device();
    let (mut frame, mut image, mut result) =
        (device.pinned(4)?, filled(&device, 0)?, device.pinned(4)?);
    let graph = device.capture(|stream| {
        stream.copy(&frame, &mut image)?;
        store(stream.launch(1, 1), image.surface()?, 0, 9)?;
        stream.copy(&image, &mut result)
    })?;
    refusal(device.run(&graph), &["`Pinned`"]);
    for value in [1, 2] {
        frame.fill(value);
        // SAFETY: no reference into the pinned memory is live.
        unsafe { device.replay(&graph) }?;
        assert_eq!(*result, [9, value, value, value]);
    }
    Ok(())
}

#[test]
fn a_download_returns_the_failed_check_of_a_run() -> Result<()> {
    let (device, image) = (device(), filled(&device(), 0)?);
    let graph = device.capture(|stream| store(stream.launch(1, 1), image.surface()?, -1, 9))?;
    device.new_stream()?.run(&graph)?;
    assert!(matches!(image.to_vec(), Err(Error::CheckFailed { kernel: "store", .. })));
    Ok(())
}

#[test]
fn work_beside_a_capture_may_not_conflict_with_its_images() -> Result<()> {
    type Work = fn(&Device, &mut Image<u32>) -> Result<()>;
    let reads: [Work; 4] = [
        |_, image| image.to_vec().map(drop),
        |device, image| device.copy(&*image, &mut device.pinned(4)?),
        |device, image| device.copy(&*image, &mut device.zeros(4)?),
        |device, image| fetch(device.launch(1, SIZE), &mut device.zeros(4)?, texture(image)),
    ];
    let writes: [Work; 4] = [
        |_, image| image.copy_from_slice(&[0; 4]),
        |device, image| device.zero(image),
        |device, image| device.copy(&device.zeros(4)?, image),
        |device, image| store(device.launch(1, 1), image.surface()?, 0, 1),
    ];
    let device = device();
    // The graph reads the first, writes the second, and does not use the third.
    let mut images = [filled(&device, 0)?, filled(&device, 0)?, filled(&device, 0)?];
    for (works, allowed) in [(reads, [true, false, true]), (writes, [false, false, true])] {
        for (work, index) in works.into_iter().flat_map(|work| [0, 1, 2].map(|index| (work, index)))
        {
            let captured = device.capture(|stream| {
                add_image(stream, &images[1], &images[0], 0, 0)?;
                work(&device, &mut images[index])
            });
            if allowed[index] {
                captured?;
            } else {
                assert!(matches!(refusal(captured, &["is not captured"]), Error::Capture { .. }));
            }
        }
    }
    Ok(())
}

#[test]
fn a_capture_survives_making_and_dropping_an_image_beside_it() -> Result<()> {
    let (device, image) = (device(), filled(&device(), 0)?);
    let graph = device.capture(|stream| {
        store(stream.launch(1, 1), image.surface()?, 0, 1)?;
        filled(&device, 7)?.surface()?;
        store(stream.launch(1, 1), image.surface()?, 1, 2)
    })?;
    device.run(&graph)?;
    assert_eq!(image.to_vec()?, [1, 2, 0, 0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_capture_that_a_loan_keeps_open_keeps_its_images() -> Result<()> {
    let device = Device::gpu(0)?;
    let (mut buffer, mut loan) = (device.upload(&[1u32])?, None);
    let captured = device.capture(|stream| {
        stream.image::<u32>(SIZE)?;
        loan = Some(stream.lend_mut(&mut buffer)?);
        Ok(())
    });
    refusal(captured, &["a loan to cudarc"]);
    // This ends the driver's capture, which still has the copy that zeroes the image.
    drop(loan);
    assert_eq!(buffer.to_vec()?, [1]);
    Ok(())
}
