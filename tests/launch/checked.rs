//! Which call returns a failed check, and what it leaves behind.
//!
//! Tests share `Device::auto()`, so each makes its launches on streams of its own.

use std::sync::Barrier;

use cuda_runtime::__private::lazy_simulator;
use cuda_runtime::{CheckKind, Device, Error, In, InOut, Null, Out, Result, Stream, cuda_kernel};

use crate::{affine, child, delay, device, mix, refusal, slow_fill, unordered_devices};

const FIRST_LINE: u32 = line!();
cuda_kernel! {
    #![checked]
    __global__ void multiply_them(float *dest, float *a, float *b) {
        const int i = threadIdx.x;
        dest[i] = a[i] * b[i];
    }

    __global__ void put(unsigned *x, int index, unsigned value) { x[index] = value; }

    __global__ void get(unsigned *to, const unsigned *from, const int *index) { *to = from[*index]; }

    __global__ void mark_last(unsigned *x) {
        if (blockIdx.y == 2 && blockIdx.z == 1 && threadIdx.y == 3 && threadIdx.z == 4) x[1] = 1;
    }
}

cuda_kernel! {
    #![checked]
    __device__ unsigned counts[4];
    __global__ void count(int index) { counts[index] += 1; }
}

cuda_kernel! {
    #![checked]
    __device__ unsigned stored[1], untouched;
    __global__ void store_at(int index) { stored[index] = 1; }
    __global__ void load_stored(unsigned *to) { *to = stored[0]; }
    __global__ void load_untouched(unsigned *to, int index) { to[index] = untouched; }
}

/// The index of a failed check, and how many further launches failed.
#[track_caller]
pub fn failure<T>(result: Result<T>) -> (i64, u32) {
    match result.err() {
        Some(Error::CheckFailed { index, further_failures, .. }) => (index, further_failures),
        other => panic!("no check failed: {other:?}"),
    }
}

/// Runs a test with a new stream of each of the `unordered_devices`.
pub fn on_each_device(test: impl Fn(&Device, &Stream) -> Result<()>) -> Result<()> {
    unordered_devices().iter().try_for_each(|device| test(device, &device.new_stream()?))
}

#[test]
fn the_error_names_the_element_the_line_and_the_launch() -> Result<()> {
    on_each_device(|_, stream| {
        let (a, b, mut dest) = (vec![2.0; 400], vec![3.0; 400], vec![0.0; 400]);
        let launched_at = line!() + 1;
        let result = multiply_them(stream.launch(1, 401), Out(&mut dest), In(&a), In(&b));
        let error = result.unwrap_err();
        let (file, line) = (file!(), FIRST_LINE + 5);
        let expected = format!(
            "out-of-bounds read of `a[400]`, of 400 elements\n  \
             in kernel `multiply_them` at {file}:{line}, block (0, 0, 0), thread (400, 0, 0)\n\
             note: `multiply_them` was launched at {file}:{launched_at}:22"
        );
        assert_eq!(error.to_string(), expected);
        assert!(matches!(
            error,
            Error::CheckFailed {
                kernel: "multiply_them",
                kind: CheckKind::OutOfBoundsRead,
                name: Some("a"),
                index: 400,
                len: 400,
                ..
            }
        ));
        multiply_them(stream.launch(1, 400), Out(&mut dest), In(&a), In(&b))?;
        assert_eq!(dest, [6.0; 400]);
        stream.synchronize()
    })
}

#[test]
fn any_shape_is_taken_and_the_thread_is_named_on_each_axis() -> Result<()> {
    on_each_device(|_, stream| {
        let result = mark_last(stream.launch((1, 3, 2), (1, 4, 5)), Out(&mut [0]));
        refusal(result, &["block (0, 2, 1), thread (0, 3, 4)"]);
        Ok(())
    })
}

#[test]
fn host_slices_of_any_size_stay_unchanged() -> Result<()> {
    on_each_device(|_, stream| {
        let mut pinned = stream.pinned::<u32>(1 << 19)?;
        pinned.fill(7);
        for x in [&mut [7; 4][..], &mut vec![7; 1 << 19], &mut pinned] {
            // A small slice is tried on mapped memory after a few calls.
            for _ in 0..if x.len() == 4 { 12 } else { 1 } {
                assert_eq!(failure(put(stream.launch(1, 1), Out(x), -1, 0)), (-1, 0));
                assert!(x.iter().all(|&value| value == 7));
                put(stream.launch(1, 1), InOut(x), 1, 7)?;
            }
        }
        refusal(put(stream.launch(1, 1), Null, 0, 0).and(stream.synchronize()), &["of 0 elements"]);
        refusal(put(stream.launch(1, 1), Out(&mut []), 0, 0), &["of 0 elements"]);
        stream.synchronize()
    })
}

#[test]
fn each_kind_of_wait_returns_the_error_once() -> Result<()> {
    on_each_device(|device, stream| {
        let (mut x, start) = (device.zeros(2)?, stream.record()?);
        for way in 0..7 {
            put(stream.launch(1, 1), &mut x, 2 + way, 1)?;
            let mut host = [5];
            let result = match way {
                0 => stream.synchronize(),
                1 => stream.record()?.synchronize(),
                2 => stream.record()?.elapsed_since(&start).map(drop),
                3 => x.to_vec().map(drop),
                4 => x.slice(1..).copy_to_slice(&mut [0]),
                5 => put(stream.launch(1, 1), Out(&mut host), 0, 1),
                _ => affine(stream.threads(1), InOut(&mut host), 2, 1, 1),
            };
            assert_eq!((failure(result), host), ((2 + i64::from(way), 0), [5]));
            stream.synchronize()?;
            put(stream.launch(1, 1), &mut x, 1, way as u32)?;
            assert_eq!(x.to_vec()?, [0, way as u32]);
        }
        Ok(())
    })
}

#[test]
fn other_calls_leave_the_error_alone() -> Result<()> {
    on_each_device(|device, stream| {
        let (other, mut x, earlier) =
            (device.new_stream()?, stream.zeros(2)?, stream.zeros::<u32>(2)?);
        let before = stream.record()?;
        put(stream.launch(1, 1), x.slice_mut(..1), 1, 1)?;
        before.synchronize()?;
        x.slice_mut(..1).copy_from_slice(&[3])?;
        other.wait(&before)?;
        other.zero(x.slice_mut(..1))?;
        other.synchronize()?;
        Device::simulator().wait(&stream.record()?)?;
        Device::simulator().zeros(2).and_then(|mut far| stream.copy(&x, &mut far))?;
        put(other.launch(1, 1), Out(&mut [0]), 0, 1)?;
        assert_eq!((earlier.to_vec()?, x.slice(1..).to_vec()?), (vec![0, 0], vec![0]));
        assert_eq!(failure(stream.synchronize()), (1, 0));
        Ok(())
    })
}

#[test]
fn an_event_returns_only_the_failures_before_it() -> Result<()> {
    on_each_device(|_, stream| {
        let mut x = stream.zeros(1)?;
        let mut fail =
            |index| put(stream.launch(1, 1), &mut x, index, 1).and_then(|()| stream.record());
        let [first, second, third, _] = [fail(1)?, fail(2)?, fail(3)?, fail(4)?];
        assert_eq!(failure(first.synchronize()), (1, 0));
        assert_eq!(failure(third.elapsed_since(&second)), (2, 1));
        third.elapsed_since(&first)?;
        assert_eq!(failure(stream.synchronize()), (4, 0));
        Ok(())
    })
}

#[test]
fn a_download_finds_the_failure_behind_later_work() -> Result<()> {
    on_each_device(|device, stream| {
        let other = device.new_stream()?;
        let (mut x, mut copied, mut mixed) = (device.zeros(1)?, device.zeros(1)?, device.zeros(1)?);
        put(stream.launch(1, 1), &mut x, 1, 1)?;
        other.zero(&mut x)?;
        other.synchronize()?;
        assert_eq!(failure(x.to_vec()), (1, 0));

        put(stream.launch(1, 1), &mut x, 2, 1)?;
        stream.copy(&x, &mut copied)?;
        mix(stream.threads(1), &mut mixed, &copied, 1)?;
        assert_eq!(
            failure(std::thread::scope(|it| it.spawn(|| mixed.to_vec()).join().unwrap())),
            (2, 0)
        );
        copied.to_vec()?;
        stream.synchronize()
    })
}

#[test]
fn a_failure_follows_its_results_to_other_streams() -> Result<()> {
    on_each_device(|device, stream| {
        let (second, third) = (device.new_stream()?, device.new_stream()?);
        let (mut x, mut y, mut z) = (device.zeros(1)?, device.zeros(1)?, device.zeros(1)?);
        let (mut pinned, index) = (device.pinned(1)?, device.zeros(1)?);
        let graph = second.capture(|stream| stream.copy(&x, &mut y))?;
        for way in 1..=10 {
            put(stream.launch(1, 1), &mut x, way, 1)?;
            let mut host = [5];
            match way {
                1 | 2 => second.copy(&x, &mut pinned),
                3 | 4 => second.copy(&x, &mut y),
                5 => mix(second.threads(1), &mut y, &x, 1),
                6 => affine(second.threads(1), &mut x, 2, 1, 1),
                7 => second.run(&graph),
                8 | 9 => second.wait(&stream.record()?),
                _ => Ok(()),
            }?;
            let result = match way {
                1 | 6 | 8 => second.synchronize(),
                2 => second.record()?.synchronize(),
                3 | 5 | 7 => y.to_vec().map(drop),
                4 => third.copy(&y, &mut z).and_then(|()| z.to_vec().map(drop)),
                9 => third.wait(&second.record()?).and_then(|()| third.synchronize()),
                _ => get(second.launch(1, 1), Out(&mut host), &x, &index),
            };
            assert_eq!((failure(result), host), ((way.into(), 0), [5]));
            [stream, &second, &third].into_iter().try_for_each(Stream::synchronize)?;
        }
        Ok(())
    })
}

#[test]
fn each_event_of_a_pipeline_returns_the_failure_of_its_own_step() -> Result<()> {
    on_each_device(|device, stream| {
        let (copies, mut steps) = (device.new_stream()?, Vec::new());
        for index in [0, 1, 0, 3] {
            let (mut x, mut pinned) = (device.zeros(1)?, device.pinned(1)?);
            put(stream.launch(1, 1), &mut x, index, 1)?;
            copies.copy(&x, &mut pinned)?;
            steps.push((copies.record()?, pinned));
        }
        let results =
            steps.iter().map(|it| it.0.synchronize().map_err(|it| failure::<()>(Err(it))));
        assert_eq!(Vec::from_iter(results), [Ok(()), Err((1, 0)), Ok(()), Err((3, 0))]);
        Ok(())
    })
}

#[test]
fn a_buffers_stream_inherits_nothing_from_its_transfers_and_its_free() -> Result<()> {
    on_each_device(|device, stream| {
        let home = device.new_stream()?;
        let mut x = home.zeros(1)?;
        put(stream.launch(1, 1), &mut x, 1, 1)?;
        Device::simulator().zeros(1).and_then(|mut far| home.copy(&x, &mut far))?;
        x.copy_from_slice(&[2])?;
        drop(x);
        home.synchronize()?;
        assert_eq!(failure(stream.synchronize()), (1, 0));
        Ok(())
    })
}

#[test]
fn a_failure_passes_only_through_the_variables_that_its_kernel_writes() -> Result<()> {
    on_each_device(|device, stream| {
        let (other, mut x, mut y) = (device.new_stream()?, device.zeros(1)?, device.zeros(1)?);
        load_untouched(stream.launch(1, 1), &mut x, 1)?;
        assert_eq!((stored::GLOBAL.read(device)?, untouched::GLOBAL.read(device)?), ([0], 0));
        assert_eq!(failure(stream.synchronize()), (1, 0));

        let graph = stream.capture(|stream| store_at(stream.launch(1, 1), 3))?;
        store_at(stream.launch(1, 1), 2)?;
        untouched::GLOBAL.read(device)?;
        load_untouched(other.launch(1, 1), &mut y, 0)?;
        y.to_vec()?;
        load_stored(other.launch(1, 1), &mut y)?;
        assert_eq!(failure(y.to_vec()), (2, 0));

        stream.run(&graph)?;
        untouched::GLOBAL.read(device)?;
        assert_eq!(failure(stored::GLOBAL.read(device)), (3, 0));
        Ok(())
    })
}

#[test]
fn reading_a_variable_does_not_make_it_depend_on_earlier_launches() -> Result<()> {
    let device = lazy_simulator();
    put(device.launch(1, 1), &mut device.zeros(1)?, 1, 1)?;
    assert_eq!([untouched::GLOBAL.read(&device)?, untouched::GLOBAL.read(&device)?], [0, 0]);
    assert_eq!(failure(device.synchronize()), (1, 0));
    Ok(())
}

#[test]
fn reading_a_variable_returns_the_failure_of_a_launch_that_wrote_it() -> Result<()> {
    on_each_device(|device, stream| {
        count(stream.launch(1, 1), 3)?;
        count(stream.launch(1, 1), 4)?;
        refusal(counts::GLOBAL.read(device), &["`counts[4]`, of 4 elements"]);
        assert_eq!(counts::GLOBAL.read(device)?, [0, 0, 0, 1]);
        stream.synchronize()
    })
}

#[test]
fn more_failures_than_a_log_holds_are_all_counted() -> Result<()> {
    on_each_device(|_, stream| {
        let mut x = stream.zeros(1)?;
        for launches in [150, 2, 64] {
            (1..=launches).try_for_each(|index| put(stream.launch(2, 64), &mut x, index, 1))?;
            // This one has a log of its own, however full the stream's is.
            let result = put(stream.launch(1, 1), Out(&mut [0]), -1, 1);
            let error = refusal(result, &[&format!("note: {launches} later launches failed")]);
            assert_eq!(failure::<()>(Err(error)), (1, launches as u32));
            stream.synchronize()?;
        }
        Ok(())
    })
}

#[test]
fn no_download_succeeds_whose_failure_found_the_log_full() -> Result<()> {
    on_each_device(|device, stream| {
        let (mut x, mut theirs, mut fine) = (device.zeros(1)?, device.zeros(1)?, device.zeros(1)?);
        let (mut early, mut late) = (device.zeros(1)?, device.zeros(1)?);
        (1..=64).try_for_each(|index| put(stream.launch(1, 1), &mut x, index, 1))?;
        put(stream.launch(1, 1), &mut early, 65, 1)?;
        std::thread::scope(|scope| {
            scope.spawn(|| put(stream.launch(1, 1), &mut theirs, 66, 1)).join().unwrap()
        })?;
        put(stream.launch(1, 1), &mut late, 67, 1)?;
        put(stream.launch(1, 1), &mut fine, 0, 1)?;
        // This waits for all the launches, and reads no log.
        fine.copy_from_slice(&[2])?;
        assert_eq!(failure(x.to_vec()), (1, 63));
        for buffer in [&early, &late, &theirs] {
            refusal(buffer.to_vec(), &["too many launches failed", "`x[64]`"]);
            buffer.to_vec()?;
        }
        assert_eq!(fine.to_vec()?, [2]);
        stream.synchronize()
    })
}

/// Gives 16 threads a part each of one buffer. In each round, every third thread fails.
fn each_gets_its_own_errors(device: &Device, shared: Option<&Stream>) -> Result<()> {
    let (mut all, barrier) = (device.zeros::<u32>(16)?, Barrier::new(16));
    let work = |number: i32, mut part: cuda_runtime::ViewMut<'_, u32>| -> Result<_> {
        let stream = shared.map_or_else(|| device.new_stream(), |it| Ok(it.clone()))?;
        let (mut seen, mut expected) = (Vec::new(), Vec::new());
        for round in 0..12 {
            let index = if (number + round) % 3 == 0 { 100 * round + number + 1 } else { 0 };
            let launched = put(stream.launch(1, 1), &mut part, index, 1);
            barrier.wait();
            let result = launched.and_then(|()| match round % 4 {
                0 if shared.is_none() => stream.synchronize(),
                1 => put(stream.launch(1, 1), Out(&mut [0]), 0, 1),
                _ => part.to_vec().map(drop),
            });
            seen.push(result.map_err(|error| failure::<()>(Err(error))));
            expected.push(if index == 0 { Ok(()) } else { Err((index.into(), 0)) });
        }
        assert_eq!(seen, expected);
        Ok(())
    };
    let mut parts = Vec::new();
    let (mut a, mut b) = all.split_at_mut(8);
    let mut quarters = [a.split_at_mut(4), b.split_at_mut(4)];
    let mut eighths = Vec::from_iter(
        quarters.iter_mut().flat_map(|(a, b)| [a.split_at_mut(2), b.split_at_mut(2)]),
    );
    for (a, b) in &mut eighths {
        let ((c, d), (e, f)) = (a.split_at_mut(1), b.split_at_mut(1));
        parts.extend([c, d, e, f]);
    }
    std::thread::scope(|scope| {
        let start = |(number, part)| scope.spawn(move || work(number, part));
        Vec::from_iter((0..).zip(parts).map(start))
            .into_iter()
            .try_for_each(|it| it.join().unwrap())
    })
}

#[test]
fn sixteen_threads_on_sixteen_streams_get_only_their_own_errors() -> Result<()> {
    on_each_device(|device, _| each_gets_its_own_errors(device, None))
}

#[test]
fn threads_that_share_a_stream_get_only_their_own_errors() -> Result<()> {
    on_each_device(|device, stream| {
        each_gets_its_own_errors(device, Some(stream))?;
        stream.synchronize()
    })
}

#[test]
fn a_failure_outlives_its_stream_and_the_reuse_of_its_log() -> Result<()> {
    on_each_device(|device, _| {
        let mut buffers = Vec::new();
        for index in 0..6 {
            let (stream, mut x) = (device.new_stream()?, device.zeros(1)?);
            put(stream.launch(1, 1), &mut x, index, 1)?;
            x.copy_from_slice(&[2])?;
            buffers.push(x);
        }
        assert_eq!(buffers[0].to_vec()?, [2]);
        (1..6)
            .rev()
            .for_each(|index| assert_eq!(failure(buffers[index].to_vec()), (index as i64, 0)));
        Ok(())
    })
}

#[test]
fn many_writes_to_one_buffer_hide_no_failure() -> Result<()> {
    on_each_device(|device, stream| {
        let mut x = device.zeros(600)?;
        for at in 0..600 {
            put(stream.launch(1, 1), x.slice_mut(at..=at), (at == 5).into(), 1)?;
        }
        assert_eq!(failure(x.slice(5..6).to_vec()), (1, 0));
        stream.synchronize()
    })
}

#[test]
fn an_error_that_nobody_collects_is_printed_at_exit() {
    let name = "checked::an_error_that_nobody_collects_is_printed_at_exit";
    let ended = child::run(name, &[], || {
        let dropped = lazy_simulator();
        put(dropped.launch(1, 1), &mut dropped.zeros(1)?, 11, 1)?;
        drop(dropped);
        eprintln!("dropped");
        for (device, index) in [(device(), 12), (lazy_simulator(), 13)] {
            let mut x = device.zeros(1)?;
            put(device.launch(1, 1), &mut x, 10, 1)?;
            failure(x.to_vec());
            // On a GPU, the launch that fails has not started when the process exits.
            slow_fill(device.launch(1, 1), &mut x, 1, delay(&device))?;
            put(device.launch(1, 1), &mut x, index, 1)?;
            std::mem::forget(device);
        }
        Ok(())
    });
    let printed =
        ["`x[10]`", "`x[11]`", "`x[12]`", "`x[13]`"].map(|it| ended.stderr.matches(it).count());
    assert_eq!((ended.code, printed), (Some(0), [0, 1, 1, 1]), "{ended:?}");
    assert!(ended.stderr.find("`x[11]`") < ended.stderr.find("dropped"), "{ended:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn a_cudarc_slice_is_checked_with_its_length() {
    let name = "checked::a_cudarc_slice_is_checked_with_its_length";
    let ended = child::run(name, &[], || {
        let theirs = cudarc::driver::CudaContext::new(0).unwrap().new_stream().unwrap();
        let stream = Stream::from_cudarc(&theirs)?;
        let mut slice = theirs.clone_htod(&[1u32, 2]).unwrap();
        put(stream.launch(1, 1), &mut slice, 1, 5)?;
        put(stream.launch(1, 1), &mut slice, 2, 5)?;
        assert_eq!(failure(stream.synchronize()), (2, 0));
        let (mut out, index) = (stream.zeros(1)?, stream.upload(&[1])?);
        get(stream.launch(1, 1), &mut out, &slice, &index)?;
        assert_eq!(out.to_vec()?, [5]);

        let graph = stream.capture(|stream| put(stream.launch(1, 1), &mut slice, 0, 1))?;
        refusal(stream.run(&graph), &["`put`", "a cudarc slice"]);
        Ok(())
    });
    assert_eq!(ended.code, Some(0), "{ended:?}");
}
