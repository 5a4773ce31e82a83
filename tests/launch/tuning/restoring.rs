//! What a timed closure writes is put back after each run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cuda_algorithms::Algorithms;
use cuda_runtime::{Error, In, InOut, Out, Result, Stream, cuda_kernel};

use super::{add, new_key};
use crate::{child, device, refusal, unordered_devices};

cuda_kernel! {
    #![checked]
    #![reduce(total = plus)]
    #![scan(running = plus)]
    #![filter(odd = is_odd)]

    __constant__ unsigned step = 1;
    __device__ unsigned sum = 100, unrelated = 5;

    __device__ unsigned plus(unsigned a, unsigned b) { return a + b; }
    __device__ bool is_odd(unsigned a) { return a % 2; }

    __global__ void count(unsigned *seen) {
        static unsigned calls = 10;
        seen[0] = calls += step;
        seen[1] = sum += step;
    }

    __global__ void brighten(cudaSurfaceObject_t image) {
        int x = 4 * threadIdx.x, y = threadIdx.y;
        surf2Dwrite(surf2Dread<unsigned>(image, x, y) + 1, image, x, y);
    }

    __global__ void twice(unsigned *to, const unsigned *from) { to[threadIdx.x] = 2 * from[threadIdx.x]; }
}

#[test]
fn each_run_starts_from_the_same_buffers_whatever_wrote_them_on_whichever_stream() -> Result<()> {
    for (device, seed) in
        unordered_devices().iter().flat_map(|it| (0..12).map(move |seed| (it, seed)))
    {
        let before = Vec::from_iter(0..64u32);
        let (side, source, mut x) =
            (device.new_stream()?, device.upload(&before)?, device.upload(&before)?);
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut work = |private: &Stream| {
            assert_eq!(x.to_vec()?, before, "seed {seed}");
            for _ in 0..4 {
                let (start, len) = (rng.usize(..40), rng.usize(..24));
                let (stream, mut part) =
                    ([private, device, &side][rng.usize(..3)], x.slice_mut(start..start + len));
                match rng.usize(..6) {
                    0 => add(stream.launch(1, 32), part, 1, len),
                    1 => stream.zero(part),
                    2 => stream.fill(part, 77),
                    3 => stream.copy(source.slice(..len), part),
                    4 => part.copy_from_slice(&before[..len]),
                    _ if len == 0 => Ok(()),
                    _ => stream.run(&stream.capture(|it| add(it.launch(1, 32), part, 1, len))?),
                }?;
            }
            Ok(())
        };
        // On the simulator each candidate runs once, up to the first that is not refused.
        device.tune(&new_key(), &[13, 13, 13, 1], |stream, &block| {
            work(stream)?;
            add(stream.launch(1, block), &mut stream.zeros(1)?, 0, 1)
        })?;
        assert_eq!(x.to_vec()?, before, "seed {seed}");
    }
    Ok(())
}

#[test]
fn variables_are_put_back_also_those_that_rust_cannot_reach() -> Result<()> {
    for device in unordered_devices() {
        let mut seen = device.zeros(2)?;
        let graph = device.capture(|stream| stream.write(&unrelated::GLOBAL, &6))?;
        device.time(|stream| {
            assert_eq!(
                [&step::GLOBAL, &unrelated::GLOBAL].map(|it| it.read(&device)),
                [Ok(1), Ok(5)]
            );
            stream.write(&step::GLOBAL, &2)?;
            count(stream.launch(1, 1), &mut seen)?;
            assert_eq!(seen.to_vec()?, [12, 102]);
            sum::GLOBAL.write(&device, &0)
        })?;
        device.time(|stream| stream.run(&graph))?;
        count(device.launch(1, 1), &mut seen)?;
        assert_eq!((seen.to_vec()?, unrelated::GLOBAL.read(&device)?), (vec![11, 101], 5));
    }
    Ok(())
}

#[test]
fn a_variable_that_the_closure_only_reads_keeps_another_threads_write() -> Result<()> {
    let device = cuda_runtime::Device::simulator();
    device.time(|_| {
        unrelated::GLOBAL.read(&device)?;
        std::thread::scope(|it| it.spawn(|| unrelated::GLOBAL.write(&device, &6)).join().unwrap())
    })?;
    assert_eq!(unrelated::GLOBAL.read(&device)?, 6);
    Ok(())
}

#[test]
fn operations_and_copies_in_pieces_or_between_devices_are_put_back() -> Result<()> {
    for device in unordered_devices() {
        let (other, long) = (cuda_runtime::Device::simulator(), vec![1u32; 1 << 19]);
        let (input, mut abroad) = (device.upload(&[1, 2, 3])?, other.upload(&[7; 3])?);
        let (mut x, mut large) = (device.upload(&[7; 9])?, device.zeros(long.len())?);
        let mut pending = None;
        device.time(|stream| {
            running(stream, x.slice_mut(..3), &input)?;
            odd(stream, x.slice_mut(3..6), &input)?;
            stream.copy(&input, &mut abroad)?;
            stream.copy(&abroad, x.slice_mut(6..))?;
            pending = Some(x.to_vec_async());
            large.copy_from_slice(&long)
        })?;
        assert_eq!(crate::executor::block_on(pending.unwrap())?, [1, 3, 6, 1, 3, 7, 1, 2, 3]);
        assert_eq!((x.to_vec()?, abroad.to_vec()?), (vec![7; 9], vec![7; 3]));
        assert!(large.to_vec()? == vec![0; long.len()]);
    }
    Ok(())
}

#[test]
fn a_sort_is_put_back() -> Result<()> {
    let device = crate::late_device();
    // The longer one takes the radix sort, with its scratch memory.
    for len in [5, 4097u32] {
        let before = Vec::from_iter((0..len).rev().map(|it| it as u8));
        let (mut keys, mut values) = (device.upload(&before)?, device.upload(&before)?);
        device.time(|stream| {
            stream.sort_pairs(&mut keys, &mut values)?;
            assert!(values.to_vec()?.is_sorted());
            Ok(())
        })?;
        assert!(keys.to_vec()? == before && values.to_vec()? == before, "{len} keys");
    }
    Ok(())
}

#[test]
fn images_are_put_back() -> Result<()> {
    for device in unordered_devices() {
        let texels = Vec::from_iter(0..15u32);
        let [mut written, mut filled] = [device.image((5, 3))?, device.image((5, 3))?];
        written.copy_from_slice(&texels)?;
        let surface = written.surface()?;
        device.time(|stream| {
            brighten(stream.launch(1, (5, 3)), surface)?;
            stream.fill(&mut filled, 9)
        })?;
        assert_eq!((written.to_vec()?, filled.to_vec()?), (texels, vec![0; 15]));
    }
    Ok(())
}

#[test]
fn calls_that_block_work_and_leave_their_results_on_the_host() -> Result<()> {
    for device in unordered_devices() {
        let (mut x, mut out, mut pinned) = (device.upload(&[1, 2, 3])?, [0; 3], device.pinned(3)?);
        device.time(|stream| {
            twice(stream.launch(1, 3), &mut x, In(&[4, 5, 6]))?;
            assert_eq!(total(stream, 0, &x)?, 30);
            twice(stream.launch(1, 3), Out(&mut out), &x)?;
            stream.copy(&x, &mut pinned)
        })?;
        assert_eq!((x.to_vec()?, out, &*pinned), (vec![1, 2, 3], [16, 20, 24], &[8, 10, 12][..]));
    }
    Ok(())
}

#[test]
fn an_update_of_host_memory_is_refused_before_it_runs() -> Result<()> {
    let device = device();
    let (mut host, mut pinned) = ([1], device.pinned::<u32>(1)?);
    let in_out = device.time(|stream| add(stream.threads(1), InOut(&mut host), 1, 1));
    refusal(
        in_out,
        &["`time` cannot repeat the launch of `add` at tests", "`InOut`", "help: pass a `Buffer`"],
    );
    let in_pinned =
        device.tune(&new_key(), &[1], |stream, &term| add(stream.threads(1), &mut pinned, term, 1));
    refusal(in_pinned, &["`tune` cannot repeat", "a `Pinned`"]);
    assert_eq!((host, pinned[0]), ([1], 0));
    Ok(())
}

#[test]
fn a_failed_check_an_error_and_a_panic_leave_memory_as_it_was() -> Result<()> {
    for device in unordered_devices() {
        let mut x = device.upload(&[1, 2])?;
        let failed = device.time(|stream| add(stream.launch(1, 3), &mut x, 1, 3));
        assert!(matches!(failed, Err(Error::CheckFailed { index: 2, .. })), "{failed:?}");
        assert_eq!(x.to_vec()?, [1, 2]);

        let mut work = |stream: &Stream| {
            add(stream.launch(1, 2), &mut x, 1, 2)?;
            x.copy_from_slice(&[])
        };
        assert!(matches!(device.time(&mut work), Err(Error::LengthMismatch { .. })));
        let panics = || device.time(|stream| work(stream).map_err(|error| panic!("{error}")));
        assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
        assert_eq!(x.to_vec()?, [1, 2]);

        // The thread's later work is its own again.
        add(device.launch(1, 2), InOut(&mut [0; 2]), 1, 2)?;
    }
    Ok(())
}

#[test]
fn nested_calls_and_other_threads_on_the_private_stream_are_undone() -> Result<()> {
    for device in unordered_devices() {
        let (mut x, mut y) = (device.upload(&[1])?, device.upload(&[1])?);
        let key = new_key();
        device.time(|outer| {
            std::thread::scope(|it| {
                it.spawn(|| add(outer.threads(1), &mut x, 1, 1)).join().unwrap()
            })?;
            outer.tune(&key, &[1, 2], |inner, &term| {
                add(inner.threads(1), &mut x, term, 1)?;
                add(outer.threads(1), &mut y, term, 1)
            })?;
            assert_eq!([x.to_vec()?, y.to_vec()?], [[2], [1]]);
            Ok(())
        })?;
        assert_eq!([x.to_vec()?, y.to_vec()?], [[1], [1]]);
    }
    Ok(())
}

#[test]
fn other_threads_and_the_closures_own_buffers_keep_their_writes() -> Result<()> {
    let device = device();
    let (mut theirs, mut kept, mut runs) = (device.zeros(1)?, None, 0);
    let mut dropped = Some(device.zeros::<u32>(1)?);
    device.time(|stream| {
        runs += 1;
        std::thread::scope(|it| {
            it.spawn(|| add(device.threads(1), &mut theirs, 1, 1)).join().unwrap()
        })?;
        dropped.take().map_or(Ok(()), |mut it| stream.fill(&mut it, 1))?;
        kept = Some((stream.upload(&[8u32])?, stream.clone()));
        Ok(())
    })?;
    let (mut buffer, stream) = kept.unwrap();
    add(stream.threads(1), &mut buffer, 1, 1)?;
    assert_eq!([theirs.to_vec()?, buffer.to_vec()?], [[runs], [9]]);
    Ok(())
}

#[test]
fn the_copies_are_freed() -> Result<()> {
    let device = cuda_runtime::Device::simulator();
    let mut x = device.zeros::<u32>(1 << 16)?;
    let free = device.memory()?.free;
    device.time(|stream| stream.zero(&mut x))?;
    assert_eq!(device.memory()?.free, free);
    Ok(())
}

#[test]
fn on_the_simulator_time_runs_once_and_says_once_that_it_means_nothing() {
    let name =
        "tuning::restoring::on_the_simulator_time_runs_once_and_says_once_that_it_means_nothing";
    let ended = child::run(name, &[], || {
        let (device, mut runs) = (cuda_runtime::Device::simulator(), 0);
        for _ in 0..2 {
            let work = |stream: &Stream| {
                runs += 1;
                stream.zeros::<u8>(100).map(drop)
            };
            assert!(device.time(work)?.is_zero());
        }
        assert_eq!(runs, 2);
        Ok(())
    });
    assert_eq!((ended.code, ended.stderr.matches("nothing").count()), (Some(0), 1), "{ended:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn loans_to_cudarc_are_put_back_and_its_slices_are_refused() -> Result<()> {
    let device = cuda_runtime::Device::gpu(0)?;
    let mut x = device.upload(&[1u32, 2])?;
    device.time(|stream| {
        stream.to_cudarc()?.memset_zeros(&mut stream.lend_mut(&mut x)?).unwrap();
        Ok(())
    })?;
    assert_eq!(x.to_vec()?, [1, 2]);

    let mut slice = device.to_cudarc()?.alloc_zeros::<u32>(1).unwrap();
    refusal(device.time(|stream| add(stream.threads(1), &mut slice, 1, 1)), &["a cudarc slice"]);
    // Borrowed memory, so that forgetting the loan leaks none.
    // SAFETY: `x` is not used again, and outlives every use of the alias.
    let mut alias = unsafe { device.buffer_from_raw(x.as_ptr(), 2) }?;
    let forgotten = device.time(|stream| stream.lend_mut(&mut alias).map(std::mem::forget));
    refusal(forgotten, &["still lent to cudarc"]);
    Ok(())
}
