//! `__constant__` and `__device__` variables.

use cuda_runtime::__private::lazy_simulator;
use cuda_runtime::{Device, Error, Result, cuda_kernel};

use crate::{delay, device, refusal, slow_fill, unordered_devices};

cuda_kernel! {
    __constant__ unsigned table[3] = {1, 2, 3};

    __global__ void look_up(unsigned *x) { x[0] += table[2]; }
}

cuda_kernel! {
    __device__ unsigned digits;

    __global__ void append(const unsigned *digit) { digits = digits * 10 + *digit; }
}

#[test]
fn a_constant_changes_between_launches_on_any_stream() -> Result<()> {
    for device in unordered_devices() {
        assert_eq!(table::GLOBAL.read(&device)?, [1, 2, 3]);
        let side = device.new_stream()?;
        let mut x = side.zeros(1)?;
        slow_fill(side.launch(1, 1), &mut x, 100, delay(&device))?;
        for last in [20, 4000] {
            // SAFETY: one thread uses one element.
            unsafe { look_up(side.launch(1, 1), &mut x) }?;
            table::GLOBAL.write(&device, &[0, 0, last])?;
        }
        assert_eq!(x.to_vec()?, [123]);
        assert_eq!(table::GLOBAL.read(&device)?, [0, 0, 4000]);
    }
    assert_eq!(table::GLOBAL.read(&Device::simulator())?, [1, 2, 3]);
    assert!(!table::GLOBAL.as_ptr(&device())?.is_null());
    Ok(())
}

#[test]
fn launches_that_share_a_device_variable_keep_their_order() -> Result<()> {
    for device in unordered_devices() {
        digits::GLOBAL.write(&device, &9)?;
        let mut keep = Vec::new();
        for (digit, steps) in [(1, delay(&device)), (2, 0), (3, 0)] {
            let stream = device.new_stream()?;
            let mut buffer = stream.zeros(1)?;
            slow_fill(stream.launch(1, 1), &mut buffer, digit, steps)?;
            // SAFETY: one thread reads one element.
            unsafe { append(stream.launch(1, 1), &buffer) }?;
            keep.push(buffer);
        }
        assert_eq!(digits::GLOBAL.read(&device)?, 9123);
    }
    Ok(())
}

cuda_kernel! {
    __device__ unsigned large[200000];

    __global__ void ends(unsigned *out) { out[0] = large[0]; out[1] = large[199999]; }
}

#[test]
fn a_launch_never_sees_half_a_write_of_a_large_variable() -> Result<()> {
    let device = device();
    let write = |value| large::GLOBAL.write(&device, vec![value; 200_000][..].try_into().unwrap());
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (1..200).try_for_each(write));
        let mut seen = device.zeros(2)?;
        while !writer.is_finished() {
            // SAFETY: one thread writes two elements.
            unsafe { ends(device.launch(1, 1), &mut seen) }?;
            let seen = seen.to_vec()?;
            assert_eq!(seen[0], seen[1]);
        }
        writer.join().unwrap()
    })
}

cuda_kernel! {
    #![checked]
    struct Cell { bool is_set; unsigned long long number; };
    __device__ Cell cells[2][1 << 17];
    __device__ unsigned char plane[64 << 20];

    __global__ void swap_bytes(unsigned char *seen, int index) {
        volatile unsigned char *cell = (unsigned char *)&cells[1][index];
        *seen = cell[1];
        cell[0] = 2;
        plane[sizeof plane - 1] += 1;
    }
}

#[test]
fn large_arrays_do_not_pass_through_the_stack() -> Result<()> {
    let work = || {
        let device = Device::for_test()?;
        let mut plane = vec![5; 64 << 20];
        plane::GLOBAL.copy_from_slice(&device, &plane)?;
        let mut cells = vec![[0x5500u64, 8]; 1 << 18];
        // SAFETY: each of these is a `Cell` that is not set, with a byte in its padding.
        let cells = unsafe { cells.align_to_mut::<Cell>().1 };
        let mut seen = device.upload(&[1])?;
        for is_enqueued in [false, true] {
            let rows = cells.as_chunks().0;
            match is_enqueued {
                false => cells::GLOBAL.copy_from_slice(&device, rows),
                true => device.write(&cells::GLOBAL, rows.try_into().unwrap()),
            }?;
            swap_bytes(device.launch(1, 1), &mut seen, 3)?;
            assert_eq!(seen.to_vec()?, [0]);
        }
        cells::GLOBAL.copy_to_slice(&device, cells.as_chunks_mut().0)?;
        let cell = cells[(1 << 17) + 3];
        assert_eq!((u8::from(cell.is_set), cell.number), (1, 8));
        assert_eq!(cells.iter().filter(|cell| cell.is_set).count(), 1);
        plane::GLOBAL.copy_to_slice(&device, &mut plane)?;
        assert_eq!((plane[0], plane[plane.len() - 1]), (5, 7));
        let (len, mut stream_copy) = (plane.len(), vec![9; plane.len()]);
        device.write(&plane::GLOBAL, stream_copy[..].try_into().unwrap())?;
        stream_copy.fill(0);
        plane::GLOBAL.copy_to_slice(&device, &mut plane)?;
        assert!(plane == vec![9; len]);

        let error =
            refusal(plane::GLOBAL.copy_to_slice(&device, &mut [0; 3]), &["`plane`", "has 3"]);
        assert!(matches!(error, Error::LengthMismatch { source, target: 3, .. } if source == len));
        let error = plane::GLOBAL.copy_from_slice(&device, &[]);
        assert!(matches!(error, Err(Error::LengthMismatch { source: 0, .. })));
        Ok(())
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap()
}

#[test]
fn writes_that_are_far_ahead_of_the_device_wait_for_room() -> Result<()> {
    let (lazy, mut values) = (lazy_simulator(), vec![0; 64 << 20]);
    let before = lazy.record()?;
    for count in 1..=5 {
        values[0] = count;
        lazy.write(&plane::GLOBAL, values[..].try_into().unwrap())?;
        assert_eq!(before.is_done()?, count == 5);
    }
    values[0] = 0;
    plane::GLOBAL.copy_to_slice(&lazy, &mut values)?;
    assert_eq!(values[0], 5);
    Ok(())
}

cuda_kernel! {
    #![checked]
    __constant__ unsigned term;
    __constant__ const unsigned fixed[2] = {1, 2};

    __global__ void add_term(unsigned *x) { *x = *x * 31 + term + fixed[threadIdx.x] - 1; }
}

#[test]
fn a_write_on_a_stream_is_ordered_with_the_launches_on_every_stream() -> Result<()> {
    for device in unordered_devices() {
        let streams = [device.new_stream()?, device.new_stream()?, device.new_stream()?];
        let (mut x, mut expected) = (device.zeros(1)?, 0u32);
        slow_fill(device.launch(1, 1), &mut x, 0, delay(&device))?;
        // More values than one block of the pool holds.
        for value in 0..2500 {
            streams[value as usize % 3].write(&term::GLOBAL, &value)?;
            add_term(streams[value as usize % 2].launch(1, 1), &mut x)?;
            expected = expected.wrapping_mul(31).wrapping_add(value);
        }
        assert_eq!((term::GLOBAL.read(&device)?, x.to_vec()?), (2499, vec![expected]));
    }
    let lazy = lazy_simulator();
    let before = lazy.record()?;
    (0..2500).try_for_each(|value| lazy.write(&term::GLOBAL, &value))?;
    assert!(!before.is_done()?);
    refusal(lazy.write(&fixed::GLOBAL, &[3, 4]), &["`fixed` is const"]);
    refusal(fixed::GLOBAL.copy_from_slice(&lazy, &[3, 4]), &["`fixed` is const"]);
    Ok(())
}

cuda_kernel! {
    #![checked]
    __constant__ unsigned digit, spare;

    __global__ void shift_in(unsigned *x) { *x = *x * 10 + digit; }
}

#[test]
fn a_graph_owns_the_values_that_it_writes() -> Result<()> {
    for device in unordered_devices() {
        let mut x = device.zeros(1)?;
        digit::GLOBAL.write(&device, &9)?;
        let graph = device.capture(|stream| {
            (1..3).try_for_each(|value| {
                stream.write(&digit::GLOBAL, &value)?;
                shift_in(stream.launch(1, 1), &mut x)
            })
        })?;
        assert_eq!(digit::GLOBAL.read(&device)?, 9);
        for _ in 0..2 {
            device.new_stream()?.run(&graph)?;
            device.write(&digit::GLOBAL, &7)?;
            shift_in(device.launch(1, 1), &mut x)?;
        }
        drop(graph);
        assert_eq!(x.to_vec()?, [127_127]);

        let mut beside = |work: &dyn Fn(&mut cuda_runtime::Buffer<u32>) -> Result<()>| {
            device.capture(|stream| stream.write(&digit::GLOBAL, &1).and_then(|()| work(&mut x)))
        };
        let ahead = ["ahead of the captured `write`"];
        refusal(beside(&|_| digit::GLOBAL.read(&device).map(drop)), &ahead);
        refusal(beside(&|_| device.write(&digit::GLOBAL, &2)), &ahead);
        refusal(beside(&|x| shift_in(device.launch(1, 1), x)), &["missing from the graph"]);
        beside(&|_| spare::GLOBAL.write(&device, &2))?;
        refusal(device.capture(|_| device.write(&digit::GLOBAL, &2)), &["the graph is empty"]);
    }
    Ok(())
}
