//! Program order across streams, and events.

use std::time::Duration;

use cuda_runtime::__private::lazy_simulator;
use cuda_runtime::{Device, Result, Stream};

use crate::{affine, delay, device, mix, refusal, slow_fill, unordered_devices};

fn streams<const N: usize>(device: &Device) -> [Stream; N] {
    [(); N].map(|()| device.new_stream().unwrap())
}

#[test]
fn a_write_waits_for_every_reader() -> Result<()> {
    for device in unordered_devices() {
        let mut shared = device.upload(&[5])?;
        let mut copies = Vec::new();
        // Enough readers for the ledger to compact its entries, on streams that are then dropped.
        for (index, stream) in streams::<70>(&device).into_iter().enumerate() {
            let mut copy = device.zeros(1)?;
            slow_fill(
                stream.launch(1, 1),
                &mut copy,
                1,
                if index == 0 { delay(&device) } else { 0 },
            )?;
            mix(stream.threads(1), &mut copy, &shared, 1)?;
            copies.push(copy);
        }
        shared.copy_from_slice(&[1000])?;
        for copy in copies {
            assert_eq!(copy.to_vec()?, [36]);
        }
    }
    Ok(())
}

#[test]
fn a_read_waits_for_the_writes_to_each_part() -> Result<()> {
    for device in unordered_devices() {
        let (streams, mut buffer) = (streams::<3>(&device), device.zeros(200)?);
        for index in 0..200 {
            let steps = if index < 3 { delay(&device) } else { 0 };
            slow_fill(
                streams[index % 3].launch(1, 1),
                buffer.slice_mut(index..=index),
                index as u32,
                steps,
            )?;
        }
        assert_eq!(buffer.to_vec()?, (0..200).collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn a_drop_waits_its_turn() -> Result<()> {
    for device in unordered_devices() {
        let [side] = streams(&device);
        let (input, mut output, mut pinned) =
            (device.upload(&[7; 2])?, device.zeros(2)?, device.pinned(1)?);
        pinned[0] = 9;
        slow_fill(side.launch(1, 2), &mut output, 0, delay(&device))?;
        mix(side.threads(2), &mut output, &input, 2)?;
        side.copy(&pinned, output.slice_mut(1..))?;
        drop(input);
        let _would_reuse_the_memory = device.upload(&[1u32; 2])?;
        drop(pinned);
        assert_eq!(output.to_vec()?, [7, 9]);
    }
    Ok(())
}

#[test]
fn pinned_memory_waits_for_its_copies() -> Result<()> {
    for device in unordered_devices() {
        let [side] = streams(&device);
        let (mut buffer, mut pinned) = (device.zeros(1)?, device.pinned(1)?);
        slow_fill(device.launch(1, 1), &mut buffer, 4, delay(&device))?;
        side.copy(&buffer, &mut pinned)?;
        assert_eq!(pinned[0], 4);

        slow_fill(side.launch(1, 1), &mut buffer, 0, delay(&device))?;
        side.copy(&pinned, &mut buffer)?;
        pinned[0] = 5;
        assert_eq!(buffer.to_vec()?, [4]);
    }
    Ok(())
}

/// The lazy simulator runs only what a wait needs, so an event that has not happened shows that
/// nothing depended on it.
#[test]
fn readers_disjoint_views_and_pipeline_stages_do_not_wait_for_each_other() -> Result<()> {
    let device = lazy_simulator();
    let [first, second] = streams(&device);
    let (shared, mut halves) = (device.upload(&[3])?, device.upload(&[0, 0])?);
    let (left, right) = halves.split_at_mut(1);
    let untouched = first.record()?;
    mix(first.threads(1), left, &shared, 1)?;
    mix(second.threads(1), right, &shared, 1)?;
    second.synchronize()?;
    assert!(!untouched.is_done()?);

    let (input, mut early, mut late) =
        (device.pinned::<u32>(1)?, device.upload(&[1])?, device.upload(&[1])?);
    first.copy(&input, &mut early)?;
    let between = first.record()?;
    first.copy(&input, &mut late)?;
    affine(second.threads(1), &mut early, 1, 8, 1)?;
    assert_eq!((early.to_vec()?, between.is_done()?), (vec![8], false));
    Ok(())
}

#[test]
fn an_event_orders_what_the_runtime_cannot_see() -> Result<()> {
    for device in unordered_devices() {
        let [first, second] = streams(&device);
        let mut buffer = device.upload(&[0])?;
        // SAFETY: the alias is read only after the event, and is dropped first.
        let alias = unsafe { second.buffer_from_raw(buffer.as_ptr(), 1) }?;
        let start = first.record()?;
        slow_fill(first.launch(1, 1), &mut buffer, 6, delay(&device))?;
        let end = first.record()?;
        second.wait(&end)?;
        assert_eq!(alias.to_vec()?, [6]);
        assert!(end.is_done()? && end.elapsed_since(&start)? > Duration::ZERO);
        assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    }
    Ok(())
}

#[test]
fn another_devices_event_can_be_awaited_but_not_compared() -> Result<()> {
    let (device, foreign) = (device(), lazy_simulator().record()?);
    device.wait(&foreign)?;
    assert!(foreign.is_done()?);
    refusal(device.record()?.elapsed_since(&foreign), &["the earlier event belongs to simulator"]);
    Ok(())
}
