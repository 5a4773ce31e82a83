//! `Completion`: the future behind an awaited event and behind `to_vec_async`.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};

use super::poller::{self, Key};
use crate::check::Watch;
use crate::context::Context;
use crate::error::Result;
use crate::lock::lock;
use crate::stream::Event;

/// The first poll queries the event for this long, if it is the next on its stream. Handing a short
/// kernel to the poller would put two threads to sleep and wake them, which takes longer.
const SPIN_TIME: Duration = Duration::from_micros(30);

struct Shared<T> {
    result: Option<Result<T>>,
    /// The work that may have failed a check. The poll that returns the result collects that, so
    /// that a future which is dropped loses no error.
    suspect: Option<(Arc<Context>, Arc<Watch>)>,
    waker: Option<Waker>,
}

impl<T> Shared<T> {
    fn new(result: Option<Result<T>>) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { result, suspect: None, waker: None }))
    }
}

/// The end of a `Completion` that gives it its result.
pub(super) struct Promise<T> {
    shared: Weak<Mutex<Shared<T>>>,
    context: Arc<Context>,
    watch: Arc<Watch>,
}

impl<T> Promise<T> {
    /// Wakes the task with what `result` returns, which is not called if the future was dropped.
    pub fn fulfil(self, result: impl FnOnce() -> Result<T>) {
        let Self { shared, context, watch } = self;
        let Some(shared) = shared.upgrade() else { return };
        let result = Some(result());
        // Unless a check has failed, a future that was forgotten thus keeps nothing of the device.
        let suspect = context.may_have_failed(&watch).then_some((context, watch));
        let fulfilled = Shared { result, suspect, waker: None };
        let waker = std::mem::replace(&mut *lock(&shared), fulfilled).waker;
        waker.into_iter().for_each(Waker::wake);
    }
}

/// The future of an [`Event`], or of [`to_vec_async`](crate::Buffer::to_vec_async). Its output is a
/// `Result<T>`.
///
/// It works under any executor, borrows nothing, and holds no thread while it waits. Dropping it
/// cancels no work on the device, and leaves a failed check for the next call that waits.
///
/// # Examples
///
/// ```
/// use cuda_runtime::Completion;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> cuda_runtime::Result<()> {
/// # let device = cuda_runtime::Device::auto()?;
/// let buffer = device.upload(&[1, 2, 3])?;
/// let download: Completion<Vec<i32>> = buffer.to_vec_async();
/// drop(buffer);
/// assert_eq!(tokio::spawn(download).await.unwrap()?, [1, 2, 3]);
/// # Ok(())
/// # }
/// ```
#[must_use = "a future does not wait unless it is awaited"]
pub struct Completion<T> {
    shared: Arc<Mutex<Shared<T>>>,
    /// Its place in the poller's queue, as long as it may have one.
    key: Option<Key>,
    may_spin: bool,
    /// Whether its callback holds nothing that the device may still use.
    may_cancel: bool,
    /// Tells blocking calls to leave a copy of the failed checks that they take.
    _awaiter: Option<Arc<()>>,
}

impl<T> Completion<T> {
    pub(super) fn ready(result: Result<T>) -> Self {
        let shared = Shared::new(Some(result));
        Self { shared, key: None, may_spin: false, may_cancel: false, _awaiter: None }
    }

    /// Completes the future on this thread if the stream is there, and else leaves it to the poller.
    fn advance(&mut self, may_spin: bool) -> Result<()> {
        let Some(key) = self.key else { return Ok(()) };
        let (spins, start) = (may_spin && poller::is_next(key), Instant::now());
        while !poller::complete_if_reached(key) {
            if !spins || start.elapsed() >= SPIN_TIME {
                return poller::wake();
            }
        }
        self.key = None;
        Ok(())
    }
}

impl<T: Send + 'static> Completion<T> {
    /// Calls `callback` once the stream has reached `event` or the device has stopped, whatever
    /// becomes of the future.
    pub(super) fn after(
        event: Event,
        callback: impl FnOnce(Result<()>, Promise<T>) + Send + 'static,
    ) -> Self {
        let (shared, context, watch) = (Shared::new(None), event.context(), event.watch());
        let _awaiter = Some(watch.awaiters.clone());
        let promise = Promise {
            shared: Arc::downgrade(&shared),
            context: context.clone(),
            watch: watch.clone(),
        };
        let key = poller::add(event, Box::new(|reached| callback(reached, promise)));
        let mut completion =
            Self { shared, key: Some(key), may_spin: true, may_cancel: false, _awaiter };
        // If the poller does not start, a poll tries again and returns the error.
        let _ = completion.advance(false);
        completion
    }
}

impl Completion<()> {
    pub(super) fn of(event: Event) -> Self {
        if let Err(fault) = event.context().check_fault() {
            return Self::ready(Err(fault));
        }
        let mut completion = Self::after(event, |reached, promise| promise.fulfil(|| reached));
        completion.may_cancel = true;
        completion
    }
}

impl<T> Future for Completion<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<T>> {
        let may_spin = std::mem::take(&mut self.may_spin);
        self.advance(may_spin)?;
        // Wakers are cloned and dropped outside the lock, because that runs the executor's code.
        let mut waker = Some(task.waker().clone());
        let (result, suspect) = {
            let shared = &mut *lock(&self.shared);
            if shared.result.is_none() {
                std::mem::swap(&mut shared.waker, &mut waker);
            }
            (shared.result.take(), shared.suspect.take())
        };
        let Some(value) = result.transpose()? else { return Poll::Pending };
        suspect.map_or(Ok(()), |(context, watch)| context.collect_watched(&watch))?;
        Poll::Ready(Ok(value))
    }
}

impl<T> Drop for Completion<T> {
    fn drop(&mut self) {
        if let Some(key) = self.key.filter(|_| self.may_cancel) {
            poller::remove(key);
        }
    }
}

impl<T> fmt::Debug for Completion<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Completion").finish_non_exhaustive()
    }
}
