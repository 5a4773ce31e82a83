//! Events: points in a stream's work, to wait for or to time.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::backend::{EventId, Object, Outcome};
use crate::check::Watch;
use crate::context::Context;
use crate::error::Result;
use crate::order::Timeline;

/// A CUDA event: a point in a stream's work, to wait for or to time.
/// [`Stream::record`](crate::Stream::record) makes one.
///
/// In async code, [`.await`](#impl-IntoFuture-for-Event) the event in place of calling `synchronize`.
///
/// # Examples
///
/// ```
/// # let device = cuda_runtime::Device::auto()?;
/// let mut buffer = device.zeros::<f32>(1024)?;
/// let start = device.record()?;
/// device.zero(&mut buffer)?;
/// let end = device.record()?;
/// println!("zeroing took {:?}", end.elapsed_since(&start)?);
/// assert!(start.elapsed_since(&end)?.is_zero());
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
pub struct Event {
    pub(super) state: Arc<EventState>,
    /// The work whose failed checks a wait for the event returns.
    pub(super) watch: Arc<Watch>,
}

/// The backend's event, which an `Event` shares with its futures.
pub(super) struct EventState {
    pub context: Arc<Context>,
    pub id: EventId,
    pub timeline: Arc<Timeline>,
    /// The event comes after this ticket.
    pub ticket: u64,
}

impl Event {
    /// Blocks until the stream has reached this event.
    ///
    /// # Errors
    ///
    /// [`Error::CheckFailed`](crate::Error::CheckFailed) if a checked launch before the event has
    /// failed and no other call has returned that error, and the
    /// [common errors](crate::Error#common-errors).
    pub fn synchronize(&self) -> Result<()> {
        self.wait()?;
        self.context().collect_failures(&self.watch().claims)
    }

    pub(super) fn wait(&self) -> Result<()> {
        self.context().call(|backend| backend.synchronize_event(self.id()))?;
        self.state.timeline.mark_complete(self.state.ticket);
        Ok(())
    }

    /// Whether the stream has reached this event, like `cudaEventQuery`. It does not block.
    ///
    /// A failed check is left for [`synchronize`](Self::synchronize), which returns at once after
    /// this has returned `true`.
    ///
    /// # Errors
    ///
    /// Only the [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let event = device.record()?;
    /// while !event.is_done()? {
    ///     // Do other work.
    /// }
    /// event.synchronize()?;
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn is_done(&self) -> Result<bool> {
        self.context().call(|_| self.query_backend())
    }

    fn query_backend(&self) -> Outcome<bool> {
        let EventState { context, id, timeline, ticket } = &*self.state;
        let is_done = context.backend.is_event_complete(*id)?;
        if is_done {
            timeline.mark_complete(*ticket);
            if context.loaded.prints() {
                // Only a wait makes the driver write out what kernels have printed.
                context.backend.synchronize_event(*id)?;
            }
        }
        Ok(is_done)
    }

    /// As `is_done`, for a future. After an error the device has stopped.
    pub(crate) fn query(&self) -> Result<bool> {
        self.query_backend().map_err(|failure| self.context().fault_from(failure))
    }

    /// As `query`, but a lazy simulator first runs the work before the event, as nothing else would.
    pub(crate) fn query_or_simulate(&self) -> Result<bool> {
        let context = self.context();
        if context.gpu().is_none() {
            context.backend.synchronize_event(self.id()).map_err(|it| context.fault_from(it))?;
        }
        self.query()
    }

    /// Waits for both events, and returns the time on the device from `earlier` to this event, or
    /// zero if this event came first.
    ///
    /// On the simulator this is the time that the simulation took, which means nothing for a GPU. The first such call
    /// of a process says so on standard error. [`Device::profile`](crate::Device::profile) says why a kernel is slow.
    ///
    /// [`Event`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice) if the events belong to different devices,
    /// and the errors of [`synchronize`](Self::synchronize) for either event.
    pub fn elapsed_since(&self, earlier: &Event) -> Result<Duration> {
        let context = self.context();
        context.require_same_device(earlier.context(), || "the earlier event".into())?;
        earlier.wait()?;
        self.wait()?;
        context.collect_failures(&[&earlier.watch().claims[..], &self.watch().claims].concat())?;
        context.call(|backend| backend.elapsed(earlier.id(), self.id()))
    }

    /// The `CUevent`, valid while this event lives, or `None` on the simulator.
    pub fn as_raw(&self) -> Option<*mut c_void> {
        self.context().gpu().map(|_| std::ptr::with_exposed_provenance_mut(self.id().0))
    }

    pub(crate) fn id(&self) -> EventId {
        self.state.id
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.state.context
    }

    pub(crate) fn watch(&self) -> &Arc<Watch> {
        &self.watch
    }

    /// The id of the stream's timeline, and the event's ticket on it.
    pub(crate) fn position(&self) -> (u64, u64) {
        (self.state.timeline.id, self.state.ticket)
    }

    /// Another handle to the same event.
    pub(crate) fn share(&self) -> Self {
        Self { state: self.state.clone(), watch: self.watch.clone() }
    }
}

impl Drop for EventState {
    fn drop(&mut self) {
        // SAFETY: this is its only owner, and waits that are enqueued outlive an event.
        unsafe { self.context.backend.destroy(Object::Event(self.id)) };
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event(on {})", self.context())
    }
}
