//! `Checks`: the logs of one device, who uses each, and the failures that were found in them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::log::{Cursor, Finding, Log};
use super::pending::{FailedLaunch, Pending};
use super::record::Record;
use super::watch::{Collector, Watch};
use crate::backend::Backend;
use crate::lock::lock;
use crate::order::{Claim, ThreadToken, Timeline};

/// Take its lock after a stream's, and never together with the `Tracker`'s.
pub(crate) struct Checks {
    backend: Arc<dyn Backend>,
    in_use: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    slots: Vec<Slot>,
    pending: Pending,
}

/// A log. It can go to a new user once its `Arc` is the only one and its work is done.
struct Slot {
    log: Arc<Log>,
    /// The stream that runs the log's launches.
    timeline: Arc<Timeline>,
    role: Role,
    cursor: Cursor,
    /// The last record that was read. It stands in for the failures that found the log full.
    latest: Option<Record>,
}

/// What a log is used for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Nothing: its stream has given it back.
    Retired,
    /// The launches of a stream.
    Stream,
    /// One launch with host slices, which waits before it lets go of the log.
    Launch,
    /// A graph that has not run yet.
    Capture,
    /// A graph that `thread` has replayed. A record cannot tell which replay it is from, so it
    /// counts for the earliest that it may be from, which has no ticket before `first`.
    Replay { thread: ThreadToken, first: u64, last: u64 },
}

impl Role {
    fn is_graph(self) -> bool {
        matches!(self, Self::Capture | Self::Replay { .. })
    }
}

impl Slot {
    /// Passes on the new failures. `completed` was read from the timeline before this call.
    fn read(
        &mut self,
        backend: &dyn Backend,
        completed: u64,
        mut found: impl FnMut(FailedLaunch, &Arc<Timeline>),
    ) {
        self.log.read(backend, &mut self.cursor, |finding| match finding {
            Finding::Record(mut record) => {
                if let Role::Replay { thread, first, .. } = self.role {
                    (record.tags.thread, record.tags.ticket) = (thread, first);
                }
                self.latest = Some(record);
                found(FailedLaunch { record, count: 1, lost_until: None }, &self.timeline);
            }
            Finding::Lost { mut count, last } => {
                let Some(mut record) = self.latest else { return };
                // The log does not say whose they are, so each thread that they may be from gets one.
                let (first, last, threads) = match self.role {
                    Role::Replay { thread, first, last } => (first, last, vec![(thread, last)]),
                    _ => (record.tags.ticket.saturating_add(1), last, self.log.launchers()),
                };
                for (thread, own_last) in threads.into_iter().filter(|it| it.1 >= first) {
                    (record.tags.thread, record.tags.ticket) = (thread, first);
                    let (count, lost_until) =
                        (std::mem::take(&mut count), Some(own_last.min(last)));
                    found(FailedLaunch { record, count, lost_until }, &self.timeline);
                }
            }
        });
        if let Role::Replay { first, last, .. } = &mut self.role {
            *first = (completed + 1).clamp(*first, *last);
        }
    }

    /// Whether the log is free, as far as can be told without asking the backend.
    fn is_idle(&mut self) -> bool {
        matches!(self.role, Role::Retired | Role::Launch | Role::Capture)
            && Arc::get_mut(&mut self.log).is_some()
    }

    fn is_free(&mut self) -> bool {
        Arc::get_mut(&mut self.log).is_some()
            && match self.role {
                Role::Retired | Role::Launch | Role::Capture => true,
                Role::Stream => self.timeline.poll(),
                Role::Replay { last, .. } => self.timeline.poll_ticket(last),
            }
    }
}

impl State {
    fn index_of(&self, log: &Arc<Log>) -> usize {
        let index = self.slots.iter().position(|slot| Arc::ptr_eq(&slot.log, log));
        index.expect("a log keeps its slot while anything else holds it")
    }

    fn read_slot(&mut self, backend: &dyn Backend, index: usize) {
        let slot = &mut self.slots[index];
        slot.read(backend, slot.timeline.completed(), |failure, on| self.pending.add(failure, on));
    }

    fn read_all(&mut self, backend: &dyn Backend) {
        (0..self.slots.len()).for_each(|index| self.read_slot(backend, index));
    }

    /// Reads the logs of a stream and of the graphs on it, takes what is claimed, and tells the
    /// timeline up to which ticket nothing is left to collect.
    fn read_stream(
        &mut self,
        backend: &dyn Backend,
        timeline: &Arc<Timeline>,
        claim: Option<(&Claim, Collector)>,
    ) -> Option<FailedLaunch> {
        let completed = timeline.completed();
        for slot in &mut self.slots {
            if Arc::ptr_eq(&slot.timeline, timeline) && slot.role != Role::Launch {
                slot.read(backend, completed, |failure, on| self.pending.add(failure, on));
            }
        }
        let taken = claim.and_then(|(claim, collector)| self.pending.take(claim, collector));
        let first_failure = self.pending.first_ticket(timeline).unwrap_or(u64::MAX);
        timeline.mark_settled(completed.min(first_failure.saturating_sub(1)));
        for relieved in std::mem::take(&mut self.pending.relieved) {
            self.read_stream(backend, &relieved, None);
        }
        taken
    }
}

impl Checks {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, in_use: AtomicBool::new(false), state: Mutex::default() }
    }

    /// Whether the device has had a checked launch.
    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.in_use.load(Relaxed)
    }

    /// Gives a free log, if there is one, to work on `timeline`.
    pub fn reuse(&self, timeline: &Arc<Timeline>, role: Role) -> Option<Arc<Log>> {
        let (backend, state) = (&*self.backend, &mut *lock(&self.state));
        let idle = state.slots.iter_mut().position(Slot::is_idle);
        let index = idle.or_else(|| state.slots.iter_mut().position(Slot::is_free))?;
        if idle.is_some() {
            state.read_slot(backend, index);
        } else {
            let previous = state.slots[index].timeline.clone();
            state.read_stream(backend, &previous, None);
        }
        let slot = &mut state.slots[index];
        // A graph starts with a reset, as each replay has the same ids. But it may never have run.
        slot.log.hand_over(role.is_graph() || slot.role.is_graph());
        (slot.timeline, slot.role, slot.latest) = (timeline.clone(), role, None);
        Some(slot.log.clone())
    }

    /// Keeps a new log, and gives it to work on `timeline`.
    pub fn add(&self, log: Log, timeline: &Arc<Timeline>, role: Role) -> Arc<Log> {
        self.in_use.store(true, Relaxed);
        let (log, timeline, cursor) = (Arc::new(log), timeline.clone(), Cursor::default());
        let slot = Slot { log: log.clone(), timeline, role, cursor, latest: None };
        lock(&self.state).slots.push(slot);
        log
    }

    /// The stream and the ticket of a graph's latest replay.
    pub fn last_replay(&self, log: &Arc<Log>) -> Option<(Arc<Timeline>, u64)> {
        let state = lock(&self.state);
        let slot = &state.slots[state.index_of(log)];
        let Role::Replay { last, .. } = slot.role else { return None };
        Some((slot.timeline.clone(), last))
    }

    /// The latest replay of a graph, unless this thread made it on `timeline`. It must end before
    /// the next begins, or the records of the two could not be told apart.
    pub fn foreign_replay(
        &self,
        log: &Arc<Log>,
        timeline: &Arc<Timeline>,
    ) -> Option<(Arc<Timeline>, u64)> {
        let state = lock(&self.state);
        let slot = &state.slots[state.index_of(log)];
        let Role::Replay { thread, last, .. } = slot.role else { return None };
        let is_own = thread == ThreadToken::current() && Arc::ptr_eq(&slot.timeline, timeline);
        (!is_own).then(|| (slot.timeline.clone(), last))
    }

    /// Notes that this thread replays a graph under `ticket`, after any `foreign_replay` has ended.
    pub fn begin_replay(&self, log: &Arc<Log>, timeline: &Arc<Timeline>, ticket: u64) {
        let (state, current) = (&mut *lock(&self.state), ThreadToken::current());
        let index = state.index_of(log);
        let first = match state.slots[index].role {
            Role::Replay { thread, first, last }
                if thread == current
                    && Arc::ptr_eq(&state.slots[index].timeline, timeline)
                    && !timeline.is_complete(last) =>
            {
                first
            }
            _ => ticket,
        };
        state.read_slot(&*self.backend, index);
        let slot = &mut state.slots[index];
        slot.timeline = timeline.clone();
        slot.role = Role::Replay { thread: current, first, last: ticket };
    }

    /// Reads the logs behind the claims. A `collector` takes the failures within them, as one: the
    /// earliest of the first claim that has any.
    pub fn read(&self, claims: &[Claim], collector: Option<Collector>) -> Option<FailedLaunch> {
        let (backend, state) = (&*self.backend, &mut *lock(&self.state));
        let read =
            |claim: &Claim| state.read_stream(backend, &claim.timeline, Some(claim).zip(collector));
        claims.iter().filter_map(read).reduce(FailedLaunch::followed_by)
    }

    /// Starts to keep a copy of the failures within the claims that are taken from now on.
    pub fn watch(&self, claims: Vec<Claim>) -> Arc<Watch> {
        let watch = Watch::new(claims);
        if !watch.claims.is_empty() {
            lock(&self.state).pending.watches.add(&watch);
        }
        watch
    }

    /// Takes the failure of the finished launch that has `log` to itself.
    pub fn take_own(&self, log: &Arc<Log>) -> Option<FailedLaunch> {
        let (state, mut own) = (&mut *lock(&self.state), None);
        let index = state.index_of(log);
        state.slots[index].read(&*self.backend, 0, |failure, _| own = Some(failure));
        own
    }

    /// Takes the last few failures of the whole device.
    pub fn take_latest(&self, most: usize) -> Vec<FailedLaunch> {
        let state = &mut *lock(&self.state);
        state.read_all(&*self.backend);
        state.pending.take_latest(most)
    }

    /// Takes every failure of the device, as `Pending::take_all` does.
    pub fn take_all(&self, most: usize) -> Vec<FailedLaunch> {
        let state = &mut *lock(&self.state);
        state.read_all(&*self.backend);
        state.pending.take_all(most)
    }

    /// Takes back the log of a stream that lives on, and whose work is done.
    pub fn retire(&self, log: Arc<Log>) {
        let state = &mut *lock(&self.state);
        let index = state.index_of(&log);
        state.read_slot(&*self.backend, index);
        state.slots[index].role = Role::Retired;
    }

    /// Frees the logs that nothing uses.
    pub fn release(&self) {
        for slot in lock(&self.state).slots.extract_if(.., Slot::is_free) {
            if let Some(log) = Arc::into_inner(slot.log) {
                // SAFETY: nothing else holds the log, and its work is done.
                unsafe { log.destroy(&*self.backend) };
            }
        }
    }
}

impl Drop for Checks {
    fn drop(&mut self) {
        self.release();
    }
}
