//! Puts one operation on a stream, after the work on other streams that it depends on.

use std::sync::Arc;

use super::graph::Recording;
use super::ledger::Access;
use super::timeline::Timeline;
use super::{Stream, StreamState};
use crate::backend::{Command, Outcome};
use crate::error::{Error, LaunchSite, Result};
use crate::lock;
use crate::memory::Allocation;

/// How many other streams a stream remembers having waited for. Forgetting only repeats a wait.
const REMEMBERED: usize = 32;

/// An access, and the allocation that a graph must keep alive for it.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub access: Access,
    pub owner: Option<&'a Arc<Allocation>>,
}

/// What only the thread that is submitting to a stream touches.
pub(super) struct Queue {
    /// A timeline's id, and its latest ticket that this stream already comes after.
    follows: [(u64, u64); REMEMBERED],
    /// The current operation's dependencies. It is a field so that launches allocate nothing.
    waits: Vec<(Arc<Timeline>, u64)>,
    /// `Some` while the stream collects a graph.
    pub recording: Option<Recording>,
    /// The open-ended accesses that began in the capture. It cannot end before they have.
    pub loans: usize,
}

impl Queue {
    pub fn new() -> Self {
        Self {
            follows: [(0, 0); REMEMBERED],
            waits: Vec::with_capacity(REMEMBERED),
            recording: None,
            loans: 0,
        }
    }
}

/// Publishes a ticket however its operation ends, because other threads may be waiting for it.
struct Claim<'a> {
    timeline: &'a Timeline,
    ticket: u64,
}

impl Drop for Claim<'_> {
    #[inline]
    fn drop(&mut self) {
        self.timeline.mark_submitted(self.ticket);
    }
}

impl Stream {
    /// Enqueues the commands as one operation. `sites` are the launches among them.
    ///
    /// # Safety
    ///
    /// As for `Backend::submit`, given that `uses` are ordered against other operations and that
    /// an allocation outlives its uses. All of `uses` belong to this stream's device.
    pub(crate) unsafe fn enqueue<'a>(
        &self,
        uses: impl IntoIterator<Item = Use<'a>>,
        sites: &[LaunchSite],
        commands: &[Command<'_>],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the commands and their uses.
        unsafe {
            let submit = || commands.iter().try_for_each(|&command| self.submit(command, sites));
            self.enqueue_with(uses.into_iter().map(Some), None, sites, submit)
        }
    }

    /// # Safety
    ///
    /// As for `Backend::submit`, and only the closure of `enqueue_with` may call it.
    pub(crate) unsafe fn submit(&self, command: Command<'_>, sites: &[LaunchSite]) -> Result<()> {
        // SAFETY: the caller vouches for the command.
        unsafe { self.context().backend.submit(self.id(), command) }
            .map_err(|failure| self.context().explain_launch(failure, sites))
    }

    /// Enqueues what `submit` gives the backend as one operation. It also uses a module's
    /// `variables`.
    ///
    /// # Safety
    ///
    /// As for `enqueue`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn enqueue_with<'a>(
        &self,
        uses: impl Iterator<Item = Option<Use<'a>>>,
        variables: Option<Access>,
        sites: &[LaunchSite],
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let StreamState { context, timeline, queue, parent, .. } = &*self.0;
        context.check()?;
        let queue = &mut *lock(queue);
        #[cfg(feature = "cudarc-0_19")]
        if self.cudarc().get().is_some() {
            self.refuse_foreign_capture()?;
        }
        if parent.is_some() {
            self.join_capture();
            let variables = variables.map(|access| Use { access, owner: None });
            return record(queue, uses.flatten().chain(variables), sites, submit);
        }

        let ticket = timeline.submitted() + 1;
        let claim = Claim { timeline, ticket };
        // Work that takes part in a pipeline gets an event of its own at once. A later event would
        // make the next stage wait for whatever this stream is given in between.
        let mut in_pipeline = false;
        {
            let books = &mut *context.books();
            let mut depend = |other: &Arc<Timeline>, needed| {
                if !follows(&queue.follows, other, needed) {
                    queue.waits.push((other.clone(), needed));
                }
            };
            for used in uses {
                let Some(Use { access, owner }) = used else { continue };
                in_pipeline |=
                    owner.is_some_and(|allocation| allocation.note_device_access(access.writes));
                books.ledger.enter(access, timeline, ticket, &mut depend);
            }
            if let Some(access) = variables {
                books.ledger.enter(access, timeline, ticket, &mut depend);
            }
            for &site in sites {
                books.in_flight.add(site, timeline, ticket);
            }
        }
        if !queue.waits.is_empty() {
            in_pipeline = true;
            // The ledger counts on these waits, so the device cannot go on without them.
            self.await_dependencies(queue).map_err(|failure| context.abandon(failure))?;
        }
        submit()?;
        drop(claim);
        if in_pipeline {
            // The work is under way, so a failure here is left for the next wait to meet.
            let _ = timeline.checkpoint(ticket);
        }
        Ok(())
    }

    #[inline(never)]
    fn await_dependencies(&self, queue: &mut Queue) -> Outcome {
        for (other, needed) in queue.waits.drain(..) {
            if !follows(&queue.follows, &other, needed)
                && let Some(checkpoint) = other.checkpoint(needed)?
            {
                // SAFETY: the command names no memory.
                unsafe {
                    self.context().backend.submit(self.id(), Command::Wait(checkpoint.event))
                }?;
                queue.follows[other.id as usize % REMEMBERED] = (other.id, checkpoint.ticket);
            }
        }
        Ok(())
    }

    /// Enqueues commands that touch no tracked memory.
    ///
    /// # Safety
    ///
    /// As for `Backend::submit`.
    pub(crate) unsafe fn enqueue_untracked(&self, commands: &[Command<'_>]) -> Result<()> {
        // SAFETY: the caller vouches for the commands.
        unsafe { self.enqueue([], &[], commands) }
    }

    /// Enqueues only the waits that `used` needs, and enters it in the ledger.
    pub(crate) fn order(&self, used: Use<'_>) -> Result<()> {
        // SAFETY: there is no command.
        unsafe { self.enqueue([used], &[], &[]) }
    }
}

#[cfg(feature = "cudarc-0_19")]
impl Stream {
    /// cudarc can begin or end a capture in safe code. Its graph would not keep our memory alive,
    /// and the ledger would be wrong about what has run.
    #[inline(never)]
    fn refuse_foreign_capture(&self) -> Result<()> {
        if self.context().backend.is_capturing(self.id()) != Some(!self.is_capturing()) {
            return Ok(());
        }
        let reason = "cudarc has begun or ended a capture on this stream\n\
                      help: use `Stream::capture`, in which cudarc's work is collected too";
        Err(Error::Unsupported { reason: reason.into() })
    }

    /// Orders an access that another library goes on making on this stream until `end_open_ended`.
    pub(crate) fn begin_open_ended(&self, used: Use<'_>) -> Result<()> {
        if self.is_capturing() {
            lock(&self.0.queue).loans += 1;
            return self.order(used).inspect_err(|_| self.end_open_ended(used));
        }
        self.order(used)?;
        self.context().books().ledger.begin_open_ended(used.access, &self.0.timeline);
        Ok(())
    }

    pub(crate) fn end_open_ended(&self, used: Use<'_>) {
        if self.is_capturing() {
            let queue = &mut *lock(&self.0.queue);
            queue.loans -= 1;
            if queue.loans == 0 && queue.recording.is_none() {
                self.discard_capture();
            }
            return;
        }
        // This fails only when the device has stopped.
        let _ = self.order(used);
        self.context().books().ledger.end_open_ended(used.access, &self.0.timeline);
    }
}

/// Adds an operation to the graph that its stream collects.
#[cold]
fn record<'a>(
    queue: &mut Queue,
    uses: impl Iterator<Item = Use<'a>>,
    sites: &[LaunchSite],
    submit: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let ended = || Error::uncapturable("work on a capture's stream after its closure has returned");
    queue.recording.as_mut().ok_or_else(ended)?.add(uses, sites);
    submit()
}

fn follows(known: &[(u64, u64); REMEMBERED], other: &Timeline, needed: u64) -> bool {
    let (id, ticket) = known[other.id as usize % REMEMBERED];
    id == other.id && ticket >= needed
}
