//! Pinned memory as an argument, and parts of it.

use cuda_runtime::__private::lazy_simulator;
use cuda_runtime::{
    Device, Element, Error, FaultKind, In, Out, Pinned, Result, Stream, View, cuda_kernel,
};

use crate::checked::{failure, put};
use crate::executor::block_on;
use crate::{affine, delay, device, mix, refusal, slow_fill, unordered_devices};

cuda_kernel! {
    #![checked]
    #![map(plus)]
    #![reduce(total = plus)]
    __device__ unsigned plus(unsigned a, unsigned b) { return a + b; }

    __global__ void read_bytes(unsigned char *to, const void *from) {
        to[threadIdx.x] = ((const unsigned char *)from)[threadIdx.x];
    }
    __global__ void write_bytes(void *to, unsigned char value) {
        ((unsigned char *)to)[threadIdx.x] = value;
    }
    __global__ void bump_bytes(void *x) { ((unsigned char *)x)[threadIdx.x] += 1; }
}

cuda_kernel! {
    __global__ void locate(long long *to, const unsigned *a, const unsigned *b) {
        to[0] = b - a;
        to[1] = (size_t)a % 256;
    }
    __global__ void store(unsigned *x, int index) { x[index] = blockIdx.x; }
    __global__ void store_anyway(const unsigned *x) { *(volatile unsigned *)x = 1; }
}

fn pinned<T: Element>(stream: &Stream, values: &[T]) -> Result<Pinned<T>> {
    let mut pinned = stream.pinned(values.len())?;
    pinned.copy_from_slice(values);
    Ok(pinned)
}

#[test]
fn launches_keep_their_order_and_a_deref_waits_for_them() -> Result<()> {
    for device in unordered_devices() {
        let (side, mut x, mut y) =
            (device.new_stream()?, pinned(&device, &[1, 2, 3])?, device.zeros(3)?);
        slow_fill(device.launch(1, 2), &mut x, 7, delay(&device))?;
        affine(side.threads(2), x.slice_mut(1..), 10, 1, 2)?;
        assert_eq!(*x, [7, 71, 31]);

        slow_fill(side.launch(1, 3), &mut y, 0, delay(&device))?;
        mix(side.threads(3), &mut y, &x, 3)?;
        // This waits for the kernel that reads `x`.
        x.fill(5);
        assert_eq!(y.to_vec()?, [7, 71, 31]);

        slow_fill(side.launch(1, 3), &mut y, 0, delay(&device))?;
        mix(side.threads(3), &mut y, &x, 3)?;
        drop(x);
        assert_eq!(y.to_vec()?, [5; 3]);
    }
    Ok(())
}

#[test]
fn a_launch_only_enqueues_also_with_bools_and_padding() -> Result<()> {
    let device = lazy_simulator();
    let (mut flags, mut gappy) = (pinned(&device, &[false; 4])?, dirty(&device)?);
    let (mut seen, before) = (device.zeros(4)?, device.record()?);
    write_bytes(device.launch(1, 4), &mut flags, 1)?;
    write_bytes(device.launch(1, 4), &mut gappy, 1)?;
    read_bytes(device.launch(1, 4), &mut seen, &gappy)?;
    read_bytes(device.launch(1, 4), &mut seen, flags.slice(..))?;
    assert!(!before.is_done()?);
    assert_eq!(seen.to_vec()?, [1; 4]);
    Ok(())
}

#[test]
fn operations_and_host_slices_go_with_it() -> Result<()> {
    let device = device();
    let (a, mut sums) = (pinned(&device, &[1, 2, 3])?, device.pinned(4)?);
    plus(&device, sums.slice_mut(1..), &a, In(&[10, 20, 30]))?;
    assert_eq!((total(&device, 0, &sums)?, &*sums), (66, &[0, 11, 22, 33][..]));
    let mut out = [9; 2];
    mix(device.threads(2), Out(&mut out), Some(a.slice(1..)), 2)?;
    assert_eq!(out, [2, 3]);
    for mut empty in [device.pinned(0)?.slice_mut(..), sums.slice_mut(2..2)] {
        assert_eq!(total(&device, 4, &mut empty)?, 4);
    }
    Ok(())
}

#[test]
fn parts_keep_their_distance_and_their_alignment() -> Result<()> {
    let device = device();
    let (x, mut found) = (device.pinned(1000)?, [0; 2]);
    // SAFETY: one thread writes two elements.
    unsafe { locate(device.launch(1, 1), Out(&mut found), x.slice(903..), x.slice(3..5)) }?;
    assert_eq!(found, [-900, 903 * 4 % 256]);
    Ok(())
}

#[test]
fn parts_are_copied_to_and_from_on_different_streams() -> Result<()> {
    for device in unordered_devices() {
        let (side, mut host) = (device.new_stream()?, pinned(&device, &[1, 2, 3, 4, 5])?);
        let (mut a, mut b) = (device.zeros(2)?, device.zeros(2)?);
        side.copy(host.slice(1..3), &mut a)?;
        slow_fill(device.launch(1, 2), &mut b, 9, delay(&device))?;
        let mut tail = host.slice_mut(1..);
        let (left, right) = tail.split_at_mut(2);
        device.copy(&b, left)?;
        side.copy(&a, right)?;
        assert_eq!(*host, [1, 9, 9, 2, 3]);

        let mut image = device.image(2)?;
        device.copy(host.slice(3..), &mut image)?;
        side.copy(&image, host.slice_mut(1..3))?;
        assert_eq!(*host, [1, 2, 3, 2, 3]);
        refusal(host.try_slice(3..6), &["3..6", "5 elements"]);
        refusal(host.try_slice_mut(6..), &["6..5"]);
    }
    Ok(())
}

#[test]
fn each_method_of_a_view_works_on_a_part_or_says_why_not() -> Result<()> {
    for device in unordered_devices() {
        let (side, mut x) = (device.new_stream()?, device.pinned::<u32>(6)?);
        let mut part = x.slice_mut(1..);
        slow_fill(side.launch(1, 5), &mut part, 7, delay(&device))?;
        part.slice_mut(..1).copy_from_slice(&[8])?;
        side.fill(part.slice_mut(1..2), 0)?;
        side.fill(part.slice_mut(3..).cast_mut()?, [1u16, 0])?;
        let (clone, later) = (part.try_clone()?, part.to_vec_async());
        affine(side.threads(5), &mut part, 2, 0, 5)?;
        let mut last = [0];
        part.split_at(4).1.copy_to_slice(&mut last)?;
        assert_eq!(
            (part.to_vec()?, last, part.device()),
            (vec![16, 0, 14, 2, 2], [2], device.clone())
        );
        assert_eq!([clone.to_vec()?, block_on(later)?], [[8, 0, 7, 1, 1]; 2]);
        refusal(part.slice(..2).cast::<u64>(), &["the address is 4 past"]);
        refusal(x.slice(..).texture(), &["pinned host memory", "try_clone"]);
        assert_eq!(x.slice(..).as_ptr().is_null(), device.is_simulator());
        // These are the slice's own methods.
        let (_, _): ((&[u32], &[u32]), *const u32) = (x.split_at(1), x.as_ptr());
        assert_eq!(x.to_vec(), [0, 16, 0, 14, 2, 2]);
    }
    Ok(())
}

fn bytes_of(flags: &[bool]) -> Vec<u8> {
    // SAFETY: a `bool` is a byte.
    unsafe { flags.align_to().1.to_vec() }
}

#[test]
fn bools_that_a_kernel_wrote_are_0_or_1_for_every_thread() -> Result<()> {
    for device in unordered_devices() {
        let mut flags = device.pinned::<bool>(64)?;
        for _ in 0..20 {
            write_bytes(device.launch(1, 64), &mut flags, 2)?;
            let reader = |index| match index {
                0 | 1 => Ok(bytes_of(&flags)),
                2 => Ok(bytes_of(&flags.slice(..).to_vec()?)),
                _ => {
                    let mut seen = vec![0; 64];
                    read_bytes(device.new_stream()?.launch(1, 64), Out(&mut seen), &flags)?;
                    // It comes before the deref's change or after it, and never during it.
                    Ok::<_, Error>(if seen == [2; 64] { vec![1; 64] } else { seen })
                }
            };
            std::thread::scope(|scope| {
                for thread in [0, 1, 2, 3, 4].map(|index| scope.spawn(move || reader(index))) {
                    assert_eq!(thread.join().unwrap(), Ok(vec![1; 64]));
                }
            });
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Gappy(u8, u16);

const DIRT: u8 = 0x55;
const CLEAN: [u8; 4] = [DIRT, 0, DIRT, DIRT];

fn smudge(values: &mut [Gappy]) {
    // SAFETY: every bit pattern is a `Gappy`.
    unsafe { values.as_mut_ptr().write_bytes(DIRT, values.len()) }
}

fn dirty(device: &Device) -> Result<Pinned<Gappy>> {
    device.pinned(3).map(|mut values| (smudge(&mut values), values).1)
}

fn seen_by_a_kernel(device: &Device, values: View<'_, Gappy>) -> Result<Vec<u8>> {
    let mut seen = vec![1; 4 * values.len()];
    read_bytes(device.launch(1, seen.len()), Out(&mut seen), values).map(|()| seen)
}

#[test]
fn a_kernel_sees_zeros_in_the_padding_and_no_borrowed_byte_changes() -> Result<()> {
    for device in unordered_devices() {
        let mut x = dirty(&device)?;
        assert_eq!(seen_by_a_kernel(&device, x.slice(1..))?, CLEAN.repeat(2));

        smudge(&mut x);
        let borrowed: &[Gappy] = &x;
        assert_eq!(seen_by_a_kernel(&device, x.slice(..))?, CLEAN.repeat(3));
        // SAFETY: `smudge` has initialised every byte.
        assert_eq!(unsafe { borrowed.align_to::<u8>().1 }, [DIRT; 12]);
        assert_eq!(x.slice(1..).try_clone()?.cast::<u8>()?.to_vec()?, CLEAN.repeat(2));
        refusal(x.slice(..).cast::<u8>(), &["padding", "try_clone"]);

        bump_bytes(device.launch(1, 4), x.slice_mut(2..))?;
        assert_eq!(seen_by_a_kernel(&device, x.slice(..2))?, CLEAN.repeat(2));
        assert_eq!((x[1].0, x[2].0, x[2].1), (DIRT, DIRT + 1, 0x5656));

        let mut seen = device.zeros(12)?;
        let graph = device.capture(|stream| read_bytes(stream.launch(1, 12), &mut seen, &x))?;
        smudge(&mut x);
        // SAFETY: no reference into `x` is live.
        unsafe { device.replay(&graph) }?;
        assert_eq!(seen.to_vec()?, CLEAN.repeat(3));
    }
    Ok(())
}

#[test]
fn only_replay_takes_a_graph_with_it() -> Result<()> {
    for device in unordered_devices() {
        let (mut from, mut to) = (device.pinned(2)?, device.pinned(3)?);
        let graph = device.capture(|stream| mix(stream.threads(2), to.slice_mut(1..), &from, 2))?;
        refusal(device.run(&graph), &["uses a `Pinned`", "replay"]);
        for (value, expected) in [(1, 1), (2, 33)] {
            from.fill(value);
            // SAFETY: no reference into either is live.
            unsafe { device.new_stream()?.replay(&graph) }?;
            assert_eq!(*to, [0, expected, expected]);
        }
        let early = device.capture(|stream| {
            affine(stream.threads(3), &mut to, 1, 1, 3).map(|()| assert_eq!(to[0], 0))
        });
        refusal(early, &["a read of a `Pinned` is not captured"]);
    }
    Ok(())
}

#[test]
fn a_failed_check_comes_from_a_wait_or_a_views_download() -> Result<()> {
    for device in unordered_devices() {
        let (stream, mut x) = (device.new_stream()?, pinned(&device, &[1, 2, 3])?);
        put(stream.launch(1, 1), x.slice_mut(..2), 2, 9)?;
        assert_eq!(*x, [1, 2, 3]);
        assert_eq!(failure(stream.synchronize()), (2, 0));
        put(stream.launch(1, 1), x.slice_mut(1..), -1, 9)?;
        assert_eq!(x.slice(..1).to_vec()?, [1]);
        assert_eq!(failure(x.slice(..).to_vec()), (-1, 0));
    }
    Ok(())
}

#[test]
fn a_views_future_returns_only_the_failed_checks_of_its_writers() -> Result<()> {
    for device in unordered_devices() {
        let stream = device.new_stream()?;
        let (mut x, mut other) = (pinned(&stream, &[1, 2])?, stream.zeros(1)?);
        put(stream.launch(1, 1), &mut other, 1, 9)?;
        assert_eq!(block_on(x.slice(..).to_vec_async())?, [1, 2]);
        assert_eq!(failure(other.to_vec()), (1, 0));
        put(device.new_stream()?.launch(1, 1), &mut x, 2, 9)?;
        assert_eq!(failure(block_on(x.slice(..).to_vec_async())), (2, 0));
    }
    Ok(())
}

#[test]
fn another_devices_memory_is_refused() -> Result<()> {
    let result = put(device().launch(1, 1), &mut Device::simulator().pinned(1)?, 0, 1);
    let error = refusal(result, &["the pinned memory for `x` of `put` belongs to"]);
    assert!(matches!(error, Error::WrongDevice { .. }));
    Ok(())
}

#[test]
fn the_simulator_checks_it_like_a_buffer() -> Result<()> {
    type Bug = fn(&Stream, &mut Pinned<u32>) -> Result<()>;
    // SAFETY: the simulator stops each of these.
    let bugs: [(Bug, _, _); 3] = unsafe {
        [
            (
                |on, x| store(on.launch(1, 1), x.slice_mut(1..3), 2),
                FaultKind::IllegalAddress,
                "`x[2]`, of 2 elements",
            ),
            (|on, x| store(on.launch(2, 1), x, 1), FaultKind::DataRace, "`x[1]`"),
            (|on, x| store_anyway(on.launch(1, 1), &*x), FaultKind::IllegalAddress, "`x[0]`"),
        ]
    };
    for (bug, expected, text) in bugs {
        for (device, is_graph) in [(Device::simulator(), false), (lazy_simulator(), true)] {
            let mut x = device.pinned(4)?;
            let result = match is_graph {
                // SAFETY: no reference into `x` is live.
                true => unsafe { device.replay(&device.capture(|on| bug(on, &mut x))?) },
                false => bug(&device, &mut x),
            };
            let error = refusal(result.and_then(|()| device.synchronize()), &[text]);
            assert!(matches!(error, Error::Fault { kind, .. } if kind == expected), "{error}");
            assert_eq!(*x, [0; 4]);
        }
    }
    Ok(())
}
