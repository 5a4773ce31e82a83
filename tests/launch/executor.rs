//! The least that an executor can be: it polls a future again only after that has woken it.

use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

/// Long enough for any machine, so that only a lost wake-up runs into it.
const PATIENCE: Duration = Duration::from_secs(60);

struct Notify(Sender<()>);

impl Wake for Notify {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

pub struct Task {
    waker: Waker,
    woken: Receiver<()>,
}

impl Task {
    pub fn new() -> Self {
        let (sender, woken) = channel();
        Self { waker: Arc::new(Notify(sender)).into(), woken }
    }

    pub fn poll<F: Future + Unpin>(&self, future: &mut F) -> Poll<F::Output> {
        pin!(future).poll(&mut Context::from_waker(&self.waker))
    }

    /// Finishes a future for which this task's last poll gave `polled`.
    pub fn finish<F: Future + Unpin>(
        &self,
        mut future: F,
        mut polled: Poll<F::Output>,
    ) -> F::Output {
        loop {
            if let Poll::Ready(output) = polled {
                return output;
            }
            self.woken.recv_timeout(PATIENCE).expect("the future wakes its task");
            polled = self.poll(&mut future);
        }
    }
}

pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let (task, mut future) = (Task::new(), pin!(future.into_future()));
    let polled = task.poll(&mut future);
    task.finish(future, polled)
}

/// Polls each future in a task of its own before it waits for any.
pub fn join_all<F: Future + Unpin>(futures: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let start = |mut future| {
        let task = Task::new();
        let polled = task.poll(&mut future);
        (task, future, polled)
    };
    let started = Vec::from_iter(futures.into_iter().map(start));
    started.into_iter().map(|(task, future, polled)| task.finish(future, polled)).collect()
}
