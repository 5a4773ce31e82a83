//! Which candidate `tune` takes, and when it remembers it.

use cuda_runtime::{Device, Error, Result, Stream};

use super::{add, new_key};
use crate::kernels::slow_fill;
use crate::{device, refusal, unordered_devices};

#[test]
fn the_simulator_takes_the_first_candidate_that_runs() -> Result<()> {
    let device = Device::simulator();
    let (mut x, mut tried) = (device.zeros(1)?, Vec::new());
    let winner = device.tune("", &[2048, 13, 64, 32], |stream, &block| {
        tried.push(block);
        add(stream.launch(1, block), &mut x, 1, 1)
    })?;
    assert_eq!((*winner, tried, x.to_vec()?), (64, vec![2048, 13, 64], vec![0]));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_takes_the_candidate_with_the_least_work() -> Result<()> {
    let device = Device::gpu(0)?;
    let mut x = device.zeros(32)?;
    let candidates = [(2048, 1), (32, 400_000), (32, 1000), (32, 200_000)];
    let winner = device.tune(&new_key(), &candidates, |stream, &(block, steps)| {
        slow_fill(stream.launch(1, block), &mut x, 1, steps)
    })?;
    assert_eq!((*winner, x.to_vec()?), ((32, 1000), vec![0; 32]));
    Ok(())
}

#[test]
fn if_no_candidate_runs_the_error_gives_each_reason() -> Result<()> {
    let device = device();
    let mut x = device.zeros(1)?;
    let mut work = |stream: &Stream, &(block, shared): &(u32, usize)| {
        add(stream.launch(1, block).shared_bytes(shared), &mut x, 1, 1)
    };
    let parts = [
        "`tune` has no candidate for \"sizes\" that runs",
        "\n  (2048, 0): cannot launch `add`",
        "\n  (13, 0): cannot launch `add`: it requires `block.x != 13`",
        "\n  (1, 1048576): cannot launch `add`",
        "shared memory",
    ];
    let error =
        refusal(device.tune("sizes", &[(2048, 0), (13, 0), (1, 1 << 20)], &mut work), &parts);
    assert!(matches!(error, Error::Unsupported { .. }));
    refusal(device.tune("sizes", &[], &mut work), &["`tune` has no candidates for \"sizes\""]);
    Ok(())
}

#[test]
fn a_candidate_with_a_bug_is_not_skipped_even_if_it_is_then_refused() -> Result<()> {
    for device in unordered_devices() {
        let mut x = device.upload(&[1, 2])?;
        for block in [1, 13] {
            let failed = device.tune(&new_key(), &[3, 2], |stream, &n| {
                add(stream.threads(n), &mut x, 1, n)?;
                add(stream.launch(1, block), &mut x, 1, 1)
            });
            refusal(failed, &["of `x[2]`, of 2 elements, while `tune` tried the candidate 3\n"]);
        }
        assert_eq!(x.to_vec()?, [1, 2]);
    }
    Ok(())
}

/// Whether this call ran the closure.
fn tunes<T>(stream: &Stream, key: &str, candidates: &[u32]) -> Result<bool> {
    let mut has_run = false;
    stream.tune(key, candidates, |_, _| {
        has_run = size_of::<T>() > 0;
        Ok(())
    })?;
    Ok(has_run)
}

#[test]
fn a_winner_is_remembered_for_its_key_candidates_and_code() -> Result<()> {
    let (device, key) = (device(), new_key());
    let side = device.new_stream()?;
    for (stream, is_first) in [(&*device, true), (&side, false)] {
        assert_eq!(tunes::<f32>(stream, &key, &[1, 2])?, is_first);
        assert_eq!(tunes::<f32>(stream, &format!("{key}?"), &[1, 2])?, is_first);
        assert_eq!(tunes::<f32>(stream, &key, &[2, 1])?, is_first);
        assert_eq!(tunes::<f64>(stream, &key, &[1, 2])?, is_first);
    }
    assert!(tunes::<f32>(&Device::simulator(), &key, &[1, 2])?);
    Ok(())
}

#[test]
fn closures_that_share_a_call_have_their_own_winners() -> Result<()> {
    fn best(stream: &Stream, key: &str, work: impl FnMut(&Stream, &u32) -> Result<()>) -> u32 {
        *stream.tune(key, &[13, 32], work).unwrap()
    }
    let (device, key) = (Device::simulator(), new_key());
    let mut x = device.zeros(1)?;
    assert_eq!(best(&device, &key, |it, &term| add(it.launch(1, 1), &mut x, term, 1)), 13);
    assert_eq!(best(&device, &key, |it, &block| add(it.launch(1, block), &mut x, 1, 1)), 32);
    Ok(())
}

#[test]
fn a_capture_gets_a_known_winner_and_nothing_else() -> Result<()> {
    let (device, key) = (device(), new_key());
    let mut x = device.zeros(1)?;
    let mut step = |stream: &Stream| {
        let mut work = |stream: &Stream, &block: &u32| add(stream.launch(1, block), &mut x, 1, 1);
        let block = stream.tune(&key, &[13, 32], &mut work)?;
        work(stream, block)
    };
    refusal(
        device.capture(&mut step),
        &["inside a capture", "help: run the same code once before"],
    );
    step(&device)?;
    device.run(&device.capture(&mut step)?)?;
    assert_eq!(x.to_vec()?, [2]);
    refusal(
        device.capture(|stream| stream.time(|_| Ok(())).map(drop)),
        &["`time` cannot be part of a graph"],
    );
    Ok(())
}
