//! `tune` against an exhaustive timing, and `time` against events around a long series of launches.

#[path = "../../examples/matmul/product.rs"]
mod product;

use std::time::{Duration, Instant, SystemTime};

use cuda_runtime::{Device, Result, Stream};
use product::{matmul, multiply};

use crate::measure::{count, median, table};
use crate::{Bench, Outcome, checked};

const ROUNDS: usize = 7;
/// A series is about this long, so that the host's gap before its first launch does not count.
const SERIES: Duration = Duration::from_millis(5);

/// The GPU's time for one call of `work` in a series of them, from a graph so that the host keeps up.
fn in_a_series(device: &Device, mut work: impl FnMut(&Stream) -> Result<()>) -> Result<Duration> {
    let mut time = |calls: u32| {
        let graph = device.capture(|stream| (0..calls).try_for_each(|_| work(stream)))?;
        device.run(&graph)?;
        let start = device.record()?;
        device.run(&graph)?;
        Ok(device.record()?.elapsed_since(&start)? / calls)
    };
    let once = time(1)?;
    if once > SERIES { Ok(once) } else { time(SERIES.div_duration_f64(once).ceil() as u32) }
}

pub fn against_exhaustive(Bench { device, .. }: &Bench) -> Outcome {
    table(&[
        "n",
        "candidates that run",
        "winner",
        "winner ÷ best",
        "worst ÷ best",
        "best",
        "tune, s",
        "remembered",
    ]);
    for n in [256, 1000, 2000, 4096] {
        let random = |seed| {
            let rng = &mut fastrand::Rng::with_seed(seed);
            Vec::from_iter((0..n * n).map(|_| rng.f32()))
        };
        let before = [1, 2, 3].map(random);
        let (a, b, mut c) =
            (device.upload(&before[0])?, device.upload(&before[1])?, device.upload(&before[2])?);
        let key = format!("{n} {:?}", SystemTime::now());
        let mut tune = || {
            let started = Instant::now();
            let work =
                |stream: &Stream, &variant: &_| multiply(stream, variant, [&a, &b], &mut c, n);
            device.tune(&key, matmul::VARIANTS, work).map(|&winner| (winner, started.elapsed()))
        };
        let (winner, took) = tune()?;
        let remembered = median((0..101).map(|_| Ok(tune()?.1)).collect::<Result<_>>()?);
        if [a.to_vec()?, b.to_vec()?, c.to_vec()?] != before {
            return Err(format!("`tune` has changed a buffer, with n = {n}").into());
        }

        let mut variants = Vec::from_iter(matmul::VARIANTS.iter().map(|&it| (it, Vec::new())));
        variants.retain(|&(it, _)| multiply(device, it, [&a, &b], &mut c, n).is_ok());
        for _ in 0..ROUNDS {
            for (variant, times) in &mut variants {
                times.push(in_a_series(device, |stream| {
                    multiply(stream, *variant, [&a, &b], &mut c, n)
                })?);
            }
        }
        let times = Vec::from_iter(variants.into_iter().map(|(it, times)| (it, median(times))));
        let [best, worst] =
            [f64::min, f64::max].map(|pick| times.iter().map(|it| it.1).fold(f64::NAN, pick));
        let chosen = times.iter().find(|it| it.0 == winner).ok_or("the winner does not run")?.1;
        println!(
            "| {n} | {} | {} × {} | {:.3} | {:.1} | {best:.1} | {:.2} | {remembered:.1} |",
            times.len(),
            winner.THREADS,
            winner.WORK,
            chosen / best,
            worst / best,
            took.as_secs_f64()
        );
    }
    Ok(())
}

pub fn against_a_series(Bench { device, .. }: &Bench) -> Outcome {
    table(&["elements", "launches", "time", "in a series", "events around the calls"]);
    for (n, launches) in [(1 << 10, 1), (1 << 10, 100), (1 << 24, 1), (1 << 26, 1)] {
        let (x, mut dest) = (device.upload(&vec![1.5; n])?, device.zeros(n)?);
        let mut work = |stream: &Stream| {
            (0..launches)
                .try_for_each(|_| checked::multiply(stream.threads(n), &mut dest, &x, &x, n as u32))
        };
        let (time, series) = (device.time(&mut work)?, in_a_series(device, &mut work)?);
        let with_gaps = (0..101).map(|_| {
            let start = device.record()?;
            work(device)?;
            device.record()?.elapsed_since(&start)
        });
        let with_gaps = median(with_gaps.collect::<Result<_>>()?);
        let [time, series] = [time, series].map(|it| it.as_secs_f64() * 1e6);
        println!("| {} | {launches} | {time:.1} | {series:.1} | {with_gaps:.1} |", count(n));
    }
    Ok(())
}
