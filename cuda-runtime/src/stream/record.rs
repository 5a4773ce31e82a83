//! Puts events on a stream, and makes a stream wait for one.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use super::allocation::MemoryUse;
use super::enqueue::Operation;
use super::event::{Event, EventState};
use super::handle::Stream;
use crate::backend::Command;
use crate::error::Result;
use crate::lock::lock;
use crate::order::{Claim, Flow};

/// After this many events in a row, further ones share the last until the stream has reached it.
/// Each timed event takes a place in the driver's queue, and a full queue blocks the caller. So any
/// number of tasks can await one busy stream.
const EVENTS_IN_A_ROW: u32 = 16;

/// The latest events from `record` on one stream, with no other work between them.
#[derive(Default)]
pub(super) struct EventRun {
    last: Weak<EventState>,
    ticket: u64,
    len: u32,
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
        let (context, claims) = (self.context(), self.open_claims(None));
        if let Some(state) = self.event_to_share()
            && !context.call(|backend| backend.is_event_complete(state.id))?
        {
            return Ok(Event { state, watch: context.checks.watch(claims) });
        }
        // SAFETY: there is no command.
        let event = unsafe { self.record_after(None, None, true, claims) }?;
        let (run, ticket) = (&mut lock(&self.0.submit_state).event_run, event.state.ticket);
        let len = if run.ticket + 1 == ticket { run.len.saturating_add(1) } else { 1 };
        *run = EventRun { last: Arc::downgrade(&event.state), ticket, len };
        Ok(event)
    }

    /// The last event of a long run, unless the stream may have got work after it.
    fn event_to_share(&self) -> Option<Arc<EventState>> {
        let run = &lock(&self.0.submit_state).event_run;
        let is_last =
            run.ticket == self.0.timeline.submitted() && !self.0.is_exposed.load(Ordering::Relaxed);
        (is_last && run.len >= EVENTS_IN_A_ROW).then(|| run.last.upgrade())?
    }

    /// Enqueues `command` and an event after it, as one operation that is `Flow::Independent`.
    /// After an error the command does not run, or the device has stopped.
    ///
    /// # Safety
    ///
    /// As for `enqueue`.
    pub(crate) unsafe fn record_after(
        &self,
        used: Option<MemoryUse<'_>>,
        command: Option<Command<'_>>,
        timed: bool,
        claims: Vec<Claim>,
    ) -> Result<Event> {
        let (mut state, watch) =
            (self.new_event_state(timed)?, self.context().checks.watch(claims));
        let (context, submit_state) = (self.context(), &mut *self.lock_for_submit()?);
        state.ticket = self.0.timeline.submitted() + 1;
        let (uses, flow) = ([used].into_iter(), Flow::Independent);
        let operation = Operation { uses, variables: &[], sites: &[], flow };
        // SAFETY: the caller vouches for `command`, and the recording names no memory.
        unsafe {
            let submit = || {
                let record = Command::Record(state.id);
                let Some(command) = command else { return self.submit(record) };
                self.submit(command)?;
                // Without the event, nothing would tell when the command is done with its memory.
                context.backend.submit(self.id(), record).map_err(|it| context.fault_from(it))
            };
            self.enqueue_locked(submit_state, operation, || Ok(()), submit)
        }?;
        Ok(Event { state: Arc::new(state), watch })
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

    /// An untimed event that has yet to be recorded on this stream.
    pub(crate) fn new_event(&self) -> Result<Event> {
        let state = Arc::new(self.new_event_state(false)?);
        Ok(Event { state, watch: self.context().checks.watch(Vec::new()) })
    }

    fn new_event_state(&self, timed: bool) -> Result<EventState> {
        let (context, timeline) = (self.context().clone(), self.0.timeline.clone());
        let id = context.call(|backend| backend.create_event(timed))?;
        Ok(EventState { context, id, ticket: timeline.submitted(), timeline })
    }
}
