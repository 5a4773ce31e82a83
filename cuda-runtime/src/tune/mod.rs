//! `Stream::time` and `Stream::tune`. `stream/trial.rs` runs their closures, and undoes each run.

mod closure;
mod delay;
mod program;
mod race;
mod record;
mod refusal;
mod stopwatch;

use std::fmt::Debug;
use std::panic::Location;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::lock::lock;
use crate::stream::{Stream, Trial};
use race::Verdict;
use record::Record;
use refusal::{Stop, blame, none_runs};
use stopwatch::{Stopwatch, lap, rehearse};

/// An idle GPU takes about this long to raise its clock.
const WARM_UP: Duration = Duration::from_millis(20);
/// `time` takes the most runs, or as many as fit into the `BUDGET`.
const LEAST_RUNS: usize = 3;
const MOST_RUNS: usize = 101;
const BUDGET: Duration = Duration::from_millis(200);

impl Stream {
    /// The median time that the GPU takes for the work that `work` enqueues. The program's device memory
    /// is left as it was.
    ///
    /// After this stream's work so far is done, `work` is called many times with a private stream: to warm
    /// up, and then for up to 101 timed runs or 0.2 s. The GPU starts a timed run only when the host has
    /// enqueued it, so the gaps between launches are left out. A call that blocks, such as a launch with
    /// [`In`](crate::In), makes the GPU wait for the host, and that wait counts.
    ///
    /// After each run, also one that fails or panics, the buffers, images and variables that it wrote
    /// get their earlier contents back. That takes as much device memory again. These are not put back:
    /// host memory, memory that the run itself allocated or wrapped, and memory that it reached through a raw
    /// address. As with [`run`](Self::run), memory is put back without a borrow, so an `unsafe` launch
    /// outside the closure must not rely on what the closure wrote.
    ///
    /// On the simulator, whose times mean nothing for a GPU, this calls `work` once and returns zero.
    ///
    /// # Errors
    ///
    /// - Any error that `work` returns, and [`Error::CheckFailed`] if one of its launches fails a check.
    /// - [`Error::InvalidValue`] if a launch may update memory that cannot be put back: an
    ///   [`InOut`](crate::InOut), a [`Pinned`](crate::Pinned) or a cudarc slice. Also if a written buffer
    ///   is still lent to cudarc when `work` returns, and it then keeps what was written.
    /// - [`Error::OutOfMemory`] if there is no room for a copy of what `work` writes.
    /// - The errors of [`synchronize`](Self::synchronize), but for the failed checks of other threads.
    ///
    /// # Examples
    ///
    /// ```
    /// cuda_runtime::cuda_kernel! {
    ///     #![checked]
    ///     __global__ void double_all(int *x) { x[threadIdx.x] *= 2; }
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut x = device.upload(&[1, 2])?;
    /// let time = device.time(|stream| double_all(stream.launch(1, 2), &mut x))?;
    /// println!("`double_all` takes {time:?}");
    /// assert_eq!(x.to_vec()?, [1, 2]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn time(&self, mut work: impl FnMut(&Stream) -> Result<()>) -> Result<Duration> {
        time(&Trial::begin(self, "`time`")?, &mut work).map_err(Stop::into_error)
    }

    /// The fastest of `candidates`, such as block sizes or a generic kernel's `VARIANTS`.
    ///
    /// `work` enqueues the work with one candidate. It is timed and undone as by [`time`](Self::time), so
    /// launch the winner afterwards. A candidate that the device refuses is skipped, as for too many threads
    /// or a `requires` that does not hold. On the simulator nothing is timed, and the first candidate that
    /// runs wins.
    ///
    /// The winner is remembered, and a later call then returns it without calling `work`, also in a
    /// [capture](Self::capture). So `key` must tell apart the inputs that may have different winners,
    /// such as their sizes. A winner counts only for the same key, the same `Debug` text of the
    /// candidates, the same closure and the same GPU. It is also kept in the user's cache folder, for later
    /// runs of the program until that is built again.
    ///
    /// # Errors
    ///
    /// - [`Error::Unsupported`] if the device refuses every candidate. It gives the reason for each.
    /// - [`Error::InvalidValue`] if there are no candidates.
    /// - [`Error::Capture`] on the stream of a capture, unless the winner is known.
    /// - The errors of [`time`](Self::time) that are no refusal. So a candidate that fails a check is not
    ///   skipped, because it has a bug.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::{Stream, cuda_kernel};
    ///
    /// cuda_kernel! {
    ///     #![checked]
    ///     __global__ void double_all(int *x, size_t n) {
    ///         size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    ///         if (i < n) x[i] *= 2;
    ///     }
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let (n, mut x) = (1000usize, device.upload(&[1; 1000])?);
    /// let mut launch = |stream: &Stream, &block: &usize| {
    ///     double_all(stream.launch(n.div_ceil(block), block), &mut x, n)
    /// };
    /// // No GPU has blocks of 2,048 threads.
    /// let block = device.tune(&format!("n = {n}"), &[2048, 512, 128], &mut launch)?;
    /// launch(&device, block)?;
    /// assert_eq!(x.to_vec()?, [2; 1000]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    #[track_caller]
    pub fn tune<'c, C: Debug>(
        &self,
        key: &str,
        candidates: &'c [C],
        mut work: impl FnMut(&Stream, &C) -> Result<()>,
    ) -> Result<&'c C> {
        let (context, caller) = (self.context(), Location::caller());
        context.check_fault()?;
        let (code, count) = (closure::type_id(&work), candidates.len());
        let question =
            format!("key: {key:?}\ncode: {code:?} at {caller}\n{count} candidates: {candidates:?}");
        if let Some(&index) = lock(&context.choices).get(&question) {
            return Ok(&candidates[index]);
        }

        let record = Record::locate(context, caller, &question, candidates);
        let stored = || record.as_ref()?.read();
        let turn = if stored().is_none() { record.as_ref().and_then(Record::lock) } else { None };
        let index = match stored() {
            Some(index) => index,
            None => {
                let index = self.choose(key, candidates, &mut work)?;
                record.as_ref().filter(|_| turn.is_some()).inspect(|it| it.write(index));
                index
            }
        };
        // Another thread may have been quicker.
        Ok(&candidates[*lock(&context.choices).entry(question).or_insert(index)])
    }

    fn choose<C: Debug>(
        &self,
        key: &str,
        candidates: &[C],
        work: &mut dyn FnMut(&Stream, &C) -> Result<()>,
    ) -> Result<usize> {
        if candidates.is_empty() {
            let reason = format!("`tune` has no candidates for {key:?}\nhelp: pass at least one");
            return Err(Error::InvalidValue { reason });
        }
        if self.is_capturing() {
            let reason = format!(
                "`tune` cannot time the candidates for {key:?} inside a capture\n\
                 help: run the same code once before the capture, so that the winner is known"
            );
            return Err(Error::Capture { call: "`tune`", reason });
        }
        let trial = &Trial::begin(self, "`tune`")?;
        let verdict = if self.context().gpu().is_some() {
            race::fastest(candidates.len(), |index, delay| {
                let candidate = &candidates[index];
                lap(trial, delay, |stream| work(stream, candidate))
                    .map_err(|it| blame(it, candidate))
            })
        } else {
            first_that_runs(candidates.len(), |index| {
                let candidate = &candidates[index];
                rehearse(trial, |stream| work(stream, candidate))
                    .map(drop)
                    .map_err(|it| blame(it, candidate))
            })
        };
        verdict?.map_err(|refused| {
            let named = |(index, error)| (&candidates[index] as &dyn Debug, error);
            none_runs(key, &Vec::from_iter(refused.into_iter().map(named)))
        })
    }
}

fn first_that_runs(
    count: usize,
    mut run: impl FnMut(usize) -> Result<(), Stop>,
) -> Result<Verdict> {
    let mut refused = Vec::new();
    for index in 0..count {
        match run(index) {
            Ok(()) => return Ok(Ok(index)),
            Err(Stop::Refused(error)) => refused.push((index, error)),
            Err(Stop::Failed(error)) => return Err(error),
        }
    }
    Ok(Err(refused))
}

fn time(trial: &Trial, work: &mut dyn FnMut(&Stream) -> Result<()>) -> Result<Duration, Stop> {
    let mut stopwatch = Stopwatch::default();
    // On the simulator, this also says that its times mean nothing.
    stopwatch.warm_up.push(lap(trial, None, &mut *work)?);
    if trial.stream().context().gpu().is_none() {
        return Ok(Duration::ZERO);
    }
    let started = Instant::now();
    while started.elapsed() < WARM_UP {
        stopwatch.warm_up.push(lap(trial, None, &mut *work)?);
    }
    while stopwatch.times.len() < if started.elapsed() < BUDGET { MOST_RUNS } else { LEAST_RUNS } {
        stopwatch.add(|delay| lap(trial, delay, &mut *work))?;
    }
    Ok(stopwatch.median().unwrap_or_default())
}
