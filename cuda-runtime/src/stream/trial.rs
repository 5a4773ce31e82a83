//! Runs a closure any number of times, each between two events, and undoes each run's writes.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::allocation::next_serial;
use super::event::Event;
use super::handle::Stream;
use super::journal::{Entries, Journal, Run, add_stream, replace_current};
use super::snapshot::Snapshot;
use crate::error::Result;
use crate::lock::lock;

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
        stream.synchronize()?;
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
        Ok(Finished { value, events: self.finish(run) })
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

    fn finish(&self, Run { start, mut streams, .. }: Run) -> Result<[Event; 2]> {
        let joined = streams[1..].iter().try_for_each(|other| self.stream.wait(&other.record()?));
        let end = joined.and_then(|()| self.stream.record());

        // Between runs the journal adds no snapshot.
        let mut snapshots = self.replace_snapshots(Vec::new());
        snapshots.extract_if(.., |it| it.is_orphan()).for_each(Snapshot::discard);
        let mut outcome = Ok(());
        for snapshot in &snapshots {
            outcome = outcome.and(snapshot.restore(self.journal.call));
            add_stream(&mut streams, snapshot.stream());
        }
        self.replace_snapshots(snapshots);
        // Each stream is waited for, also after an error, so that no failed check is left for the next run.
        let waited = streams.iter().map(Stream::synchronize).fold(Ok(()), Result::and);
        let end = end?;
        waited.and(outcome).map(|()| [start, end])
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        // A run is open only if its closure has panicked.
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
