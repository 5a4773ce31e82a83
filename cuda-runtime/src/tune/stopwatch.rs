//! Times one piece of work, run by run.
//!
//! The first runs warm up, and show how long the host takes to enqueue the work. Each later run waits
//! behind a delay of twice that time, so the GPU finds all of it in the queue.

use std::time::{Duration, Instant};

use super::delay;
use super::refusal::Stop;
use crate::error::{Error, Result};
use crate::stream::{Event, Finished, Stream, Trial};

/// The first run loads code and saves memory, so it takes a second to see the host's time.
const WARM_UP_RUNS: usize = 2;
const LEAST_DELAY: Duration = Duration::from_micros(50);
/// The driver's queue is full long before this.
const MOST_DELAY: Duration = Duration::from_millis(50);

/// The times of one run.
#[derive(Clone, Copy)]
pub(super) struct Lap {
    /// How long the closure took.
    pub host: Duration,
    /// From the event before its work to the one after.
    pub device: Duration,
}

/// Calls `work` once and undoes it, without looking at the clock.
pub(super) fn rehearse(
    trial: &Trial,
    work: impl FnOnce(&Stream) -> Result<()>,
) -> Result<[Event; 2], Stop> {
    let Finished { value, events } = trial.run(work)?;
    if let Err(earliest @ Error::CheckFailed { .. }) = value {
        return Err(earliest.into());
    }
    // Any other error of the closure would hide what went wrong before it.
    let events = events?;
    value.map(|()| events).map_err(Stop::of_work)
}

/// Runs `work` once, behind a `delay` if there is one.
pub(super) fn lap(
    trial: &Trial,
    delay: Option<Duration>,
    work: impl FnOnce(&Stream) -> Result<()>,
) -> Result<Lap, Stop> {
    delay.map_or(Ok(()), |time| delay::enqueue(trial.stream(), time))?;
    let mut host = Duration::ZERO;
    let [start, end] = rehearse(trial, |stream| {
        let started = Instant::now();
        work(stream).inspect(|()| host = started.elapsed())
    })?;
    Ok(Lap { host, device: end.elapsed_since(&start)? })
}

/// The laps of one piece of work so far.
#[derive(Default)]
pub(super) struct Stopwatch {
    /// These had no delay, so their device times include the host's gaps.
    pub warm_up: Vec<Lap>,
    /// The device times of the others, from the shortest up.
    pub times: Vec<Duration>,
}

impl Stopwatch {
    /// Adds a lap from `run`, which is given the delay.
    pub fn add(
        &mut self,
        run: impl FnOnce(Option<Duration>) -> Result<Lap, Stop>,
    ) -> Result<(), Stop> {
        if self.warm_up.len() < WARM_UP_RUNS {
            self.warm_up.push(run(None)?);
            return Ok(());
        }
        let host = self.warm_up.iter().map(|lap| lap.host).min().unwrap_or_default();
        let time = run(Some((2 * host + LEAST_DELAY).min(MOST_DELAY)))?.device;
        self.times.insert(self.times.partition_point(|&it| it < time), time);
        Ok(())
    }

    pub fn median(&self) -> Option<Duration> {
        self.times.get(self.times.len().saturating_sub(1) / 2).copied()
    }
}
