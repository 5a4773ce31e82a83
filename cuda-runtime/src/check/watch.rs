//! `Watch`: lets every future that waits for a failed launch return its error.
//!
//! A failure is taken from `Pending` once. The watches whose work includes it then get a copy.

use std::sync::{Arc, Mutex, Weak};

use super::pending::FailedLaunch;
use crate::lock::lock;
use crate::order::Claim;

/// The work before an event, and what other calls have taken of its failures.
pub(crate) struct Watch {
    pub claims: Vec<Claim>,
    /// Each future of the event holds a clone. Unlike the watch, that keeps nothing of the device.
    pub awaiters: Arc<()>,
    failure: Mutex<Option<FailedLaunch>>,
}

impl Watch {
    pub(super) fn new(claims: Vec<Claim>) -> Arc<Self> {
        Arc::new(Self { claims, awaiters: Arc::new(()), failure: Mutex::new(None) })
    }

    pub fn failure(&self) -> Option<FailedLaunch> {
        *lock(&self.failure)
    }
}

/// The kind of call that takes a failure.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Collector {
    /// Only the futures that exist get a copy, so one made afterwards does not repeat the error.
    Blocking,
    /// Each event gets a copy, so the results do not depend on when an executor starts its tasks.
    Future,
}

/// The watches that may still get a failure.
#[derive(Default)]
pub(super) struct Watches(Vec<Weak<Watch>>);

impl Watches {
    pub fn add(&mut self, watch: &Arc<Watch>) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|it| it.upgrade().is_some_and(|it| it.claims.iter().any(Claim::is_open)));
            self.0.reserve(self.0.len());
        }
        self.0.push(Arc::downgrade(watch));
    }

    /// Copies a failure that `collector` takes to the watches with a claim that `includes` it.
    pub fn share(
        &self,
        failure: FailedLaunch,
        collector: Collector,
        includes: impl Fn(&Claim) -> bool,
    ) {
        for watch in self.0.iter().filter_map(Weak::upgrade) {
            if (collector == Collector::Future || Arc::strong_count(&watch.awaiters) > 1)
                && watch.claims.iter().any(&includes)
            {
                let known = &mut *lock(&watch.failure);
                *known = Some(known.map_or(failure, |known| known.followed_by(failure)));
            }
        }
    }
}
