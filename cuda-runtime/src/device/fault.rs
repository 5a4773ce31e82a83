//! Turns a backend's failure into an error, and remembers the first fault.

use std::sync::Arc;

use super::Context;
use crate::backend::Failure;
use crate::error::{Error, FaultKind, LaunchSite, Result};
use crate::stream::Timeline;

/// The most launch sites that are kept. Past it, some go unnamed.
const SITES: usize = 64;

/// The latest launch from each call site on each stream, in the order of their first launches.
pub(crate) struct InFlight(Vec<(LaunchSite, Arc<Timeline>, u64)>);

impl Default for InFlight {
    fn default() -> Self {
        Self(Vec::with_capacity(SITES))
    }
}

impl InFlight {
    #[inline]
    pub fn add(&mut self, site: LaunchSite, timeline: &Arc<Timeline>, ticket: u64) {
        let known = self.0.iter_mut().rev().find(|(known, on, _)| {
            std::ptr::eq(known.location, site.location)
                && std::ptr::eq(known.kernel, site.kernel)
                && Arc::ptr_eq(on, timeline)
        });
        match known {
            Some((.., latest)) => *latest = ticket,
            None => self.push(site, timeline, ticket),
        }
    }

    #[inline(never)]
    fn push(&mut self, site: LaunchSite, timeline: &Arc<Timeline>, ticket: u64) {
        if self.0.len() == SITES {
            self.0.retain(|(_, on, ticket)| !on.is_complete(*ticket));
        }
        if self.0.len() == SITES {
            // Both ends are kept: a fault comes from the oldest work if the queues are long, and
            // from the newest if the host has merely not looked for a while.
            self.0.remove(SITES / 2);
        }
        self.0.push((site, timeline.clone(), ticket));
    }

    fn unfinished(&self) -> Vec<LaunchSite> {
        let mut sites = Vec::new();
        for (site, on, ticket) in &self.0 {
            if !on.is_complete(*ticket) && !sites.contains(site) {
                sites.push(*site);
            }
        }
        sites
    }
}

impl Context {
    /// Repeats the first fault, if there was one.
    #[inline]
    pub fn check(&self) -> Result<()> {
        #[cold]
        fn repeat(fault: &Error) -> Error {
            fault.clone()
        }
        match self.fault.get() {
            None => Ok(()),
            Some(fault) => Err(repeat(fault)),
        }
    }

    pub fn explain(&self, failure: Failure) -> Error {
        self.explain_launch(failure, &[])
    }

    /// `submitting` are the launches of the operation that failed.
    #[cold]
    pub fn explain_launch(&self, failure: Failure, submitting: &[LaunchSite]) -> Error {
        if let Err(first) = self.check() {
            return first;
        }
        let simulated = self.gpu().is_none();
        match failure {
            Failure::Fault { kind, report } => {
                // The simulator fails in the very launch that is at fault.
                let exact = simulated && !submitting.is_empty();
                let launches =
                    if exact { submitting.to_vec() } else { self.books().in_flight.unfinished() };
                self.fault
                    .get_or_init(|| Error::Fault { kind, launches, report, simulated })
                    .clone()
            }
            Failure::OutOfMemory => self.out_of_memory(0),
            Failure::Unsupported(reason) => Error::Unsupported { reason },
            Failure::Driver { call, code, description } => {
                Error::Driver { call, code, description }
            }
        }
    }

    /// Stops the device over a failure that leaves the order of its work unknown.
    pub fn abandon(&self, failure: Failure) -> Error {
        self.explain(match failure {
            Failure::Fault { .. } => failure,
            _ => Failure::Fault { kind: FaultKind::Other, report: failure.to_string() },
        })
    }

    pub fn out_of_memory(&self, requested: u128) -> Error {
        let (free, total) =
            (self.backend.free_memory().unwrap_or(0), self.backend.description().total_memory);
        Error::OutOfMemory { requested, free, total }
    }
}
