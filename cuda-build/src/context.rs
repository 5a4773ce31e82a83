//! What all calls in one crate's build share.

use std::num::NonZero;
use std::path::PathBuf;

use crate::environment::Environment;
use crate::request::Profile;
use crate::store::Cache;
use crate::survey::Survey;
use crate::toolkit::Search;

/// The machine, the crate and the profile of a build.
#[derive(Debug)]
pub struct Context {
    /// The variables.
    pub environment: Environment,
    /// Where relative paths start.
    pub manifest: PathBuf,
    /// What the crate is built as.
    pub profile: Profile,
    /// The toolkit, or where it was looked for.
    pub search: Search,
    pub(crate) mode: Mode,
    pub(crate) cache: Cache,
    pub(crate) slots: Slots,
}

/// Where a module may come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// The crate's prepared kernels, the cache or a compiler, whichever suits.
    Build,
    /// Never the prepared kernels.
    Prepare,
    /// The prepared kernels wherever they fit.
    Check,
    /// As `Check`, and never a compiler.
    Lookup,
    /// As `Check`, and a compiler goes only as far as the interface needs.
    Sketch,
}

impl Context {
    /// Looks for the toolkit and the cache. It runs no compiler.
    pub fn new(environment: Environment, profile: Profile) -> Context {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = ["NUM_JOBS", "CARGO_BUILD_JOBS"].iter().find_map(|name| {
            environment.get(name)?.to_str()?.parse().ok().filter(|&jobs: &usize| jobs > 0)
        });
        let count = jobs.unwrap_or(cores).min(cores);
        let mut context = Context {
            mode: Mode::Build,
            manifest: environment.manifest_dir(),
            search: Search::run(&environment),
            cache: Cache::open(&environment),
            slots: Slots { client: jobserver::Client::new(count).ok(), count },
            environment,
            profile,
        };
        if let Ok(Some(survey)) = Survey::current(&context.environment) {
            survey.steer(&mut context);
        }
        context
    }
}

/// Limits how many compilers run at once.
#[derive(Debug)]
pub(crate) struct Slots {
    pub(crate) client: Option<jobserver::Client>,
    pub(crate) count: usize,
}

impl Slots {
    pub(crate) fn acquire(&self) -> Option<jobserver::Acquired> {
        self.client.as_ref()?.acquire().ok()
    }
}

/// Maps `items` on up to `threads` threads, which take them in order.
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
