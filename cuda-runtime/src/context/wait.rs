//! Blocks the host until work on the device's streams is done.

use super::state::Context;
use crate::error::Result;
use crate::order::{Access, Claim};

impl Context {
    /// Waits for the work on all this context's streams. `cuCtxSynchronize` would also wait for
    /// other libraries, and invalidate any capture that is under way.
    pub fn wait_for_all(&self) -> Result<()> {
        let waited =
            self.timelines().iter().try_for_each(|timeline| timeline.wait(timeline.submitted()));
        waited.map_err(|failure| self.error_from(failure))
    }

    /// As `wait_for_all`, but it also waits for what other libraries have put on those streams, and
    /// fails if a check has failed on any of them.
    pub fn synchronize_all(&self) -> Result<()> {
        self.check_fault()?;
        let timelines = self.timelines();
        let claims =
            Vec::from_iter(timelines.iter().filter(|it| it.has_checks()).map(|timeline| {
                let ticket = timeline.last_checked().min(timeline.submitted());
                Claim { timeline: timeline.clone(), thread: None, ticket }
            }));
        let waited = timelines.iter().try_for_each(|timeline| timeline.wait_for_stream());
        waited.map_err(|failure| self.error_from(failure))?;
        self.collect_failures(&claims)
    }

    /// Blocks until the host may make this access. It asks the backend even after a fault, so that
    /// on return the device is either done with the memory or has stopped.
    pub fn wait_for(&self, access: Access) -> Result<()> {
        let unfinished_conflicts = self.tracker().ledger.unfinished_conflicts(access);
        let waited =
            unfinished_conflicts.iter().try_for_each(|(timeline, ticket)| timeline.wait(*ticket));
        waited
            .map_err(|failure| self.check_fault().err().unwrap_or_else(|| self.fault_from(failure)))
    }
}
