//! Times one call with events, as the peers' programs do.

use cuda_algorithms::{Algorithms, Number};
use cuda_runtime::{Buffer, Event, Result, Stream};
use cudarc::driver::result;

use crate::Outcome;

/// The peers' programs get these too.
pub const WARM_UP_CALLS: usize = 20;
pub const TIMED_CALLS: usize = 101;

/// The peers reuse their events too. `Stream::record` would add the time that it takes to create one.
fn record_again(stream: &Stream, event: &Event) {
    let (stream, event) = stream.as_raw().zip(event.as_raw()).expect("the device is a GPU");
    // SAFETY: both handles are live, and of the same context.
    unsafe { result::event::record(event.cast(), stream.cast()) }
        .expect("an event can be recorded");
}

/// The median time of `work` in µs. Before each call, `reset` runs to its end, and is not timed.
pub fn median_after<S>(
    stream: &Stream,
    state: &mut S,
    reset: impl Fn(&mut S) -> Result<()>,
    mut work: impl FnMut(&mut S) -> Result<()>,
) -> Result<f64> {
    let (start, end, mut times) = (stream.record()?, stream.record()?, Vec::new());
    for _ in 0..WARM_UP_CALLS + TIMED_CALLS {
        reset(state)?;
        stream.synchronize()?;
        record_again(stream, &start);
        work(state)?;
        record_again(stream, &end);
        stream.synchronize()?;
        times.push(end.elapsed_since(&start)?);
    }
    let timed = &mut times[WARM_UP_CALLS..];
    timed.sort();
    Ok(timed[TIMED_CALLS / 2].as_secs_f64() * 1e6)
}

/// The median time of `work` in µs.
pub fn median(stream: &Stream, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    median_after(stream, &mut (), |()| Ok(()), |()| work())
}

/// An input of uniform random numbers.
pub fn random<T: Number>(stream: &Stream, len: usize, seed: u64) -> Result<Buffer<T>> {
    let mut x = stream.zeros(len)?;
    stream.fill_uniform(&mut x, seed)?;
    Ok(x)
}

/// Gives `time` if the result of `row` is right.
pub fn checked(row: &str, is_right: bool, time: f64) -> Outcome<f64> {
    if is_right { Ok(time) } else { Err(format!("`{row}` gave a wrong result").into()) }
}
