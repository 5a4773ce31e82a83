//! Enqueues checked launches, and collects the failures of a stream's work.

use std::sync::Arc;

use super::allocation::MemoryUse;
use super::enqueue::capture_has_ended;
use super::handle::{Stream, SubmitState};
use crate::check::{FailedLaunch, Header, Log, Role, Tags};
use crate::error::{LaunchSite, Result};
use crate::lock::lock;
use crate::order::{Access, Claim, ThreadToken};

/// What a stream needs to know about a checked launch.
#[derive(Clone, Copy)]
pub(crate) struct CheckedLaunch<'a> {
    pub site: LaunchSite,
    /// The kernel's `TableKey`.
    pub kernel: usize,
    pub is_cooperative: bool,
    /// The log to use in place of the stream's.
    pub own_log: Option<&'a Arc<Log>>,
}

impl Stream {
    /// As `enqueue_with`, and `submit` gets the header of the kernel's hidden parameter.
    ///
    /// # Safety
    ///
    /// As for `enqueue`. An `own_log` is kept until the stream has run the launch.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn enqueue_checked<'a>(
        &self,
        uses: impl Iterator<Item = Option<MemoryUse<'a>>>,
        variables: Option<Access>,
        launch: CheckedLaunch<'_>,
        submit: impl FnOnce(Header) -> Result<()>,
    ) -> Result<()> {
        let CheckedLaunch { site, kernel, is_cooperative, own_log } = launch;
        let submit_state = &mut *self.lock_for_submit()?;
        let log = match own_log.or(submit_state.log.as_ref()) {
            Some(log) => log,
            None => self.attach_log(submit_state)?,
        };
        let (ticket, thread) = (self.0.timeline.submitted() + 1, ThreadToken::current());
        let header =
            log.next_header(Tags { ticket, thread, kernel, location: Some(site.location) });
        let reset = is_cooperative.then(|| log.reset_grid_sync());
        // SAFETY: the caller vouches for the launch. Only this stream's work uses the log, which
        // goes to no other user until that work is done.
        unsafe {
            self.enqueue_locked(
                submit_state,
                uses,
                variables,
                &[site],
                || Ok(()),
                #[inline(always)]
                || {
                    if let Some(reset) = reset {
                        self.submit(reset, &[])?;
                    }
                    submit(header)
                },
            )
        }
    }

    /// Gives the stream a log, at its first checked launch. That of a capture goes to its graph.
    #[cold]
    fn attach_log<'s>(&self, submit_state: &'s mut SubmitState) -> Result<&'s Arc<Log>> {
        let (context, timeline) = (self.context(), &self.0.timeline);
        if !self.is_capturing() {
            let log = context.lease_log(timeline, Role::Stream)?;
            timeline.mark_checked();
            return Ok(submit_state.log.insert(log));
        }
        if submit_state.recording.is_none() {
            return Err(capture_has_ended());
        }
        let log = context.lease_log(timeline, Role::Capture)?;
        // SAFETY: the stream is locked, and only collects the command for a graph that keeps the log.
        unsafe { self.submit(log.reset_status(), &[]) }?;
        Ok(submit_state.log.insert(log))
    }

    /// A log for one launch with host slices, so that no other launch can fill it and no other
    /// thread can take the launch's error.
    pub(crate) fn lease_own_log(&self) -> Result<Arc<Log>> {
        self.context().lease_log(&self.0.timeline, Role::Launch)
    }

    /// Whether work on this stream may have left a failure to collect.
    #[inline]
    pub(crate) fn has_checks(&self) -> bool {
        self.0.timeline.has_checks()
    }

    /// For a launch with host slices that has waited for the stream: fails if a check has failed in
    /// it, or in earlier work of this thread on this stream.
    pub(crate) fn collect_own_failures(&self, own_log: Option<&Arc<Log>>) -> Result<()> {
        let (context, thread) = (self.context(), Some(ThreadToken::current()));
        let claim = || Claim { timeline: self.0.timeline.clone(), thread, ticket: u64::MAX };
        let earlier = self.has_checks().then(|| context.checks.take(&[claim()])).flatten();
        let own = own_log.and_then(|log| context.checks.take_own(log));
        context.fail_with(earlier.into_iter().chain(own).reduce(FailedLaunch::followed_by))
    }

    /// Frees the device's logs that are not in use, and this stream's if its work is done.
    pub(crate) fn release_logs(&self) {
        {
            let submit_state = &mut *lock(&self.0.submit_state);
            if submit_state.log.is_some()
                && self.wait_until_idle().is_ok()
                && let Some(log) = submit_state.log.take()
            {
                self.context().checks.retire(log);
            }
        }
        self.context().checks.release();
    }
}
