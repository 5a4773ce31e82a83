//! Wrong lengths, failed checks, and a lack of memory.

use cuda_runtime::{CheckKind, Device, Error, In, Out, Result, cuda_kernel};

use crate::{device, refusal};

cuda_kernel! {
    #![map(look_up)]
    #![reduce(total = add(look_up))]
    #![scan(running = add(look_up))]
    #![filter(is_listed)]
    __device__ int look_up(int index, const int *table) { return table[index]; }
    __device__ int add(int a, int b) {
        assert(b >= 0);
        return a + b;
    }
    __device__ bool is_listed(int index, const int *table) { return table[index] != 0; }
}

#[test]
fn lengths_must_agree() -> Result<()> {
    let (device, table) = (device(), In(&[1]));
    let (three, mut four) = (device.zeros(3)?, device.upload(&[7; 4])?);
    let parts = ["`index` has 3 elements, and `result` has 4"];
    let error = refusal(look_up(&device, &mut four, &three, table), &parts);
    assert!(matches!(error, Error::LengthMismatch { source: 3, target: 4, .. }));
    refusal(running(&device, &mut four, &three, table), &parts);
    refusal(is_listed(&device, &mut four, &three, table), &parts);
    let wide = total::to(&device, &mut four, 0, &three, table);
    let error = refusal(wide, &["`result` of `total` must have one element, and has 4"]);
    assert!(matches!(error, Error::LengthMismatch { source: 1, target: 4, .. }));
    let none = is_listed::to(&device, Out(&mut []), &mut four, 0, table);
    refusal(none, &["`kept` of `is_listed` must have one element, and has 0"]);
    refusal(total(&device, 0, 0, table), &["none of its arguments has a length"]);
    assert_eq!(four.to_vec()?, [7; 4]);
    Ok(())
}

#[test]
fn a_stray_look_up_names_its_line_and_holds_up_no_other_block() -> Result<()> {
    let device = device();
    let length = if device.is_simulator() { 22_000 } else { 1 << 24 };
    let (table, mut out) = (device.upload(&[1, 1])?, device.zeros(length)?);
    let good = device.zeros(length)?;
    for at in [0, 5000, length - 1] {
        let mut bad = device.zeros(length)?;
        bad.slice_mut(at..=at).copy_from_slice(&[2])?;
        for result in [
            look_up(&device, &mut out, &bad, &table).and_then(|()| device.synchronize()),
            running(&device, &mut out, &bad, &table).and_then(|()| device.synchronize()),
            total(&device, 0, &bad, &table).map(drop),
            is_listed(&device, &mut out, &bad, &table).map(drop),
        ] {
            let error = refusal(result, &["out-of-bounds read of `table[2]`, of 2 elements"]);
            let Error::CheckFailed { file, line, location, .. } = error else { panic!("{error}") };
            assert!(file.ends_with("failures.rs") && [12, 17].contains(&line), "{error}");
            assert_eq!(location.file(), file!());
        }
        assert_eq!(total(&device, 0, &good, &table)?, length as i32);
    }
    Ok(())
}

#[test]
fn an_operator_can_assert() -> Result<()> {
    let (device, mut indices) = (device(), vec![0; 9000]);
    indices[4097] = 1;
    let result = total(&device, 0, In(&indices), In(&[0, -1]));
    let error = refusal(result, &["assertion `b >= 0` failed"]);
    assert!(matches!(error, Error::CheckFailed { kind: CheckKind::Assert, .. }));
    Ok(())
}

#[test]
fn a_buffer_of_another_device_is_refused() -> Result<()> {
    let foreign = Device::simulator().zeros(2)?;
    refusal(
        total(&device(), 0, &foreign, In(&[1])),
        &["the buffer for `index` of `total` belongs to"],
    );
    Ok(())
}

#[test]
#[expect(unsafe_code, reason = "zeros would take 8 GiB of the host's memory")]
fn without_room_for_scratch_memory_nothing_is_written() -> Result<()> {
    let device = Device::simulator();
    let (x, table, mut out) =
        (device.zeros(9000)?, device.upload(&[1])?, device.upload(&[7; 9000])?);
    let mut ballast = Vec::new();
    for bytes in (10..33).rev().map(|it| 1 << it) {
        // SAFETY: nothing reads them.
        ballast.extend(std::iter::from_fn(|| unsafe { device.uninit::<u8>(bytes) }.ok()));
    }
    let result = running(&device, &mut out, &x, &table);
    assert!(matches!(result, Err(Error::OutOfMemory { .. })), "{result:?}");
    drop(ballast);
    assert_eq!(out.to_vec()?, [7; 9000]);
    running(&device, &mut out, &x, &table)?;
    assert_eq!(out.to_vec()?, Vec::from_iter(1..=9000));
    Ok(())
}
