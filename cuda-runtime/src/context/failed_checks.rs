//! Gives logs to checked launches, and makes errors of the failures in them.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::state::Context;
use crate::backend::Failure;
use crate::check::{Collector, FailedLaunch, Log, Role, Source, Watch, describe};
use crate::error::{Error, FAILED_CHECK_NOTE, Result};
use crate::order::{Access, Claim, Timeline, Tracker};

/// A fault's report gives at most this many failed checks.
const IN_A_FAULT: usize = 3;
/// At most this many uncollected errors are printed, and the rest are counted.
const AT_EXIT: usize = 16;

impl Context {
    /// A log for work on `timeline`.
    pub fn lease_log(&self, timeline: &Arc<Timeline>, role: Role) -> Result<Arc<Log>> {
        if let Some(log) = self.checks.reuse(timeline, role) {
            return Ok(log);
        }
        let ring =
            self.backend.allocate_mapped(Log::RING_WORDS).map_err(|failure| match failure {
                Failure::OutOfMemory if self.gpu().is_some() => {
                    Error::OutOfHostMemory { requested: 8 * Log::RING_WORDS as u128 }
                }
                failure => self.error_from(failure),
            })?;
        // SAFETY: the ring is new, and unless a log takes it over, nothing has used it.
        let log = unsafe {
            self.call_reclaiming_memory(|backend| Log::create(backend, ring))
                .and_then(|log| log.map_err(|failure| self.error_from(failure)))
                .inspect_err(|_| self.backend.free_mapped(ring))
        }?;
        Ok(self.checks.add(log, timeline, role))
    }

    /// While this is false, no call has a failed check to return or a claim to pass on.
    #[inline]
    pub fn has_open_claims(&self) -> bool {
        self.has_open_claims.load(Relaxed)
    }

    /// Notes a checked launch, before its ticket is submitted.
    #[inline]
    pub fn add_checked(&self, tracker: &mut Tracker, timeline: &Arc<Timeline>, ticket: u64) {
        tracker.ledger.lineage.add_checked(timeline, ticket);
        self.has_open_claims.store(true, Relaxed);
    }

    /// Takes the failures of the claimed work, for which the caller has waited.
    pub fn take_failures(&self, claims: &[Claim]) -> Option<FailedLaunch> {
        self.read_failures(claims, Some(Collector::Blocking))
    }

    /// Closes the claims that have no failure left. A `collector` first takes those that they have.
    fn read_failures(
        &self,
        claims: &[Claim],
        collector: Option<Collector>,
    ) -> Option<FailedLaunch> {
        if !claims.iter().any(Claim::is_open) {
            return None;
        }
        // A claim can close only when its work is known to be done.
        for claim in claims {
            claim.timeline.poll_ticket(claim.ticket);
        }
        let failure = self.checks.read(claims, collector);
        if claims.iter().any(|claim| !claim.timeline.has_checks()) {
            let mut tracker = self.tracker();
            self.has_open_claims.store(tracker.ledger.lineage.forget_settled(), Relaxed);
        }
        failure
    }

    /// Fails if a check has failed in the claimed work, for which the caller has waited.
    pub fn collect_failures(&self, claims: &[Claim]) -> Result<()> {
        self.fail_with(self.take_failures(claims))
    }

    /// Fails if a check has failed in the work behind what the caller has just downloaded.
    #[inline]
    pub fn collect_failures_of_writers(&self, access: Access) -> Result<()> {
        if !self.has_open_claims() {
            return Ok(());
        }
        self.collect_failures(&self.claims_of_writers(access))
    }

    /// The work whose failed checks a download of these bytes returns.
    pub fn claims_of_writers(&self, access: Access) -> Vec<Claim> {
        self.tracker().ledger.lineage.writers(access)
    }

    /// Whether `collect_watched` could fail, for work that is done. It takes no failure.
    pub fn may_have_failed(&self, watch: &Watch) -> bool {
        self.read_failures(&watch.claims, None);
        // In this order, because a claim closes only after the watch has got its copy.
        watch.claims.iter().any(Claim::is_open) || watch.failure().is_some()
    }

    /// Fails if a check has failed in the watched work, for which the caller's future has waited.
    pub fn collect_watched(&self, watch: &Watch) -> Result<()> {
        // The watch gets a copy of what this takes, after what other calls have taken.
        self.read_failures(&watch.claims, Some(Collector::Future));
        self.fail_with(watch.failure())
    }

    pub fn fail_with(&self, failure: Option<FailedLaunch>) -> Result<()> {
        failure.map_or(Ok(()), |failure| Err(self.check_error(&failure)))
    }

    /// Waits for the checked launches, and prints the failures that no call has returned. A
    /// simulator needs no `deadline`, because it ends an endless kernel itself.
    pub fn print_uncollected_failures(&self, deadline: Option<Instant>) {
        if !self.checks.is_in_use() {
            return;
        }
        for timeline in self.timelines().iter().filter(|timeline| timeline.has_checks()) {
            let ticket = timeline.last_checked().min(timeline.submitted());
            // After a fault, the logs still hold what failed before it.
            match deadline {
                Some(deadline) => timeline.wait_until(ticket, deadline),
                None => drop(timeline.wait(ticket)),
            }
        }
        for failure in self.checks.take_all(AT_EXIT) {
            let _ = writeln!(
                std::io::stderr(),
                "error: {}\nhelp: no call returned this error; `synchronize` the stream to get it",
                self.check_error(&failure)
            );
        }
    }

    /// The lines that a fault's report gains, because a failed check may have caused the fault.
    pub(super) fn failures_before_fault(&self) -> String {
        let note = |failure| format!("{FAILED_CHECK_NOTE}{}", self.check_error(failure));
        self.checks.take_latest(IN_A_FAULT).iter().map(note).collect()
    }

    #[cold]
    fn check_error(&self, failure: &FailedLaunch) -> Error {
        let function = self.loaded.functions.get(failure.record.tags.kernel);
        describe(failure, function.map_or(Source::UNKNOWN, |function| function.source))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.print_uncollected_failures(None);
    }
}
