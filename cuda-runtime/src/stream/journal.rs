//! Saves device memory before work first overwrites it, for `time` and `tune`.
//!
//! A journal sees each operation on its private stream, and each that the thread in the closure puts on
//! any other stream. Just before an operation's own commands, it takes a `Snapshot` of those bytes that the
//! operation writes and that no earlier snapshot has. So the snapshots never overlap, and between them hold
//! the memory as it was before the first run. Only the first run of some work pays for them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::allocation::MemoryUse;
use super::event::Event;
use super::handle::Stream;
use super::snapshot::Snapshot;
use crate::backend::Command;
use crate::context::Context;
use crate::error::{Error, LaunchSite, Result};
use crate::lock::lock;
use crate::order::{Access, ResourceId, Variables};

thread_local! {
    /// The journal of the innermost `time` or `tune` that this thread is in. That puts back all that it
    /// sees, so the outer ones need not.
    static CURRENT: RefCell<Option<Arc<Journal>>> = const { RefCell::new(None) };
    /// Whether there is one, which is all that other work reads.
    static HAS_CURRENT: Cell<bool> = const { Cell::new(false) };
}

/// Makes `journal` this thread's, and returns the one that was.
pub(super) fn replace_current(journal: Option<Arc<Journal>>) -> Option<Arc<Journal>> {
    let has_one = journal.is_some();
    // While the thread's locals are being destroyed, only the private stream has the journal.
    let previous = CURRENT.try_with(|current| current.replace(journal)).ok()?;
    HAS_CURRENT.set(has_one);
    previous
}

pub(super) struct Journal {
    /// `time` or `tune`, as messages name it.
    pub call: &'static str,
    /// `None` once that call has ended. A stream's lock comes first, so nothing is enqueued or dropped
    /// under this one.
    pub entries: Mutex<Option<Entries>>,
}

#[derive(Default)]
pub(super) struct Entries {
    pub snapshots: Vec<Snapshot>,
    /// The bytes that have a snapshot.
    saved: HashMap<Original, RangeSet>,
    pub run: Option<Run>,
}

#[derive(PartialEq, Eq, Hash)]
enum Original {
    /// By its serial, since a later allocation may get the same resource.
    Allocation(u64),
    /// Those of one module, on the device with a `Context` at this address.
    Variables(usize, ResourceId),
}

/// One call of the closure.
pub(super) struct Run {
    /// On the private stream. No work of the run starts before it.
    pub start: Event,
    /// The streams that the run has used, from the private one on.
    pub streams: Vec<Stream>,
    /// Allocations from this serial on are the run's own, and have no earlier contents to put back.
    pub first_serial: u64,
}

/// Adds `stream` unless it is there, and returns whether it was new.
pub(super) fn add_stream(streams: &mut Vec<Stream>, stream: &Stream) -> bool {
    let is_new = !streams.iter().any(|it| Arc::ptr_eq(&it.0, &stream.0));
    streams.extend(is_new.then(|| stream.clone()));
    is_new
}

impl Stream {
    #[inline(always)]
    pub(crate) fn may_have_journal(&self) -> bool {
        HAS_CURRENT.get() | self.0.journal.is_some()
    }

    fn journal(&self) -> Option<Arc<Journal>> {
        let current = CURRENT.try_with(|current| current.borrow().clone());
        current.ok().flatten().or_else(|| self.0.journal.clone())
    }

    /// Fails in the closure of `time` or `tune`, because the launch at `site` may update `what`.
    pub(crate) fn refuse_in_trial(&self, site: LaunchSite, what: &str) -> Result<()> {
        let journal = self.journal().filter(|it| lock(&it.entries).is_some());
        journal.map_or(Ok(()), |it| Err(cannot_restore(it.call, site, what)))
    }

    /// Adds this stream to the current run, if there is one, and saves what its operation overwrites.
    ///
    /// # Safety
    ///
    /// The stream is enqueueing an operation with these uses, and is about to submit its commands.
    #[cold]
    pub(super) unsafe fn save_overwritten(
        &self,
        uses: &mut dyn Iterator<Item = MemoryUse<'_>>,
        variables: &[Variables],
        sites: &[LaunchSite],
    ) -> Result<()> {
        let Some(journal) = self.journal() else { return Ok(()) };
        let Some(Entries { snapshots, saved, run: Some(run) }) = &mut *lock(&journal.entries)
        else {
            return Ok(());
        };
        let context = self.context();
        if add_stream(&mut run.streams, self) && Arc::ptr_eq(context, run.start.context()) {
            // SAFETY: the command names no memory.
            unsafe { self.submit(Command::Wait(run.start.id())) }?;
        }

        let mut written = written_variables(context, variables)?;
        for used in uses.filter(|it| it.access.writes) {
            match used.owner {
                Some(allocation) if allocation.pinned().is_some() => {
                    // A copy only overwrites it, as a launch does an `Out`.
                    if let Some(&site) = sites.first() {
                        return Err(cannot_restore(journal.call, site, "a `Pinned`"));
                    }
                }
                Some(allocation) if allocation.serial < run.first_serial => written.push(used),
                _ => written.extend(used.is_of_variable().then_some(used)),
            }
        }
        for MemoryUse { mut access, owner } in written {
            if let Some(array) = owner.and_then(|it| it.array()) {
                (access.start, access.end) = (0, array.layout.rows().bytes());
            }
            let original = match owner {
                Some(allocation) => Original::Allocation(allocation.serial),
                None => Original::Variables(Arc::as_ptr(context).addr(), access.resource),
            };
            let saved = saved.entry(original).or_default();
            for Range { start, end } in saved.gaps(access.start..access.end) {
                let part = MemoryUse { access: Access { start, end, ..access }, owner };
                // SAFETY: the operation writes these bytes, and an image has one gap or none.
                snapshots.push(unsafe { Snapshot::take(self, part) }?);
                saved.insert(start..end);
            }
        }
        Ok(())
    }
}

fn cannot_restore(call: &str, LaunchSite { kernel, location }: LaunchSite, what: &str) -> Error {
    let reason = format!(
        "{call} cannot repeat the launch of `{kernel}` at {location}: it may update {what}, which cannot be put back\n\
         help: pass a `Buffer`, or `Out` if the kernel only writes it"
    );
    Error::InvalidValue { reason }
}

/// A use for each variable that these launches may write.
fn written_variables(context: &Context, launches: &[Variables]) -> Result<Vec<MemoryUse<'static>>> {
    let mut written = Vec::new();
    for launch in launches.iter().filter(|it| it.access.writes) {
        let Some(module) = context.loaded.modules.get(launch.module) else { continue };
        let named = launch.may_write.iter().filter_map(|&index| module.symbols.named.get(index));
        for symbol in named.chain(module.symbols.hidden) {
            // `__CUDA_ARCH__` may hide a variable from this device.
            let found = context.call(|backend| backend.variable(module.id, symbol))?;
            written.extend(
                found.map(|(at, bytes)| MemoryUse::of_variable(module.variables, at, bytes)),
            );
        }
    }
    Ok(written)
}

/// Ranges that do not overlap, as the end for each start.
#[derive(Default)]
struct RangeSet(BTreeMap<usize, usize>);

impl RangeSet {
    /// The parts of `range` that are not in the set. None is empty.
    fn gaps(&self, Range { start, end }: Range<usize>) -> Vec<Range<usize>> {
        let mut next = self.0.range(..start).next_back().map_or(start, |(_, &it)| it.max(start));
        let ranges = self.0.range(start..end).chain([(&end, &end)]);
        let gaps = ranges.map(|(&start, &end)| std::mem::replace(&mut next, end)..start);
        gaps.filter(|gap| !gap.is_empty()).collect()
    }

    /// Adds one of the `gaps`.
    fn insert(&mut self, gap: Range<usize>) {
        self.0.insert(gap.start, gap.end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_the_new_bytes_and_no_others() {
        let rng = &mut fastrand::Rng::with_seed(0);
        for _ in 0..500 {
            let (mut set, mut known) = (RangeSet::default(), [false; 40]);
            for _ in 0..8 {
                let start = rng.usize(..30);
                let range = start..start + rng.usize(..10);
                let gaps = set.gaps(range.clone());
                let new = range.filter(|&it| !std::mem::replace(&mut known[it], true));
                assert_eq!(Vec::from_iter(gaps.iter().cloned().flatten()), Vec::from_iter(new));
                gaps.into_iter().for_each(|gap| set.insert(gap));
            }
        }
    }
}
