//! Buffers, views, pinned memory and the copies between them.

use cuda_runtime::__private::has_peer_access;
use cuda_runtime::{Device, DevicePtr, Error, Result};

use crate::{delay, device, refusal, slow_fill, unordered_devices};

#[test]
fn views_read_and_write_their_own_part() -> Result<()> {
    let device = device();
    let mut buffer = device.upload(&[0u16, 1, 2, 3, 4, 5, 6, 7])?;
    let mut middle = buffer.slice_mut(2..=6);
    middle.slice_mut(1..3).copy_from_slice(&[30, 40])?;
    let (left, right) = middle.split_at_mut(4);
    device.copy(left.slice(..1), right)?;
    device.zero(buffer.slice_mut(7..))?;
    assert_eq!(buffer.to_vec()?, [0, 1, 2, 30, 40, 5, 2, 0]);

    let (view, mut two) = (buffer.slice(1..).slice(2..4), [0; 2]);
    view.copy_to_slice(&mut two)?;
    assert_eq!(
        (two, view.len(), view.as_ptr().address() - buffer.as_ptr().address()),
        ([30, 40], 2, 6)
    );
    assert!(buffer.slice(8..).to_vec()?.is_empty());
    Ok(())
}

#[test]
fn a_clone_has_the_elements_as_of_its_call() -> Result<()> {
    for device in unordered_devices() {
        let (side, mut x) = (device.new_stream()?, device.upload(&[1, 2, 3])?);
        slow_fill(side.launch(1, 1), &mut x, 7, delay(&device))?;
        let (whole, (left, right)) = (x.try_clone()?, x.split_at(1));
        let (left, right, none) =
            (left.try_clone()?, right.try_clone()?, x.split_at(3).1.try_clone()?);
        side.zero(&mut x)?;
        let clones = [whole.to_vec()?, left.to_vec()?, right.to_vec()?, none.to_vec()?];
        assert_eq!(clones, [vec![7, 2, 3], vec![7], vec![2, 3], vec![]]);
        let early = device.capture(|stream| stream.zero(&mut x).and(x.try_clone().map(drop)));
        refusal(early, &["`try_clone` is not captured"]);
    }
    Ok(())
}

#[test]
fn a_range_out_of_bounds_is_refused() -> Result<()> {
    let mut buffer = device().zeros::<u64>(4)?;
    refusal(buffer.try_slice(2..5), &["2..5", "4 elements"]);
    refusal(buffer.try_slice(5..), &["5..4"]);
    refusal(buffer.try_slice_mut(..=usize::MAX), &["18446744073709551616"]);
    assert!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| buffer.split_at_mut(5).0.len()))
            .is_err()
    );
    Ok(())
}

#[test]
fn a_length_mismatch_is_an_error_that_changes_nothing() -> Result<()> {
    let device = device();
    let (mut buffer, mut long) = (device.upload(&[1, 2])?, [7; 3]);
    let error = refusal(buffer.copy_to_slice(&mut long), &["2 elements into 3"]);
    assert!(matches!(error, Error::LengthMismatch { source: 2, target: 3, .. }));
    refusal(buffer.copy_from_slice(&long), &["3 elements into 2"]);
    refusal(device.copy(&device.pinned(1)?, &mut buffer), &["1 elements into 2"]);
    assert_eq!((buffer.to_vec()?, long), (vec![1, 2], [7; 3]));
    Ok(())
}

#[test]
fn sizes_never_overflow() -> Result<()> {
    let device = device();
    for len in [usize::MAX, usize::MAX / 8 + 2, 1 << 50] {
        let bytes = len as u128 * 8;
        let error =
            refusal(device.zeros::<u64>(len), &["out of device memory", &bytes.to_string()]);
        assert!(matches!(error, Error::OutOfMemory { requested, .. } if requested == bytes));
        assert!(matches!(device.pinned::<u64>(len), Err(Error::OutOfHostMemory { .. })));
    }
    assert_eq!(device.zeros::<u64>(1)?.to_vec()?, [0]);
    Ok(())
}

#[test]
fn pinned_memory_starts_as_zeros_and_goes_both_ways() -> Result<()> {
    let device = device();
    let (mut there, mut back) = (device.pinned::<i64>(3)?, device.pinned(3)?);
    assert_eq!(*there, [0; 3]);
    there.copy_from_slice(&[1, -2, 3]);
    // SAFETY: the copy writes every element.
    let mut buffer = unsafe { device.uninit(3) }?;
    device.copy(&there, &mut buffer)?;
    device.copy(&buffer, &mut back)?;
    assert_eq!(*back, [1, -2, 3]);
    refusal(device.copy(&there, &mut back), &["on the host", "copy_from_slice"]);
    refusal(device.zero(&mut back), &["on the host", "fill"]);
    assert!(device.pinned::<u8>(0)?.iter().next().is_none());
    Ok(())
}

#[test]
fn raw_memory_becomes_a_buffer_that_does_not_free_it() -> Result<()> {
    let device = device();
    let owner = device.upload(&[1u32, 2, 3])?;
    // SAFETY: `owner` outlives it, and is not used meanwhile.
    let mut borrowed = unsafe { device.buffer_from_raw(owner.as_ptr(), 2) }?;
    device.new_stream()?.zero(&mut borrowed)?;
    drop(borrowed);
    assert_eq!(owner.to_vec()?, [0, 0, 3]);
    for (address, len) in [(0, 1), (2, 1), (256, usize::MAX)] {
        // SAFETY: each is refused before any use.
        refusal(
            unsafe { device.buffer_from_raw(DevicePtr::<u32>::from_address(address), len) },
            &["cannot hold"],
        );
    }
    Ok(())
}

#[test]
fn a_copy_between_devices_works_from_either_side() -> Result<()> {
    let (first, second) = (device(), cuda_runtime::__private::lazy_simulator());
    assert!(!has_peer_access(&first, &second) && has_peer_access(&first, &first));
    // Longer than one chunk of a copy that goes through the host.
    let values: Vec<u128> = (0..(1 << 20) + 5).collect();
    let (source, mut target) = (first.upload(&values)?, second.zeros(values.len())?);
    second.copy(&source, &mut target)?;
    assert!(target.to_vec()? == values);

    let mut back = first.zeros(2)?;
    second.zero(target.slice_mut(7..8))?;
    second.new_stream()?.copy(target.slice(6..8), &mut back)?;
    assert_eq!(back.to_vec()?, [6, 0]);

    let third = Device::simulator();
    refusal(third.copy(target.slice(..2), &mut back), &["the target of the copy belongs to"]);
    refusal(first.copy(&third.pinned(2)?, &mut back), &["the source of the copy belongs to"]);
    refusal(third.zero(&mut back), &["belongs to"]);
    Ok(())
}
