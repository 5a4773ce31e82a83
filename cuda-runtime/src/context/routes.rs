//! Learns, for one kernel and one size of its host slices, whether mapped memory beats copying.
//!
//! Mapped memory saves the latency of two copies, but sends each access over the link. Whether that
//! pays depends on how the kernel's threads address memory, so both routes are timed on real calls.

use std::sync::Mutex;
use std::time::Duration;

use crate::lock::lock;

/// Each route gets this many calls of a round, and the faster one gets the rest.
const TRIALS: u32 = 4;
/// The calls in a round. Each round measures again, because a kernel's access pattern may change
/// with its data.
const ROUND: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Route {
    Copied,
    Mapped,
}

/// One kernel's timings, for each power of two of bytes.
#[derive(Default)]
pub(crate) struct Routes(Mutex<[Timings; 32]>);

#[derive(Clone, Copy, Default)]
struct Timings {
    calls: u32,
    /// The best time of each route in this round.
    best: [Option<Duration>; 2],
}

fn class(bytes: usize) -> usize {
    (bytes.ilog2() as usize).min(31)
}

impl Routes {
    pub fn choose(&self, bytes: usize) -> Route {
        let Timings { calls, best } = lock(&self.0)[class(bytes)];
        let mapped = match best {
            _ if calls < TRIALS => false,
            // A trial that is far behind is not repeated.
            [Some(copied), Some(mapped)] if calls < 2 * TRIALS => mapped < 4 * copied,
            [Some(copied), Some(mapped)] => mapped < copied,
            [copied, _] => copied.is_some(),
        };
        if mapped { Route::Mapped } else { Route::Copied }
    }

    pub fn report(&self, bytes: usize, route: Route, time: Duration) {
        let timings = &mut lock(&self.0)[class(bytes)];
        // Only trials count: the best of many calls would beat the best of a few by luck.
        if timings.calls < 2 * TRIALS {
            let best = &mut timings.best[route as usize];
            *best = Some(best.map_or(time, |best| best.min(time)));
        }
        timings.calls += 1;
        if timings.calls == ROUND {
            *timings = Timings::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mapped_calls(routes: &Routes, copied: u64, mapped: u64) -> u32 {
        let call = |_: &u32| {
            let route = routes.choose(4096);
            routes.report(
                4096,
                route,
                Duration::from_micros(if route == Route::Mapped { mapped } else { copied }),
            );
            route == Route::Mapped
        };
        (0..ROUND).filter(call).count() as u32
    }

    #[test]
    fn each_round_settles_on_the_faster_route() {
        let routes = Routes::default();
        assert_eq!(mapped_calls(&routes, 15, 11), ROUND - TRIALS);
        assert_eq!(mapped_calls(&routes, 15, 16), TRIALS);
        assert_eq!(mapped_calls(&routes, 15, 500), 1);
        assert_eq!(mapped_calls(&routes, 15, 14), ROUND - TRIALS);
    }
}
