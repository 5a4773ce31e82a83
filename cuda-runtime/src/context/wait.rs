//! Blocks the host until work on the device's streams is done.

use super::state::Context;
use crate::error::Result;
use crate::order::Access;

impl Context {
    /// Waits for the work on all this context's streams. `cuCtxSynchronize` would also wait for
    /// other libraries, and invalidate any capture that is under way.
    pub fn wait_for_all(&self) -> Result<()> {
        let waited =
            self.timelines().iter().try_for_each(|timeline| timeline.wait(timeline.submitted()));
        waited.map_err(|failure| self.error_from(failure))
    }

    /// Blocks until the host may make this access. It asks the backend even after a fault, so that
    /// on return the device is either done with the memory or has stopped.
    pub fn wait_for(&self, access: Access) -> Result<()> {
        let unfinished_conflicts = self.tracker().ledger.unfinished_conflicts(access);
        let waited =
            unfinished_conflicts.iter().try_for_each(|(timeline, ticket)| timeline.wait(*ticket));
        waited.map_err(|failure| self.fault_from(failure))
    }
}
