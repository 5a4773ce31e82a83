//! The order of work on images, across streams and threads, and the failed checks that follow it.

use std::sync::Barrier;

use cuda_runtime::{Error, Out, Result};

use super::{SIZE, add, add_image, fetch, filled, store, texture};
use crate::executor::block_on;
use crate::{delay, device, refusal, slow_fill, unordered_devices};

#[test]
fn work_on_an_image_takes_effect_in_program_order() -> Result<()> {
    for device in &unordered_devices() {
        let [first, second] = [device.new_stream()?, device.new_stream()?];
        let (mut a, b, c, slow) =
            (filled(device, 1)?, filled(device, 0)?, filled(device, 0)?, delay(device));

        // A read after a write, and a download after that.
        add_image(&first, &b, &a, 10, slow)?;
        add_image(&second, &c, &b, 100, 0)?;
        assert_eq!(c.to_vec()?, [111; 4]);

        // An upload, a surface and zeroing, each after a read.
        add_image(&first, &b, &a, 20, slow)?;
        a.copy_from_slice(&[2; 4])?;
        assert_eq!(b.to_vec()?, [21; 4]);
        add_image(&first, &b, &a, 30, slow)?;
        add_image(&second, &a, &c, 0, 0)?;
        assert_eq!((a.to_vec()?, b.to_vec()?), (vec![111; 4], vec![32; 4]));
        add_image(&first, &b, &a, 40, slow)?;
        second.zero(&mut a)?;
        assert_eq!((a.to_vec()?, b.to_vec()?), (vec![0; 4], vec![151; 4]));

        // A write after a write, and a copy after the launch that fills its buffer.
        add_image(&first, &b, &a, 50, slow)?;
        store(second.launch(1, 1), b.surface()?, 1, 9)?;
        assert_eq!(b.to_vec()?, [50, 9, 50, 50]);
        let mut buffer = device.zeros(4)?;
        slow_fill(first.launch(1, 4), &mut buffer, 6, slow)?;
        second.copy(&buffer, &mut a)?;
        assert_eq!(a.to_vec()?, [6; 4]);
    }
    Ok(())
}

#[test]
fn frames_go_up_from_pinned_memory_while_the_texture_lives() -> Result<()> {
    for device in &unordered_devices() {
        let (upload, compute) = (device.new_stream()?, device.new_stream()?);
        let (mut frame, mut input, output) =
            (device.pinned(4)?, filled(device, 0)?, filled(device, 0)?);
        let (from, to, mut results) = (texture(&input), output.surface()?, device.zeros(20)?);
        for index in 0..5 {
            frame.fill(index as u32);
            upload.copy(&frame, &mut input)?;
            add(compute.launch(1, SIZE), to, from, 10, delay(device))?;
            device.copy(&output, results.slice_mut(index * 4..index * 4 + 4))?;
        }
        assert_eq!(results.to_vec()?, Vec::from_iter((0..20).map(|it| 10 + it / 4)));
    }
    Ok(())
}

#[test]
fn a_dropped_image_outlasts_its_work() -> Result<()> {
    for device in &unordered_devices() {
        let (to, from) = (filled(device, 0)?, filled(device, 5)?);
        add_image(&device.new_stream()?, &to, &from, 1, delay(device))?;
        drop(from);
        let _in_its_place = filled(device, 99)?;
        assert_eq!(to.to_vec()?, [6; 4]);
    }
    Ok(())
}

#[test]
fn a_launch_that_races_with_a_drop_reads_the_image_or_is_refused() -> Result<()> {
    for device in &unordered_devices() {
        let (stream, mut out) = (device.new_stream()?, device.zeros(4)?);
        for round in 1..40 {
            let (image, start) = (filled(device, round)?, &Barrier::new(2));
            let handle = texture(&image);
            fetch(stream.launch(1, SIZE), &mut out, handle)?;
            std::thread::scope(|scope| {
                scope.spawn(move || {
                    start.wait();
                    drop(image);
                    texture(&filled(device, 0).unwrap());
                });
                start.wait();
                let launches =
                    std::iter::repeat_with(|| fetch(stream.launch(1, SIZE), &mut out, handle));
                refusal(launches.into_iter().find(Result::is_err).unwrap(), &["has been dropped"]);
            });
            assert_eq!(out.to_vec()?, [round; 4]);
        }
    }
    Ok(())
}

#[test]
fn a_download_never_sees_half_of_another_threads_launch() -> Result<()> {
    let device = device();
    let (image, zeros, stream) = (filled(&device, 0)?, filled(&device, 0)?, device.new_stream()?);
    std::thread::scope(|scope| {
        let writer =
            scope.spawn(|| (1..200).try_for_each(|it| add_image(&stream, &image, &zeros, it, 0)));
        while !writer.is_finished() {
            let texels = image.to_vec()?;
            assert_eq!(texels, [texels[0]; 4]);
        }
        writer.join().unwrap()
    })?;
    assert_eq!(image.to_vec()?, [199; 4]);
    Ok(())
}

#[test]
fn a_failed_check_follows_the_texels() -> Result<()> {
    for device in &unordered_devices() {
        let [first, second] = [device.new_stream()?, device.new_stream()?];
        let (spoilt, mut copy, other) =
            (filled(device, 0)?, filled(device, 0)?, filled(device, 3)?);
        let spoil = || store(first.launch(1, 1), spoilt.surface()?, 2, 1);
        let fails = |result: Result<()>| {
            assert!(
                matches!(result, Err(Error::CheckFailed { kernel: "store", .. })),
                "{result:?}"
            );
        };

        spoil()?;
        assert_eq!(other.to_vec()?, [3; 4]);
        fails(spoilt.to_vec().map(drop));
        assert_eq!(spoilt.to_vec()?.len(), 4);

        spoil()?;
        let mut buffer = second.zeros(4)?;
        second.copy(&spoilt, &mut buffer)?;
        fails(block_on(buffer.to_vec_async()).map(drop));

        spoil()?;
        second.copy(&spoilt, &mut copy)?;
        fails(copy.to_vec().map(drop));

        spoil()?;
        add_image(&second, &copy, &spoilt, 0, 0)?;
        fails(copy.to_vec().map(drop));

        spoil()?;
        fails(fetch(second.launch(1, SIZE), Out(&mut [0; 4]), texture(&spoilt)));

        // A launch that only reads an image does not spoil it.
        fetch(first.launch(1, SIZE), &mut device.zeros(1)?, texture(&other))?;
        assert_eq!(other.to_vec()?, [3; 4]);
        assert!(matches!(first.synchronize(), Err(Error::CheckFailed { kernel: "fetch", .. })));
    }
    Ok(())
}
