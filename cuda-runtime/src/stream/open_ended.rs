//! Orders the accesses of memory that is lent to cudarc.
//!
//! The runtime does not see the work that another library enqueues, so the ledger holds one entry
//! without an end for as long as the loan lasts.

use super::allocation::MemoryUse;
use super::handle::Stream;
use crate::backend::Object;
use crate::error::Result;
use crate::lock::lock;

impl Stream {
    /// Orders an access that another library goes on making on this stream until `end_open_ended`.
    pub(crate) fn begin_open_ended(&self, used: MemoryUse<'_>) -> Result<()> {
        if self.is_capturing() {
            lock(&self.0.submit_state).loans += 1;
            return self.enqueue_waits(used).inspect_err(|_| self.end_open_ended(used));
        }
        self.enqueue_waits(used)?;
        self.context().tracker().ledger.begin_open_ended(used.access, &self.0.timeline);
        Ok(())
    }

    pub(crate) fn end_open_ended(&self, used: MemoryUse<'_>) {
        if self.is_capturing() {
            let submit_state = &mut *lock(&self.0.submit_state);
            submit_state.loans -= 1;
            if submit_state.loans == 0 && submit_state.recording.is_none() {
                self.discard_capture();
            }
            return;
        }
        // This fails only when the device has stopped.
        let _ = self.enqueue_waits(used);
        self.context().tracker().ledger.end_open_ended(used.access, &self.0.timeline);
    }

    /// Ends a capture that was left open for a loan, if it was.
    fn discard_capture(&self) {
        let backend = &self.context().backend;
        if let Ok(graph) = backend.end_capture(self.id()) {
            // SAFETY: nothing else has seen it.
            unsafe { backend.destroy(Object::Graph(graph)) };
        }
    }
}
