//! Checked launches in graphs, and the safe `run`.

use cuda_runtime::{Device, Error, Result, cuda_kernel};

use crate::checked::{failure, get, on_each_device, put};
use crate::{affine, device, refusal};

cuda_kernel! {
    __global__ void unvouched(unsigned *x) { *x += 1; }
}

#[test]
fn each_failing_run_gives_one_error() -> Result<()> {
    on_each_device(|device, stream| {
        let (from, mut index) = (device.upload(&[10, 20])?, device.zeros(1)?);
        let (mut to, mut twice) = (device.zeros(1)?, device.zeros(1)?);
        let graph = stream.capture(|stream| {
            get(stream.launch(1, 1), &mut to, &from, &index)?;
            stream.copy(&to, &mut twice)?;
            affine(stream.threads(1), &mut twice, 2, 0, 1)
        })?;
        stream.synchronize()?;
        for way in 0..5 {
            index.copy_from_slice(&[2 + way])?;
            if way == 0 {
                // SAFETY: `run` would take this graph too.
                unsafe { stream.replay(&graph) }?;
            } else {
                stream.run(&graph)?;
            }
            let result = match way {
                0 | 1 => stream.synchronize(),
                2 => stream.record()?.synchronize(),
                3 => to.to_vec().map(drop),
                _ => twice.to_vec().map(drop),
            };
            assert_eq!(failure(result), (2 + i64::from(way), 0));
            stream.synchronize()?;
        }
        index.copy_from_slice(&[1])?;
        stream.run(&graph)?;
        assert_eq!(twice.to_vec()?, [40]);
        stream.synchronize()
    })
}

#[test]
fn runs_in_a_row_are_counted_even_after_the_graph_is_gone() -> Result<()> {
    on_each_device(|device, stream| {
        let mut x = device.zeros(1)?;
        let graph = stream.capture(|stream| {
            put(stream.launch(4, 64), &mut x, 1, 1)?;
            put(stream.launch(1, 1), &mut x, 0, 1)
        })?;
        let before = stream.record()?;
        (0..3).try_for_each(|_| stream.run(&graph))?;
        drop(graph);
        // This graph must not get the log while the runs may still use it.
        let mut y = device.zeros(1)?;
        let next = stream.capture(|stream| put(stream.launch(1, 1), &mut y, 0, 1))?;
        let other = device.new_stream()?;
        other.run(&next)?;
        other.synchronize()?;
        before.synchronize()?;
        assert_eq!(failure(x.to_vec()), (1, 2));
        stream.synchronize()
    })
}

#[test]
fn graphs_that_nobody_waits_for_pass_on_their_logs() -> Result<()> {
    // A simulator keeps logs in its device memory.
    let device = Device::simulator();
    let mut x = device.zeros(1)?;
    let mut free_after = |graphs| -> Result<_> {
        for _ in 0..graphs {
            device.run(&device.capture(|stream| put(stream.launch(1, 1), &mut x, 1, 1))?)?;
        }
        Ok(device.memory()?.free)
    };
    assert_eq!(free_after(1)?, free_after(20)?);
    assert_eq!(failure(device.synchronize()), (1, 20));
    Ok(())
}

#[test]
fn a_failure_belongs_to_the_stream_that_ran_the_graph() -> Result<()> {
    on_each_device(|device, first| {
        let (second, from) = (device.new_stream()?, device.zeros(1)?);
        let (mut index, mut to, wild) = (device.zeros(1)?, device.zeros(1)?, device.upload(&[9])?);
        let graph = first.capture(|stream| get(stream.launch(1, 1), &mut to, &from, &index))?;
        first.run(&graph)?;
        second.copy(&wild, &mut index)?;
        second.run(&graph)?;
        first.synchronize()?;
        assert_eq!(failure(second.synchronize()), (9, 0));

        // A run uses what the one before it wrote, and so its stream answers for that one too.
        second.run(&graph)?;
        first.zero(&mut index)?;
        first.run(&graph)?;
        assert_eq!(failure(first.synchronize()), (9, 0));
        second.synchronize()?;
        to.to_vec().map(drop)
    })
}

#[test]
fn run_refuses_an_unsafe_launch_and_names_it() -> Result<()> {
    let stream = device().new_stream()?;
    let mut x = stream.zeros(1)?;
    let line = line!() + 4;
    let graph = stream.capture(|stream| {
        put(stream.launch(1, 1), &mut x, 0, 5)?;
        // SAFETY: one thread uses the one element.
        unsafe { unvouched(stream.launch(1, 1), &mut x) }
    })?;
    let site = format!("`unsafe` launch of `unvouched`, at {}:{line}:", file!());
    let error = refusal(stream.run(&graph), &[&site, "`replay`"]);
    assert!(matches!(error, Error::Capture { call: "`run`", .. }));
    assert_eq!(x.to_vec()?, [0]);
    // SAFETY: as above.
    unsafe { stream.replay(&graph) }?;
    assert_eq!(x.to_vec()?, [6]);
    Ok(())
}

#[test]
fn run_refuses_memory_that_others_can_reach() -> Result<()> {
    let stream = device().new_stream()?;
    let (mut pinned, mut x) = (stream.pinned::<u32>(1)?, stream.zeros(1)?);
    let upload = stream.capture(|stream| stream.copy(&pinned, &mut x))?;
    refusal(stream.run(&upload), &["`Pinned`"]);
    let download = stream.capture(|stream| stream.copy(&x, &mut pinned))?;
    refusal(stream.run(&download), &["`Pinned`"]);

    let with_handle = stream.capture(|stream| {
        let _handle = stream.as_raw();
        stream.zero(&mut x)
    })?;
    refusal(stream.run(&with_handle), &["`as_raw`"]);

    // SAFETY: `x` is on the same stream, and is not used while `alias` and its graph live.
    let mut alias = unsafe { stream.buffer_from_raw(x.as_ptr(), 1) }?;
    let borrowed = stream.capture(|stream| put(stream.launch(1, 1), &mut alias, 0, 1))?;
    refusal(stream.run(&borrowed), &["`buffer_from_raw`"]);
    Ok(())
}

#[test]
fn run_refuses_what_replay_refuses() -> Result<()> {
    let stream = device().new_stream()?;
    let mut x = stream.zeros::<u32>(1)?;
    let graph = stream.capture(|stream| stream.zero(&mut x))?;
    refusal(Device::simulator().run(&graph), &["the graph belongs to"]);
    refusal(stream.capture(|stream| stream.run(&graph)), &["`run` cannot be part of a graph"]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn run_refuses_a_loan_in_the_graph_or_at_the_time() -> Result<()> {
    let stream = Device::gpu(0)?.new_stream()?;
    let mut x = stream.zeros(1)?;
    let graph = stream.capture(|stream| put(stream.launch(1, 1), &mut x, 0, 1))?;
    let loan = stream.lend(&x)?;
    refusal(stream.run(&graph), &["lent to cudarc"]);
    drop(loan);
    stream.run(&graph)?;
    assert_eq!(x.to_vec()?, [1]);

    let with_loan = stream.capture(|stream| {
        drop(stream.lend(&x)?);
        stream.zero(&mut x)
    })?;
    refusal(stream.run(&with_loan), &["a loan"]);
    Ok(())
}
