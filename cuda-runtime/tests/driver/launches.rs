//! What a kernel gets from the driver: its arguments, its shape, and host slices on each route.

use cuda_runtime::__private::{Arg, launch, pointer};
use cuda_runtime::{Device, Element, In, InOut, Kernel, Launch, Null, Out, Result};

use crate::harness::{calls, count, with_fake};
use crate::{MODULE, copy, kernel_in};

/// Stands for a generated struct in which bytes 1 and 2 are padding.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Gappy(pub [u8; 5]);

// SAFETY: it is bytes.
unsafe impl Element for Gappy {
    const HAS_PADDING: bool = true;

    unsafe fn zero_padding(value: *mut Self) {
        // SAFETY: both bytes lie within the value.
        unsafe { value.cast::<u8>().add(1).write_bytes(0, 2) }
    }
}

pub const DIRTY: Gappy = Gappy([1, 9, 9, 2, 3]);
const CLEAN: [u8; 5] = [1, 0, 0, 2, 3];

/// A launch through `cuLaunchKernel`, and one through `cuLaunchKernelEx`.
fn ways(device: &Device) -> [Launch<'_>; 2] {
    [device.launch(1, 1), device.launch(1, 1).cooperative()]
}

/// Launches the fake's `echo`. `sizes` are those of the arguments after the first.
fn echo<const N: usize>(on: Launch<'_>, sizes: &[usize], mut args: [Arg<'_>; N]) -> Result<()> {
    let name = sizes.iter().fold("echo".to_owned(), |name, size| format!("{name}_{size}"));
    let kernel = Box::leak(Box::new(kernel_in(&MODULE, name.leak())));
    // SAFETY: the fake checks each access, and the callers' sizes are those of their arguments.
    unsafe { launch(on, kernel, &mut args) }
}

#[test]
fn arguments_of_every_size_arrive_in_order() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let (words, wide) = (device.zeros::<u32>(4)?, [0x0102_0304u32; 9]);
        let address = words.as_ptr().address() + 8;
        let parts: [&[u8]; 6] = [
            &[7],
            &1.5f64.to_ne_bytes(),
            &address.to_ne_bytes(),
            &[0; 8],
            &(-2i16).to_ne_bytes(),
            &wide.map(u32::to_ne_bytes).concat(),
        ];
        let (sizes, expected) = (parts.map(<[u8]>::len), parts.concat());
        let run = |on, to: Arg<'_>| {
            let (view, null) = (pointer::<u32, _>(words.slice(2..)), pointer::<u32, _>(Null));
            let (byte, float, short) = (Arg::value(&7u8), Arg::value(&1.5f64), Arg::value(&-2i16));
            echo(on, &sizes, [to, byte, float, view, null, short, Arg::value(&wide)])
        };
        for on in ways(&device) {
            let (mut buffer, mut host) = (device.zeros(expected.len())?, vec![0; expected.len()]);
            run(on, pointer::<u8, _>(&mut buffer))?;
            run(on, pointer::<u8, _>(Out(&mut host)))?;
            assert_eq!([&buffer.to_vec()?, &host], [&expected; 2]);
        }
        Ok(())
    });
}

#[test]
fn hundreds_of_arguments_arrive_in_order() {
    with_fake(&[], || {
        let (device, values) = (Device::gpu(0)?, Vec::from_iter(1..300u16));
        for on in ways(&device) {
            let mut buffer = device.zeros::<u16>(values.len())?;
            let mut args =
                [pointer::<u16, _>(&mut buffer)].into_iter().chain(values.iter().map(Arg::value));
            let all: [_; 300] = std::array::from_fn(|_| args.next().unwrap());
            drop(args);
            echo(on, &[2; 299], all)?;
            assert_eq!(buffer.to_vec()?, values);
        }
        Ok(())
    });
}

#[test]
fn a_shape_and_its_attributes_arrive() {
    static SHAPE: Kernel = kernel_in(&MODULE, "shape");
    with_fake(&[("FAKE_ARCH", "90")], || {
        let device = Device::gpu(0)?;
        let mut seen = device.zeros::<u32>(11)?;
        let plain = device.launch((2, 3, 4), (5, 6, 7)).shared_bytes(8);
        for (on, attributes, call) in [
            (plain, [0, 0, 0, 0], "cuLaunchKernel"),
            (plain.cooperative(), [1, 0, 0, 0], "cuLaunchKernelEx"),
            (plain.cluster((1, 3, 2)), [0, 1, 3, 2], "cuLaunchKernelEx"),
            (plain.cluster(2).cooperative(), [1, 2, 1, 1], "cuLaunchKernelEx"),
        ] {
            // SAFETY: the fake checks each access.
            let made =
                calls(|| unsafe { launch(on, &SHAPE, &mut [pointer::<u32, _>(&mut seen)]) })?;
            assert_eq!(count(&made, call), 1);
            assert_eq!(seen.to_vec()?, [&[2, 3, 4, 5, 6, 7, 8][..], &attributes].concat());
        }
        Ok(())
    });
}

#[test]
fn host_slices_cross_on_the_copied_and_the_mapped_route() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let mut copies = Vec::new();
        for round in 1..=5 {
            let (on, mut out, mut kept) = (device.launch(1, 1), [9; 12], [round; 4]);
            let made = calls(|| copy::<Gappy>(on, Out(&mut out), In(&[DIRTY; 2]), 10))?;
            copies.push(made.iter().filter(|call| call.starts_with("cuMemcpy")).count());
            assert_eq!(out[..], [&CLEAN[..], &CLEAN, &[0, 0]].concat());
            // Larger, so that it has trials of its own. It leaves other bytes in the staging buffer.
            copy::<u8>(on, InOut(&mut kept), In(&[round + 1; 2000]), 2)?;
            assert_eq!(kept, [round + 1, round + 1, round, round]);
        }
        assert_eq!(copies, [2, 2, 2, 2, 0]);
        Ok(())
    });
}

fn check_padding() -> Result<()> {
    let device = Device::gpu(0)?;
    for len in [3, 1_000_000] {
        let (dirty, mut seen) = (vec![DIRTY; len], vec![9; 5 * len]);
        copy::<Gappy>(device.launch(1, 1), Out(&mut seen), In(&dirty), 5 * len)?;
        assert!(seen == CLEAN.repeat(len));
    }
    // More than the stack has room for.
    let (large, mut buffer) = ([DIRTY; 1000], device.zeros::<u8>(5005)?);
    let args = [pointer::<u8, _>(&mut buffer), Arg::value(&DIRTY), Arg::value(&large)];
    echo(device.launch(1, 1), &[5, 5000], args)?;
    assert!(buffer.to_vec()? == CLEAN.repeat(1001));
    Ok(())
}

#[test]
fn padding_arrives_as_zeros() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let (mut pinned, mut buffer, mut seen) = (device.pinned(3)?, device.zeros(3)?, [9; 15]);
        pinned.fill(DIRTY);
        device.copy(&pinned, &mut buffer)?;
        copy::<Gappy>(device.launch(1, 1), Out(&mut seen), &buffer, 15)?;
        assert_eq!(seen[..], CLEAN.repeat(3));
        check_padding()
    });
}

#[test]
fn padding_arrives_as_zeros_without_pinned_memory() {
    with_fake(&[("FAKE_SPARSE", "1")], check_padding);
}
