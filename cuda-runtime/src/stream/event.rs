//! Events: points in a stream's work, to wait for or to time.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::allocation::MemoryUse;
use super::enqueue::Operation;
use super::handle::Stream;
use crate::backend::{Command, EventId, Object, Outcome};
use crate::check::Watch;
use crate::context::Context;
use crate::error::Result;
use crate::order::{Claim, Flow, Timeline};

/// A CUDA event: a point in a stream's work, to wait for or to time. [`Stream::record`] makes one.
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
pub struct Event(Arc<EventState>);

/// What an event shares with its futures.
struct EventState {
    context: Arc<Context>,
    id: EventId,
    timeline: Arc<Timeline>,
    /// The event comes after this ticket.
    ticket: u64,
    /// The work whose failed checks a wait for the event returns.
    watch: Arc<Watch>,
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
        // SAFETY: there is no command.
        unsafe { self.record_after([], None, true, self.open_claims(None)) }
    }

    /// Enqueues `command` and an event after it, as one operation that is `Flow::Independent`.
    /// After an error the command does not run, or the device has stopped.
    ///
    /// # Safety
    ///
    /// As for `enqueue`.
    pub(crate) unsafe fn record_after<const N: usize>(
        &self,
        uses: [Option<MemoryUse<'_>>; N],
        command: Option<Command<'_>>,
        timed: bool,
        claims: Vec<Claim>,
    ) -> Result<Event> {
        let mut event = self.new_event_state(timed, claims)?;
        let (context, submit_state) = (self.context(), &mut *self.lock_for_submit()?);
        event.ticket = self.0.timeline.submitted() + 1;
        let (uses, flow) = (uses.into_iter(), Flow::Independent);
        let operation = Operation { uses, variables: &[], sites: &[], flow };
        // SAFETY: the caller vouches for `command`, and the recording names no memory.
        unsafe {
            let submit = || {
                let record = Command::Record(event.id);
                let Some(command) = command else { return self.submit(record) };
                self.submit(command)?;
                // Without the event, nothing would tell when the command is done with its memory.
                context.backend.submit(self.id(), record).map_err(|it| context.fault_from(it))
            };
            self.enqueue_locked(submit_state, operation, || Ok(()), submit)
        }?;
        Ok(Event(Arc::new(event)))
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
        let (own, other) = (self.context(), event.context());
        if Arc::ptr_eq(own, other) || (own.gpu().is_some() && other.gpu().is_some()) {
            // SAFETY: the command names no memory, and the driver shares events between GPUs.
            unsafe { self.enqueue_untracked(&[Command::Wait(event.id())]) }?;
        } else {
            event.wait()?;
        }
        if Arc::ptr_eq(own, other) {
            self.inherit(&event.watch().claims);
        }
        Ok(())
    }

    /// An event that has yet to be recorded on this stream.
    pub(crate) fn new_event(&self, timed: bool) -> Result<Event> {
        Ok(Event(Arc::new(self.new_event_state(timed, Vec::new())?)))
    }

    fn new_event_state(&self, timed: bool, claims: Vec<Claim>) -> Result<EventState> {
        let (context, timeline) = (self.context().clone(), self.0.timeline.clone());
        let id = context.call(|backend| backend.create_event(timed))?;
        let watch = context.checks.watch(claims);
        Ok(EventState { context, id, ticket: timeline.submitted(), timeline, watch })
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
        self.context().collect_failures(&self.watch().claims)
    }

    fn wait(&self) -> Result<()> {
        self.context().call(|backend| backend.synchronize_event(self.id()))?;
        self.0.timeline.mark_complete(self.0.ticket);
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
        let EventState { context, id, timeline, ticket, .. } = &*self.0;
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
        self.0.id
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    pub(crate) fn watch(&self) -> &Arc<Watch> {
        &self.0.watch
    }

    /// The id of the stream's timeline, and the event's ticket on it.
    pub(crate) fn position(&self) -> (u64, u64) {
        (self.0.timeline.id, self.0.ticket)
    }

    /// Another handle to the same event.
    pub(crate) fn share(&self) -> Self {
        Self(self.0.clone())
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
