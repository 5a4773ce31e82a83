//! Waits for a stream before memory that it uses is handed back.

use crate::error::Result;
use crate::stream::Stream;

/// On drop, waits for the stream if it is still `busy`. Even after an error or a panic, the device
/// must not be left copying to or from memory that is about to be handed back.
pub(crate) struct SyncGuard<'a> {
    pub stream: &'a Stream,
    pub busy: bool,
}

impl SyncGuard<'_> {
    pub fn wait(&mut self) -> Result<()> {
        if self.busy {
            self.stream.wait_until_idle()?;
            self.busy = false;
        }
        Ok(())
    }
}

impl Drop for SyncGuard<'_> {
    fn drop(&mut self) {
        if self.busy {
            let _ = self.stream.context().backend.synchronize(self.stream.id());
        }
    }
}
