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
    waker: Option<Waker>,
}

/// The end of a `Completion` that gives it its result.
pub(super) struct Promise<T>(Weak<Mutex<Shared<T>>>);

impl<T> Promise<T> {
    /// Wakes the task with what `result` returns, which is not called if the future was dropped.
    pub fn fulfil(self, result: impl FnOnce() -> Result<T>) {
        let Some(shared) = self.0.upgrade() else { return };
        let result = Some(result());
        let waker = std::mem::replace(&mut *lock(&shared), Shared { result, waker: None }).waker;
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
    /// `None` if the result was known from the start, or has been returned.
    wait: Option<Wait>,
}

struct Wait {
    key: Key,
    context: Arc<Context>,
    watch: Arc<Watch>,
    may_spin: bool,
    /// Whether the callback holds nothing that the device may still use.
    may_cancel: bool,
}

impl<T: Send + 'static> Completion<T> {
    pub(super) fn ready(result: Result<T>) -> Self {
        let shared = Shared { result: Some(result), waker: None };
        Self { shared: Arc::new(Mutex::new(shared)), wait: None }
    }

    /// Calls `callback` once the stream has reached `event` or the device has stopped, whatever
    /// becomes of the future.
    pub(super) fn after(
        event: Event,
        callback: impl FnOnce(Result<()>, Promise<T>) + Send + 'static,
    ) -> Self {
        let (completion, key) = Self::enqueue(event, false, callback);
        if !poller::complete_if_reached(key) {
            // If the thread does not start, a poll tries again and returns the error.
            let _ = poller::wake();
        }
        completion
    }

    fn enqueue(
        event: Event,
        may_cancel: bool,
        callback: impl FnOnce(Result<()>, Promise<T>) + Send + 'static,
    ) -> (Self, Key) {
        let shared = Arc::new(Mutex::new(Shared { result: None, waker: None }));
        let promise = Promise(Arc::downgrade(&shared));
        let (context, watch) = (event.context().clone(), event.watch().clone());
        watch.mark_awaited();
        let key = poller::add(event, Box::new(|reached| callback(reached, promise)));
        (Self { shared, wait: Some(Wait { key, context, watch, may_spin: true, may_cancel }) }, key)
    }
}

impl Completion<()> {
    pub(super) fn of(event: Event) -> Self {
        match event.context().check_fault() {
            Ok(()) => Self::enqueue(event, true, |reached, promise| promise.fulfil(|| reached)).0,
            faulted => Self::ready(faulted),
        }
    }
}

impl Wait {
    /// Completes the future on this thread if the stream is there, and else leaves it to the poller.
    fn advance(&mut self) -> Result<()> {
        let spins = std::mem::take(&mut self.may_spin) && poller::is_next(self.key);
        let start = Instant::now();
        while !poller::complete_if_reached(self.key) {
            if !spins || start.elapsed() >= SPIN_TIME {
                return poller::wake();
            }
        }
        Ok(())
    }
}

impl<T> Future for Completion<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<T>> {
        self.wait.as_mut().map_or(Ok(()), Wait::advance)?;
        // Wakers are cloned and dropped outside the lock, because that runs the executor's code.
        let mut waker = Some(task.waker().clone());
        let result = {
            let shared = &mut *lock(&self.shared);
            if shared.result.is_none() {
                std::mem::swap(&mut shared.waker, &mut waker);
            }
            shared.result.take()
        };
        let Some(result) = result else { return Poll::Pending };
        // Failed checks are collected only here, so that a future which is dropped loses none.
        Poll::Ready(match self.wait.take() {
            Some(Wait { context, watch, .. }) => {
                result.and_then(|value| context.collect_watched(&watch).map(|()| value))
            }
            None => result,
        })
    }
}

impl<T> Drop for Completion<T> {
    fn drop(&mut self) {
        if let Some(Wait { key, may_cancel: true, .. }) = self.wait {
            poller::remove(key);
        }
    }
}

impl<T> fmt::Debug for Completion<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Completion").finish_non_exhaustive()
    }
}
