//! `cast` and `cast_mut`: the same bytes as other elements.

use cuda_runtime::{
    Buffer, DevicePtr, Element, Error, Float2, Float4, Result, Uchar3, View, cuda_kernel,
};
use num_complex::{Complex32, Complex64};

use crate::{affine, delay, device, refusal, slow_fill, unordered_devices};

cuda_kernel! {
    #![checked]
    __global__ void number(unsigned short *x) { x[threadIdx.x] = threadIdx.x + 1; }
}

/// Casts each part of `buffer`, which holds `bytes`.
fn check_parts<U>(buffer: &Buffer<u8>, bytes: &[u8], align: usize) -> Result<()>
where
    U: Element + bytemuck::Pod,
{
    for (start, end) in (0..=bytes.len()).flat_map(|end| (0..=end).map(move |start| (start, end))) {
        let (cast, len) = (buffer.slice(start..end).cast::<U>(), end - start);
        if len % size_of::<U>() != 0 {
            refusal(cast, &[&format!("{len} bytes are no whole number"), "help: "]);
        } else if len > 0 && start % align != 0 {
            let past = format!("the address is {} past", start % align);
            refusal(cast, &[&format!("alignment is {align} bytes"), &past, "help: "]);
        } else {
            let view = cast?;
            assert_eq!(view.len(), len / size_of::<U>());
            assert_eq!(bytemuck::cast_slice::<U, u8>(&view.to_vec()?), &bytes[start..end]);
            assert_eq!(view.cast::<u8>()?.to_vec()?, bytes[start..end]);
        }
    }
    Ok(())
}

#[test]
fn a_cast_takes_exactly_the_parts_that_are_whole_and_aligned() -> Result<()> {
    let bytes = Vec::from_iter(1..=34);
    let buffer = device().upload(&bytes)?;
    check_parts::<u16>(&buffer, &bytes, 2)?;
    check_parts::<Uchar3>(&buffer, &bytes, 1)?;
    check_parts::<[f32; 2]>(&buffer, &bytes, 4)?;
    check_parts::<Float2>(&buffer, &bytes, 8)?;
    check_parts::<Float4>(&buffer, &bytes, 16)?;
    // These have CUDA's alignment, which is twice the host's.
    check_parts::<Complex32>(&buffer, &bytes, 8)?;
    check_parts::<[Complex32; 2]>(&buffer, &bytes, 8)?;
    check_parts::<Complex64>(&buffer, &bytes, 16)
}

#[test]
fn the_address_counts_and_not_the_offset_in_the_buffer() -> Result<()> {
    let device = device();
    let owner = device.upload(&[0f32, 1.0, 2.0, 3.0])?;
    let address = owner.slice(1..).as_ptr().address();
    // SAFETY: the elements lie within `owner`, which nothing else uses.
    unsafe {
        let tail = device.buffer_from_raw(DevicePtr::<f32>::from_address(address), 3)?;
        refusal(tail.slice(..2).cast::<Float2>(), &["the address is 4 past"]);
        assert_eq!(tail.slice(1..).cast::<Float2>()?.to_vec()?, [Float2 { x: 2.0, y: 3.0 }]);
        let complex = device.buffer_from_raw(DevicePtr::<Complex32>::from_address(address), 1);
        refusal(complex, &["a multiple of 8"]);
    }
    Ok(())
}

#[test]
fn a_bool_is_refused_on_either_side_and_at_any_depth() -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Flags(u8, [bool; 3]);

    let device = device();
    let (mut bytes, mut flags) = (device.zeros::<u8>(4)?, device.zeros::<Flags>(1)?);
    let error = refusal(bytes.cast::<bool>(), &["cannot cast `u8` to `bool`", "help: use `u8`"]);
    assert!(matches!(error, Error::InvalidValue { .. }));
    refusal(bytes.cast_mut::<Flags>(), &["a `bool` must be 0 or 1"]);
    refusal(flags.cast::<u32>(), &["a `bool` must be 0 or 1"]);
    refusal(flags.slice_mut(..0).cast_mut::<u8>(), &["a `bool` must be 0 or 1"]);
    Ok(())
}

#[test]
fn what_has_no_bytes_casts_to_an_empty_view_but_is_no_target() -> Result<()> {
    let device = device();
    assert_eq!(device.zeros::<u8>(0)?.cast::<Float4>()?.to_vec()?, []);
    assert_eq!(device.zeros::<[u8; 0]>(7)?.cast_mut::<u32>()?.len(), 0);
    for len in [0, 4] {
        refusal(device.zeros::<u8>(len)?.cast::<[u8; 0]>(), &["has no bytes"]);
    }
    Ok(())
}

#[test]
fn padding_is_zeros_after_an_upload_through_a_cast() -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Gappy(u8, u16);

    let mut bytes = device().upload(&[9u8; 6])?;
    bytes.slice_mut(2..).cast_mut::<Gappy>()?.copy_from_slice(&[Gappy(1, 0x0302)])?;
    assert_eq!(bytes.to_vec()?, [9, 9, 1, 0, 2, 3]);
    Ok(())
}

#[test]
fn checks_and_conditions_count_the_new_elements() -> Result<()> {
    let device = device();
    let mut words = device.zeros::<u64>(3)?;
    number(device.launch(1, 4), words.slice_mut(1..2).cast_mut::<u16>()?)?;
    assert_eq!(words.to_vec()?, [0, 0x0004_0003_0002_0001, 0]);
    number(device.launch(1, 5), words.slice_mut(1..2).cast_mut::<u16>()?)?;
    refusal(words.to_vec(), &["write of `x[4]`, of 4 elements"]);
    assert_eq!(words.to_vec()?[2], 0);

    affine(device.threads(6), words.cast_mut::<u32>()?, 0, 1, 6)?;
    assert_eq!(words.to_vec()?, [0x1_0000_0001; 3]);
    let too_long = affine(device.threads(7), words.cast_mut::<u32>()?, 0, 1, 7);
    assert!(matches!(too_long, Err(Error::ConditionFailed { .. })), "{too_long:?}");
    Ok(())
}

#[test]
fn work_on_a_cast_is_ordered_with_work_on_the_same_bytes() -> Result<()> {
    /// A cast of a view lives as long as the buffer, and not only as long as that view.
    fn last_half(words: &Buffer<u64>) -> Result<View<'_, u8>> {
        words.slice(8..).cast()
    }

    for device in unordered_devices() {
        let (writer, reader) = (device.new_stream()?, device.new_stream()?);
        let (mut words, mut seen) = (device.zeros::<u64>(16)?, device.zeros::<u8>(64)?);
        slow_fill(writer.launch(1, 32), words.cast_mut::<u32>()?, 0x0707_0707, delay(&device))?;
        reader.copy(last_half(&words)?, &mut seen)?;
        device.zero(&mut words)?;
        assert_eq!(words.cast::<u16>()?.to_vec()?, [0; 64]);
        assert_eq!(seen.to_vec()?, [7; 64]);
    }
    Ok(())
}
