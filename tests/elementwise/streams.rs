//! Operations on several streams and threads, and in graphs.

use cuda_runtime::{Error, Result, cuda_kernel};

use crate::{device, refusal};

cuda_kernel! {
    #![map(increment)]
    #![reduce(total = add)]
    #![scan(running = add)]
    #![filter(is_even)]
    __device__ void increment(unsigned &x) { x++; }
    __device__ unsigned add(unsigned a, unsigned b) { return a + b; }
    __device__ bool is_even(unsigned x) { return x % 2 == 0; }
}

/// Several tiles.
const LENGTH: usize = 9001;

#[test]
fn a_graph_reads_its_buffers_anew_on_each_run() -> Result<()> {
    let device = device();
    let (mut x, mut sums, mut even) =
        (device.zeros(LENGTH)?, device.zeros(LENGTH)?, device.zeros(LENGTH)?);
    let (mut sum, mut kept) = (device.zeros(1)?, device.zeros(1)?);
    let graph = device.capture(|stream| {
        increment(stream, &mut x)?;
        total::to(stream, &mut sum, 5, &x)?;
        running(stream, &mut sums, &x)?;
        is_even::to(stream, &mut kept, &mut even, &sums)
    })?;
    for (value, stream) in (1..).zip([&*device, &device.new_stream()?, &*device]) {
        stream.run(&graph)?;
        let expected =
            Vec::from_iter((1..=LENGTH as u32).map(|it| it * value).filter(|it| it % 2 == 0));
        assert_eq!(
            (sum.to_vec()?, kept.to_vec()?),
            (vec![5 + value * LENGTH as u32], vec![expected.len()])
        );
        assert_eq!(even.slice(..expected.len()).to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn aligned_elements_move_as_vectors() {
    let kernels = increment::KERNEL.ptx().split(".entry").skip(1);
    let vectors =
        kernels.map(|code| (code.contains("ld.global.v4"), code.contains("st.global.v4")));
    // The reduction writes one value, and the filter's elements end up at any address.
    let mut vectors = Vec::from_iter(vectors);
    vectors.sort();
    assert_eq!(vectors, [(true, false), (true, false), (true, true), (true, true)]);
}

#[test]
fn a_call_that_waits_names_the_one_for_a_graph() -> Result<()> {
    let device = device();
    let (x, mut out) = (device.zeros(1)?, device.zeros(1)?);
    let error =
        refusal(device.capture(|stream| total(stream, 0, &x).map(drop)), &["use `total::to`"]);
    assert!(matches!(error, Error::Capture { .. }));
    refusal(
        device.capture(|stream| is_even(stream, &mut out, &x).map(drop)),
        &["use `is_even::to`"],
    );
    Ok(())
}

#[test]
fn work_passes_from_stream_to_stream_and_outlives_them() -> Result<()> {
    for device in [device(), cuda_runtime::__private::lazy_simulator()] {
        let (mut x, mut sums, mut sum) =
            (device.zeros(LENGTH)?, device.zeros(LENGTH)?, device.zeros(1)?);
        increment(&device.new_stream()?, &mut x)?;
        running(&device.new_stream()?, &mut sums, &x)?;
        total::to(&device.new_stream()?, &mut sum, 0, &sums)?;
        assert_eq!(sum.to_vec()?, [(1..=LENGTH as u32).sum()]);
    }
    Ok(())
}

#[test]
fn threads_share_a_stream() -> Result<()> {
    let device = device();
    let (stream, rounds) = (device.new_stream()?, if device.is_simulator() { 3 } else { 500 });
    let work = |value: u32| {
        let length = LENGTH * value as usize;
        let x = stream.upload(&vec![value; length]).unwrap();
        (0..rounds).for_each(|_| assert_eq!(total(&stream, 0, &x), Ok(value * length as u32)));
    };
    std::thread::scope(|scope| (1..4).for_each(|value| drop(scope.spawn(move || work(value)))));
    Ok(())
}

#[test]
fn a_dropped_stream_frees_its_scratch_memory() -> Result<()> {
    let device = cuda_runtime::Device::simulator();
    let (x, mut sum) = (device.zeros(LENGTH)?, device.zeros(1)?);
    let mut free_after_a_sum = || {
        total::to(&device.new_stream()?, &mut sum, 0, &x)?;
        sum.to_vec().and_then(|_| device.memory()).map(|it| it.free)
    };
    // The first may leave a log of failed checks in the device's pool.
    free_after_a_sum()?;
    assert_eq!(free_after_a_sum()?, free_after_a_sum()?);
    Ok(())
}
