//! Finds the fastest of several candidates in few runs.
//!
//! They take turns, so that a change of the GPU's clock affects all alike. Whatever disturbs a run only
//! makes it longer, so a candidate drops out when even its best run is clearly behind.

use std::time::{Duration, Instant};

use super::refusal::Stop;
use super::stopwatch::{Lap, Stopwatch};
use crate::error::{Error, Result};

/// Those that are close to the best get this many timed runs, or the least if those take the `BUDGET`.
const LEAST_RUNS: usize = 3;
const MOST_RUNS: usize = 25;
const BUDGET: Duration = Duration::from_millis(500);

/// How far behind a candidate may be before `LEAST_RUNS`, and from then on.
const EARLY_MARGIN: f64 = 1.5;
const MARGIN: f64 = 1.05;

/// The index of the winner, or each index with its refusal.
pub(super) type Verdict = Result<usize, Vec<(usize, Error)>>;

/// Races `count` candidates. `run` takes an index and a delay. Its first failure ends the race.
pub(super) fn fastest(
    count: usize,
    mut run: impl FnMut(usize, Option<Duration>) -> Result<Lap, Stop>,
) -> Result<Verdict> {
    let started = Instant::now();
    let mut field = Vec::from_iter((0..count).map(|index| (index, Stopwatch::default())));
    let mut refused = Vec::new();
    loop {
        for (index, mut stopwatch) in std::mem::take(&mut field) {
            match stopwatch.add(|delay| run(index, delay)) {
                Ok(()) => field.push((index, stopwatch)),
                Err(Stop::Refused(error)) => refused.push((index, error)),
                Err(Stop::Failed(error)) => return Err(error),
            }
        }
        drop_laggards(&mut field);
        let Some((index, leader)) = field.iter().min_by_key(|(_, it)| it.median()) else {
            return Ok(Err(refused));
        };
        let runs = if started.elapsed() < BUDGET { MOST_RUNS } else { LEAST_RUNS };
        if field.len() == 1 || leader.times.len() >= runs {
            return Ok(Ok(*index));
        }
    }
}

fn drop_laggards(field: &mut Vec<(usize, Stopwatch)>) {
    let Some(best) = field.iter().filter_map(|(_, it)| it.median()).min() else { return };
    field.retain(|(_, Stopwatch { warm_up, times })| {
        if times.len() < LEAST_RUNS {
            // One or two runs may all have been disturbed, so the warm-up counts too, without its gaps.
            let warm_up = warm_up.iter().map(|lap| lap.device.saturating_sub(lap.host));
            warm_up.chain(times.iter().copied()).any(|time| time <= best.mul_f64(EARLY_MARGIN))
        } else {
            times[0] <= best.mul_f64(MARGIN)
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A GPU on which each run takes up to 1% longer, one run in 30 is interrupted, and the first
    /// runs are at a lower clock.
    #[test]
    fn the_winner_is_within_three_percent_despite_noise() {
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let fastest_time = [3e-6, 1e-4, 5e-3][rng.usize(..3)];
            let times = [(); 20].map(|()| fastest_time * (1.0 + rng.f64().powi(2) * 6.0));
            let (mut runs, mut total) = (0, 0.0);
            let verdict = fastest(times.len(), |index, delay| {
                let clock = if runs < 15 { 3.0 } else { 1.0 };
                let interruption = if rng.usize(..30) == 0 { rng.f64() * 2e-3 } else { 0.0 };
                let host = 5e-6 + rng.f64() * 1e-5;
                let gap = if delay.is_some() { 0.0 } else { host };
                let device = times[index] * clock * (1.0 + rng.f64() / 100.0) + interruption + gap;
                (runs, total) = (runs + 1, total + times[index]);
                Ok(Lap {
                    host: Duration::from_secs_f64(host),
                    device: Duration::from_secs_f64(device),
                })
            });
            let best = times.into_iter().fold(f64::MAX, f64::min);
            assert!(times[verdict.unwrap().unwrap()] < best * 1.03, "seed {seed}");
            assert!(total < times.iter().sum::<f64>() * 8.0, "seed {seed} took {runs} runs");
        }
    }
}
