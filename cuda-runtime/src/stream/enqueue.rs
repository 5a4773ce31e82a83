//! Puts one operation on a stream, after the work on other streams that it depends on.

use std::sync::{Arc, MutexGuard};

use super::allocation::MemoryUse;
use super::handle::{Stream, StreamState, SubmitState, WAIT_CACHE_SLOTS};
use crate::backend::{Command, Outcome};
use crate::error::{Error, LaunchSite, Result};
use crate::lock::lock;
use crate::order::{Flow, Timeline, Variables};

/// What the device records about an operation.
pub(super) struct Operation<'a, Uses> {
    pub uses: Uses,
    pub variables: &'a [Variables],
    pub sites: &'a [LaunchSite],
    pub flow: Flow,
}

/// Publishes a ticket however its operation ends, because other threads may be waiting for it.
struct SubmitGuard<'a> {
    timeline: &'a Timeline,
    ticket: u64,
}

impl Drop for SubmitGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.timeline.mark_submitted(self.ticket);
    }
}

impl Stream {
    /// Enqueues the commands as one operation. `sites` are the launches among them. The operation
    /// is `Flow::Independent`.
    ///
    /// # Safety
    ///
    /// As for `Backend::submit`, given that `uses` are ordered against other operations and that
    /// an allocation outlives its uses. All of `uses` belong to this stream's device.
    pub(crate) unsafe fn enqueue<'a>(
        &self,
        uses: impl IntoIterator<Item = MemoryUse<'a>, IntoIter: Clone>,
        sites: &[LaunchSite],
        commands: &[Command<'_>],
    ) -> Result<()> {
        let (submit_state, uses) = (&mut *self.lock_for_submit()?, uses.into_iter().map(Some));
        let operation = Operation { uses, variables: &[], sites, flow: Flow::Independent };
        // SAFETY: the caller vouches for the commands and their uses.
        unsafe {
            let submit = || commands.iter().try_for_each(|&command| self.submit(command));
            self.enqueue_locked(submit_state, operation, || Ok(()), submit)
        }
    }

    /// # Safety
    ///
    /// As for `Backend::submit`, and only code that is enqueueing an operation may call it.
    pub(crate) unsafe fn submit(&self, command: Command<'_>) -> Result<()> {
        // SAFETY: the caller vouches for the command.
        unsafe { self.context().backend.submit(self.id(), command) }
            .map_err(|failure| self.context().error_from(failure))
    }

    /// Enqueues one operation, whose commands `submit` gives to the backend. It is
    /// `Flow::Derived`.
    ///
    /// The operation takes the next ticket and adds its accesses to the ledger. The stream is made
    /// to wait for the conflicting work on other streams, and then `submit` runs. On a capture's
    /// stream, the accesses go to the graph instead.
    ///
    /// # Safety
    ///
    /// As for `enqueue`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn enqueue_with<'a>(
        &self,
        uses: impl Iterator<Item = Option<MemoryUse<'a>>> + Clone,
        variables: &[Variables],
        sites: &[LaunchSite],
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let submit_state = &mut *self.lock_for_submit()?;
        let operation = Operation { uses, variables, sites, flow: Flow::Derived };
        // SAFETY: the contract is the same.
        unsafe { self.enqueue_locked(submit_state, operation, || Ok(()), submit) }
    }

    /// Locks the stream, if it can take work. Until the lock is released, the next ticket is the one
    /// after `Timeline::submitted`.
    #[inline(always)]
    pub(super) fn lock_for_submit(&self) -> Result<MutexGuard<'_, SubmitState>> {
        self.context().check_fault()?;
        let submit_state = lock(&self.0.submit_state);
        #[cfg(feature = "cudarc-0_19")]
        if self.cudarc().get().is_some() {
            self.refuse_cudarc_capture()?;
        }
        Ok(submit_state)
    }

    /// The rest of `enqueue_with`. Outside a capture, `admit` may refuse the operation in the very
    /// step that would put it into the ledger.
    ///
    /// # Safety
    ///
    /// As for `enqueue`, and `submit_state` is from `lock_for_submit`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn enqueue_locked<'a>(
        &self,
        submit_state: &mut SubmitState,
        operation: Operation<'_, impl Iterator<Item = Option<MemoryUse<'a>>> + Clone>,
        admit: impl FnOnce() -> Result<()>,
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let StreamState { context, timeline, parent, .. } = &*self.0;
        let Operation { uses, variables, sites, flow } = operation;
        if parent.is_some() {
            self.join_capture();
            return add_to_graph(submit_state, uses.flatten(), variables, sites, submit);
        }

        let ticket = timeline.submitted() + 1;
        let submit_guard = SubmitGuard { timeline, ticket };
        // Work that uses pinned memory or waits for another stream is likely a stage of a pipeline,
        // and gets an event at once. A later event would make the next stage also wait for whatever
        // this stream is given in between.
        let mut in_pipeline = false;
        {
            let tracker = &mut *context.tracker();
            admit()?;
            let mut depend = |other: &Arc<Timeline>, needed| {
                if !has_waited_for(&submit_state.waited_for, other, needed) {
                    submit_state.waits.push((other.clone(), needed));
                }
            };
            for used in uses.clone() {
                let Some(MemoryUse { access, owner }) = used else { continue };
                in_pipeline |=
                    owner.is_some_and(|allocation| allocation.mark_device_access(access.writes));
                tracker.ledger.add_access(access, timeline, ticket, &mut depend);
            }
            for &Variables { access, .. } in variables {
                tracker.ledger.add_access(access, timeline, ticket, &mut depend);
            }
            if flow == Flow::Checked {
                context.add_checked(tracker, timeline, ticket);
            }
            if context.has_open_claims() {
                let accesses =
                    uses.clone().flatten().filter_map(|it| it.owner.and(Some(it.access)));
                let (lineage, inherited) =
                    (&mut tracker.ledger.lineage, &mut submit_state.inherited);
                lineage.add_operation(flow, accesses, variables, timeline, inherited);
            }
            for &site in sites {
                tracker.in_flight.add(site, timeline, ticket);
            }
        }
        if !submit_state.waits.is_empty() {
            in_pipeline = true;
            // The ledger counts on these waits, so the device cannot go on without them.
            self.await_dependencies(submit_state).map_err(|failure| context.fault_from(failure))?;
        }
        if self.may_have_journal() {
            // SAFETY: the stream has waited for all that conflicts with the operation's writes.
            unsafe { self.save_overwritten(&mut uses.flatten(), variables, sites) }?;
        }
        submit()?;
        drop(submit_guard);
        if in_pipeline {
            // The work is under way, so a failure here is left for the next wait to report.
            let _ = timeline.checkpoint(ticket);
        }
        Ok(())
    }

    #[inline(never)]
    fn await_dependencies(&self, submit_state: &mut SubmitState) -> Outcome {
        for (other, needed) in submit_state.waits.drain(..) {
            if !has_waited_for(&submit_state.waited_for, &other, needed)
                && let Some(checkpoint) = other.checkpoint(needed)?
            {
                // SAFETY: the command names no memory.
                unsafe {
                    self.context().backend.submit(self.id(), Command::Wait(checkpoint.event))
                }?;
                submit_state.waited_for[other.id as usize % WAIT_CACHE_SLOTS] =
                    (other.id, checkpoint.ticket);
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

    /// Enqueues only the waits that `used` needs, and adds it to the ledger.
    pub(crate) fn enqueue_waits(&self, used: MemoryUse<'_>) -> Result<()> {
        // SAFETY: there is no command.
        unsafe { self.enqueue_with([Some(used)].into_iter(), &[], &[], || Ok(())) }
    }
}

#[cfg(feature = "cudarc-0_19")]
impl Stream {
    /// cudarc can begin or end a capture in safe code. Its graph would not keep this crate's memory
    /// alive, and the ledger would be wrong about what has run.
    #[inline(never)]
    fn refuse_cudarc_capture(&self) -> Result<()> {
        if self.context().backend.is_capturing(self.id()) != Some(!self.is_capturing()) {
            return Ok(());
        }
        let reason = "cudarc has begun or ended a capture on this stream\n\
                      help: use `Stream::capture`, in which cudarc's work is collected too";
        Err(Error::Unsupported { reason: reason.into() })
    }
}

/// Adds an operation to the graph that its stream collects.
#[cold]
fn add_to_graph<'a>(
    submit_state: &mut SubmitState,
    uses: impl Iterator<Item = MemoryUse<'a>>,
    variables: &[Variables],
    sites: &[LaunchSite],
    submit: impl FnOnce() -> Result<()>,
) -> Result<()> {
    submit_state.recording.as_mut().ok_or_else(capture_has_ended)?.add(uses, variables, sites);
    submit()
}

pub(super) fn capture_has_ended() -> Error {
    Error::uncapturable("work on a capture's stream after its closure has returned")
}

fn has_waited_for(known: &[(u64, u64); WAIT_CACHE_SLOTS], other: &Timeline, needed: u64) -> bool {
    let (id, ticket) = known[other.id as usize % WAIT_CACHE_SLOTS];
    id == other.id && ticket >= needed
}
