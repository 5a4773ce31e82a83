//! Events: points in a stream's work, to wait for or to time.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::handle::Stream;
use crate::backend::{Command, EventId, Object};
use crate::context::Context;
use crate::error::Result;
use crate::order::{Claim, Timeline};

/// A CUDA event: a point in a stream's work, to wait for or to time. [`Stream::record`] makes one.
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
    context: Arc<Context>,
    id: EventId,
    timeline: Arc<Timeline>,
    /// The event comes after this ticket.
    ticket: u64,
    /// The work whose failed checks a wait for the event returns.
    claims: Vec<Claim>,
}

impl Stream {
    /// Records an event after the work enqueued so far, like `cudaEventRecord`.
    ///
    /// [`Event`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::Capture`](crate::Error::Capture) on the stream of a [capture](Self::capture), and
    /// the [common errors](crate::Error#common-errors).
    pub fn record(&self) -> Result<Event> {
        self.refuse_in_capture("`record`")?;
        let mut event = self.new_event(true)?;
        event.claims = self.open_claims(None);
        // SAFETY: the command names no memory.
        unsafe { self.enqueue_untracked(&[Command::Record(event.id)]) }?;
        Ok(event)
    }

    /// Makes the work that is enqueued on this stream from now on wait for `event`, like
    /// `cudaStreamWaitEvent`.
    ///
    /// Work on buffers is ordered without this call. Use it for dependencies that the runtime
    /// cannot see, such as accesses through a [`DevicePtr`](crate::DevicePtr).
    ///
    /// The event may belong to another device. If one of the two devices is a simulator, this call
    /// then blocks until the event is reached.
    ///
    /// # Errors
    ///
    /// [`Error::Capture`](crate::Error::Capture) on the stream of a [capture](Self::capture), and
    /// the [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let (producer, consumer) = (device.new_stream()?, device.new_stream()?);
    /// let mut buffer = device.upload(&[1, 2])?;
    /// producer.zero(&mut buffer)?;
    /// consumer.wait(&producer.record()?)?;
    /// // SAFETY: `consumer` waits for the zeroing, and `buffer` is not used while `alias` lives.
    /// let alias = unsafe { consumer.buffer_from_raw(buffer.as_ptr(), 2) }?;
    /// assert_eq!(alias.to_vec()?, [0, 0]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.refuse_in_capture("`wait`")?;
        let (own, other) = (self.context(), &event.context);
        if Arc::ptr_eq(own, other) || (own.gpu().is_some() && other.gpu().is_some()) {
            // SAFETY: the command names no memory, and the driver shares events between GPUs.
            unsafe { self.enqueue_untracked(&[Command::Wait(event.id)]) }?;
        } else {
            event.wait()?;
        }
        if Arc::ptr_eq(own, other) {
            self.inherit(&event.claims);
        }
        Ok(())
    }

    /// An event that has yet to be recorded on this stream.
    pub(crate) fn new_event(&self, timed: bool) -> Result<Event> {
        let (context, timeline) = (self.context().clone(), self.0.timeline.clone());
        let id = context.call(|backend| backend.create_event(timed))?;
        Ok(Event { context, id, ticket: timeline.submitted(), timeline, claims: Vec::new() })
    }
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
        self.context.collect_failures(&self.claims)
    }

    fn wait(&self) -> Result<()> {
        self.context.call(|backend| backend.synchronize_event(self.id))?;
        self.timeline.mark_complete(self.ticket);
        Ok(())
    }

    /// Waits for both events, and returns the time on the device from `earlier` to this event, or
    /// zero if this event came first.
    ///
    /// [`Event`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice) if the events belong to different devices,
    /// and the errors of [`synchronize`](Self::synchronize) for either event.
    pub fn elapsed_since(&self, earlier: &Event) -> Result<Duration> {
        self.context.require_same_device(&earlier.context, || "the earlier event".into())?;
        earlier.wait()?;
        self.wait()?;
        self.context.collect_failures(&[&earlier.claims[..], &self.claims].concat())?;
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
///
/// # Errors
///
/// Only the [common errors](crate::Error#common-errors).
pub fn is_done(event: &Event) -> Result<bool> {
    event.context.call(|backend| backend.is_event_complete(event.id))
}
