//! Events: points in a stream's work, to wait for or to time.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::handle::Stream;
use crate::backend::{Command, EventId, Object};
use crate::context::Context;
use crate::error::Result;
use crate::order::Timeline;

/// A point in a stream's work, from [`Stream::record`].
pub struct Event {
    context: Arc<Context>,
    id: EventId,
    timeline: Arc<Timeline>,
    /// The event comes after this ticket.
    ticket: u64,
}

impl Stream {
    /// Marks the point after the work enqueued so far.
    pub fn record(&self) -> Result<Event> {
        self.refuse_in_capture("`record`")?;
        let event = self.new_event(true)?;
        // SAFETY: the command names no memory.
        unsafe { self.enqueue_untracked(&[Command::Record(event.id)]) }?;
        Ok(event)
    }

    /// Makes the work enqueued from now on wait for `event`, which may be another device's.
    ///
    /// Buffers need no such call. It is for order that the runtime cannot see, as through a
    /// [`DevicePtr`](crate::DevicePtr).
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.refuse_in_capture("`wait`")?;
        let (own, other) = (self.context(), &event.context);
        if Arc::ptr_eq(own, other) || (own.gpu().is_some() && other.gpu().is_some()) {
            // SAFETY: the command names no memory, and the driver shares events between GPUs.
            unsafe { self.enqueue_untracked(&[Command::Wait(event.id)]) }
        } else {
            event.synchronize()
        }
    }

    /// An event that has yet to be recorded on this stream.
    pub(crate) fn new_event(&self, timed: bool) -> Result<Event> {
        let (context, timeline) = (self.context().clone(), self.0.timeline.clone());
        let id = context.call(|backend| backend.create_event(timed))?;
        Ok(Event { context, id, ticket: timeline.submitted(), timeline })
    }
}

impl Event {
    /// Blocks until the stream has reached this point.
    pub fn synchronize(&self) -> Result<()> {
        self.context.call(|backend| backend.synchronize_event(self.id))?;
        self.timeline.mark_complete(self.ticket);
        Ok(())
    }

    /// Waits for both events, and gives the device's time from `earlier` to this one, or zero if
    /// this one came first.
    pub fn elapsed_since(&self, earlier: &Event) -> Result<Duration> {
        self.context.require_same_device(&earlier.context, || "the earlier event".into())?;
        earlier.synchronize()?;
        self.synchronize()?;
        self.context.call(|backend| backend.elapsed(earlier.id, self.id))
    }

    /// The `CUevent`, valid while this event lives, or `None` on the simulator.
    pub fn as_raw(&self) -> Option<*mut c_void> {
        self.context.gpu().map(|_| std::ptr::with_exposed_provenance_mut(self.id.0))
    }

    pub(crate) fn id(&self) -> EventId {
        self.id
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is its only owner, and waits that are enqueued outlive an event.
        unsafe { self.context.backend.destroy(Object::Event(self.id)) };
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event(on {})", self.context)
    }
}

/// Whether the stream has reached `event`. It never blocks, which lets tests see what overlaps.
pub fn is_done(event: &Event) -> Result<bool> {
    event.context.call(|backend| backend.is_event_complete(event.id))
}
