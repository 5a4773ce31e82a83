//! Runs a closure any number of times, each between two events, and undoes each run's writes.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::allocation::next_serial;
use super::event::Event;
use super::handle::Stream;
use super::journal::{Entries, Journal, Run, add_stream, replace_current};
use super::snapshot::Snapshot;
use crate::context::Context;
use crate::error::Result;
use crate::lock::lock;
use crate::order::{Claim, ThreadToken};

/// A private stream and its journal, which is also this thread's until the trial is dropped.
pub(crate) struct Trial {
    stream: Stream,
    journal: Arc<Journal>,
    outer: Option<Arc<Journal>>,
    on_one_thread: PhantomData<*const ()>,
}

/// A run whose work is done and undone.
pub(crate) struct Finished<T> {
    /// What the closure returned.
    pub value: T,
    /// The events before and after its work, unless that failed or could not be undone.
    pub events: Result<[Event; 2]>,
}

impl Trial {
    /// Waits for `stream`, so that its work neither delays a run nor has its failures taken for a run's.
    pub fn begin(stream: &Stream, call: &'static str) -> Result<Self> {
        stream.refuse_in_capture(call)?;
        let claims = stream.open_claims(Some(ThreadToken::current()));
        stream.wait_until_idle()?;
        stream.context().collect_failures(&claims)?;
        let journal = Arc::new(Journal { call, entries: Mutex::new(Some(Entries::default())) });
        let stream = stream.with_journal(journal.clone())?;
        let outer = replace_current(Some(journal.clone()));
        Ok(Self { stream, journal, outer, on_one_thread: PhantomData })
    }

    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    pub fn run<T>(&self, work: impl FnOnce(&Stream) -> T) -> Result<Finished<T>> {
        let start = self.stream.record()?;
        let streams = vec![self.stream.clone()];
        self.replace_run(Some(Run { start, streams, first_serial: next_serial() }));
        let value = work(&self.stream);
        let run = self.replace_run(None).expect("only this function ends a run");
        // Another thread's failed checks are left to it, unless they are on the private stream.
        let thread = |index| (index > 0).then(ThreadToken::current);
        let claimed = run.streams.iter().enumerate();
        let claimed =
            claimed.map(|(index, it)| (it.context().clone(), it.open_claims(thread(index))));
        let claimed = Vec::from_iter(claimed);
        let events =
            self.finish(run).and_then(|events| collect_failures(&claimed).map(|()| events));
        Ok(Finished { value, events })
    }

    fn replace_run(&self, run: Option<Run>) -> Option<Run> {
        std::mem::replace(&mut lock(&self.journal.entries).as_mut()?.run, run)
    }

    fn replace_snapshots(&self, snapshots: Vec<Snapshot>) -> Vec<Snapshot> {
        let entries = &mut *lock(&self.journal.entries);
        entries
            .as_mut()
            .map(|it| std::mem::replace(&mut it.snapshots, snapshots))
            .unwrap_or_default()
    }

    /// Ends the run, undoes it, and waits for both. It collects no failed check.
    fn finish(&self, Run { start, mut streams, .. }: Run) -> Result<[Event; 2]> {
        let joined = streams[1..].iter().try_for_each(|other| {
            // SAFETY: there is no command.
            self.stream.wait(&unsafe { other.record_after(None, None, false, Vec::new()) }?)
        });
        let end = joined.and_then(|()| self.stream.record());

        // Between runs the journal adds no snapshot.
        let mut snapshots = self.replace_snapshots(Vec::new());
        snapshots.extract_if(.., |it| it.is_orphan()).for_each(Snapshot::discard);
        let mut outcome = Ok(());
        if snapshots.iter().any(|it| !Arc::ptr_eq(&it.stream().0, &self.stream.0)) {
            // Or another stream could put memory back while the run is still timed, or still reads
            // it through a texture or a raw address.
            outcome = self.stream.wait_until_idle();
        }
        for snapshot in &snapshots {
            outcome = outcome.and(snapshot.restore(self.journal.call));
            add_stream(&mut streams, snapshot.stream());
        }
        self.replace_snapshots(snapshots);
        let waited = streams.iter().map(Stream::wait_until_idle).fold(Ok(()), Result::and);
        let end = end?;
        waited.and(outcome).map(|()| [start, end])
    }
}

/// Takes the failures of all the claims, so that none is left for the next run, and returns them as one.
fn collect_failures(claimed: &[(Arc<Context>, Vec<Claim>)]) -> Result<()> {
    let failures = claimed.iter().filter_map(|(on, claims)| Some((on, on.take_failures(claims)?)));
    let all = failures.reduce(|(on, first), (_, later)| (on, first.followed_by(later)));
    all.map_or(Ok(()), |(context, failure)| context.fail_with(Some(failure)))
}

impl Drop for Trial {
    fn drop(&mut self) {
        // A run is open only if its closure has panicked. Its failed checks are left to later calls.
        if let Some(run) = self.replace_run(None) {
            let _ = self.finish(run);
        }
        let entries = lock(&self.journal.entries).take();
        entries.into_iter().flat_map(|it| it.snapshots).for_each(Snapshot::discard);
        // A stream that is idle when it goes leaves no event behind.
        let _ = self.stream.wait_until_idle();
        replace_current(self.outer.take());
    }
}
