//! Runs compilers side by side, within the number of jobs that Cargo allows.

use std::num::NonZero;

use crate::environment::Environment;

/// Limits how many compilers run at once, over all the threads of a build.
#[derive(Debug)]
pub(crate) struct JobLimit {
    /// Hands out one token for each running compiler. Without a jobserver, only the number of
    /// threads limits them.
    pub(crate) client: Option<jobserver::Client>,
    /// The most compilers that may run, and so the most threads that are worth starting.
    pub(crate) count: usize,
}

impl JobLimit {
    /// Cargo's number of jobs where a variable gives it, and at most the number of cores.
    pub(crate) fn new(environment: &Environment) -> JobLimit {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = ["NUM_JOBS", "CARGO_BUILD_JOBS"].iter().find_map(|name| {
            environment.get(name)?.to_str()?.parse().ok().filter(|&jobs: &usize| jobs > 0)
        });
        let count = jobs.unwrap_or(cores).min(cores);
        JobLimit { client: jobserver::Client::new(count).ok(), count }
    }

    /// Waits until another compiler may start. Dropping the token lets the next one start.
    pub(crate) fn acquire(&self) -> Option<jobserver::Acquired> {
        self.client.as_ref()?.acquire().ok()
    }
}

/// Maps `items` on up to `threads` threads, one of which is the caller's. Work starts in the order
/// of `items`, and the results are in that order too.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let queue = std::sync::Mutex::new(items.iter().enumerate());
    let drain = || {
        let next = || queue.lock().ok()?.next();
        std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, drain).ok();
        let helpers: Vec<_> = (1..threads.min(items.len())).filter_map(spawn).collect();
        let mut results = drain();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
