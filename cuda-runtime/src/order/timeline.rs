//! The progress of one stream: which operations have been submitted, and which have finished.
//!
//! Each operation on a stream has a ticket, which is its sequence number from 1 on. An event is
//! recorded only when someone has to wait for a ticket, so work that stays on one stream needs
//! none.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::backend::{Backend, Command, EventId, Object, Outcome, StreamId};
use crate::lock::lock;

/// The ticket of work that another library may add to at any time. Only a new event is sure to
/// cover it.
pub(crate) const OPEN_ENDED: u64 = u64::MAX;

/// A stream keeps this many events, and then reuses the oldest.
const CHECKPOINTS: usize = 32;

pub(crate) struct Timeline {
    pub id: u64,
    backend: Arc<dyn Backend>,
    /// Every ticket up to this one has been submitted to the backend.
    submitted: AtomicU64,
    /// Every ticket up to this one is known to have finished.
    completed: AtomicU64,
    /// The ticket of the latest checked launch whose failure a later call has to collect.
    last_checked: AtomicU64,
    /// Every ticket up to this one has finished, and has left no failed check to collect.
    settled: AtomicU64,
    events: Mutex<Events>,
}

struct Events {
    /// `None` once the stream is gone. Its last checkpoint then covers all its work.
    stream: Option<StreamId>,
    /// Oldest first.
    checkpoints: VecDeque<Checkpoint>,
}

/// An event that completes after every ticket up to `ticket`. If the event is reused while a thread
/// holds the checkpoint, it only completes later.
#[derive(Clone, Copy)]
pub(crate) struct Checkpoint {
    pub ticket: u64,
    pub event: EventId,
}

impl Timeline {
    pub fn new(backend: Arc<dyn Backend>, stream: StreamId) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let events =
            Events { stream: Some(stream), checkpoints: VecDeque::with_capacity(CHECKPOINTS) };
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            backend,
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            last_checked: AtomicU64::new(0),
            settled: AtomicU64::new(0),
            events: Mutex::new(events),
        }
    }

    #[inline]
    pub fn submitted(&self) -> u64 {
        self.submitted.load(Acquire)
    }

    #[inline]
    pub fn mark_submitted(&self, ticket: u64) {
        self.submitted.store(ticket, Release);
    }

    pub fn completed(&self) -> u64 {
        self.completed.load(Acquire)
    }

    pub fn is_complete(&self, ticket: u64) -> bool {
        self.completed() >= ticket
    }

    pub fn mark_complete(&self, ticket: u64) {
        self.completed.fetch_max(ticket, Release);
    }

    /// Whether a launch on this stream may have a failed check left to collect.
    #[inline]
    pub fn has_checks(&self) -> bool {
        !self.is_settled(self.last_checked())
    }

    #[inline]
    pub fn last_checked(&self) -> u64 {
        self.last_checked.load(Relaxed)
    }

    #[inline]
    pub(super) fn mark_checked(&self, ticket: u64) {
        self.last_checked.store(ticket, Relaxed);
    }

    #[inline]
    pub fn is_settled(&self, ticket: u64) -> bool {
        self.settled.load(Relaxed) >= ticket
    }

    pub fn mark_settled(&self, ticket: u64) {
        self.settled.fetch_max(ticket, Relaxed);
    }

    /// The earliest event that covers `ticket`, or `None` if there is nothing to wait for.
    pub fn checkpoint(&self, ticket: u64) -> Outcome<Option<Checkpoint>> {
        self.await_submission(ticket);
        if self.is_complete(ticket) {
            return Ok(None);
        }
        let mut events = lock(&self.events);
        match (
            events.checkpoints.iter().find(|checkpoint| checkpoint.ticket >= ticket),
            events.stream,
        ) {
            (Some(&checkpoint), _) => Ok(Some(checkpoint)),
            (None, Some(stream)) => self.record(&mut events.checkpoints, stream).map(Some),
            (None, None) => Ok(events.checkpoints.back().copied()),
        }
    }

    /// Another thread may hold `ticket` and not have submitted it yet. That thread waits only for
    /// tickets that were claimed before its own, so this ends.
    fn await_submission(&self, ticket: u64) {
        let mut tries = 0u64;
        while ticket != OPEN_ENDED && self.submitted() < ticket {
            tries += 1;
            if tries < 200 {
                std::thread::yield_now();
            } else {
                std::thread::sleep(Duration::from_micros(100));
            }
        }
    }

    fn record(
        &self,
        checkpoints: &mut VecDeque<Checkpoint>,
        stream: StreamId,
    ) -> Outcome<Checkpoint> {
        let ticket = self.submitted();
        let event = match checkpoints.front() {
            Some(oldest) if checkpoints.len() == CHECKPOINTS => {
                let event = oldest.event;
                checkpoints.pop_front();
                event
            }
            _ => self.backend.create_event(false)?,
        };
        // SAFETY: the command names no memory.
        let recorded = unsafe { self.backend.submit(stream, Command::Record(event)) };
        // An event that failed covers nothing, but another thread may still hold it.
        let checkpoint = Checkpoint { ticket: if recorded.is_ok() { ticket } else { 0 }, event };
        checkpoints.push_back(checkpoint);
        recorded.map(|()| checkpoint)
    }

    /// Blocks until `ticket` has finished.
    pub fn wait(&self, ticket: u64) -> Outcome {
        match self.checkpoint(ticket) {
            Ok(None) => Ok(()),
            Ok(Some(checkpoint)) => {
                self.backend.synchronize_event(checkpoint.event)?;
                self.mark_complete(checkpoint.ticket);
                Ok(())
            }
            // Without an event, wait for the whole stream. If the stream is gone, `close` has done
            // so.
            Err(_) => {
                lock(&self.events).stream.map_or(Ok(()), |stream| self.backend.synchronize(stream))
            }
        }
    }

    /// Whether cudarc is capturing a graph on the stream, in which a new checkpoint would end up.
    pub fn is_captured(&self) -> bool {
        #[cfg(feature = "cudarc-0_19")]
        if let Some(stream) = lock(&self.events).stream {
            return self.backend.is_capturing(stream) == Some(true);
        }
        false
    }

    /// Blocks until all the stream's work so far has finished, also that of other libraries.
    pub fn wait_for_stream(&self) -> Outcome {
        if self.is_captured() {
            let reason = "cannot wait for a stream on which cudarc is capturing a graph\n\
                          help: end that capture first, or use `Stream::capture`";
            return Err(crate::backend::Failure::Unsupported(reason.into()));
        }
        self.wait(OPEN_ENDED)
    }

    /// As `wait`, but it gives up at `deadline` or at an error.
    pub fn wait_until(&self, ticket: u64, deadline: Instant) {
        let Ok(Some(Checkpoint { event, .. })) = self.checkpoint(ticket) else { return };
        while matches!(self.backend.is_event_complete(event), Ok(false))
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Asks, without blocking, whether `ticket` has finished. Only a checkpoint after it can tell.
    pub fn poll_ticket(&self, ticket: u64) -> bool {
        if !self.is_complete(ticket)
            && let Ok(events) = self.events.try_lock()
            && let Some(next) = events.checkpoints.iter().find(|it| it.ticket >= ticket)
            && matches!(self.backend.is_event_complete(next.event), Ok(true))
        {
            self.mark_complete(next.ticket);
        }
        self.is_complete(ticket)
    }

    /// Asks, without blocking, whether the latest checkpoint has completed. Returns whether the
    /// stream is gone and all its work done.
    pub fn poll(&self) -> bool {
        let Ok(events) = self.events.try_lock() else {
            return false;
        };
        if let Some(last) = events.checkpoints.back()
            && !self.is_complete(last.ticket)
            && matches!(self.backend.is_event_complete(last.event), Ok(true))
        {
            self.mark_complete(last.ticket);
        }
        events.stream.is_none() && self.is_complete(self.submitted())
    }

    /// Stops using the stream, which may be destroyed afterwards.
    pub fn close(&self) {
        let mut events = lock(&self.events);
        let last = self.submitted();
        if let Some(stream) = events.stream.take()
            && !self.is_complete(last)
            && self.record(&mut events.checkpoints, stream).is_err()
        {
            // If this fails too, the device has stopped.
            let _ = self.backend.synchronize(stream);
            self.mark_complete(last);
        }
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        for checkpoint in &lock(&self.events).checkpoints {
            // SAFETY: whoever uses a checkpoint holds the timeline.
            unsafe { self.backend.destroy(Object::Event(checkpoint.event)) };
        }
    }
}
