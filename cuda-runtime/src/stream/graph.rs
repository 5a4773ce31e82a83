//! Graphs: work that is captured once and replayed as a whole.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::allocation::MemoryUse;
use super::captures::{for_each_capture, is_in_capture};
use super::conflict::{UncapturedWork, WorkKind};
use super::handle::Stream;
use super::recording::Recording;
use crate::backend::{Command, GraphId, Object};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::lock::lock;

/// Launches and copies that replay with one call, from [`Stream::capture`].
///
/// It keeps the buffers and the pinned memory that it uses alive.
pub struct Graph {
    context: Arc<Context>,
    /// The driver does not allow two threads to launch one graph at the same moment.
    id: Mutex<GraphId>,
    recording: Recording,
}

/// Ends a capture even if its closure fails or panics.
struct Capture(Stream);

impl Capture {
    fn end(&self) -> Option<Result<Graph>> {
        let Self(stream) = self;
        let (mut recording, loans) = {
            let submit_state = &mut *lock(&stream.0.submit_state);
            (submit_state.recording.take()?, submit_state.loans)
        };
        // Forgets this capture, so that the thread's launches take the short path again.
        for_each_capture(|_, _| ());
        if loans > 0 {
            // The stream goes on collecting, so that what is done with the loan never runs unordered.
            return Some(Err(Error::uncapturable(
                "a loan to cudarc that outlives the capture's closure",
            )));
        }
        let context = stream.context().clone();
        let ended =
            context.backend.end_capture(stream.id()).map_err(|failure| context.error_from(failure));
        let checked = std::mem::take(&mut recording.conflicts).finish();
        let graph = ended.map(|id| Graph { context, id: Mutex::new(id), recording });
        Some(checked.and(graph))
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.end();
    }
}

impl Stream {
    /// Collects the work that `work` puts on the stream that it is lent, and runs none of it.
    ///
    /// A call that would block is an error on that stream. Scalar arguments are fixed now; the
    /// contents of buffers are read at each replay.
    ///
    /// # Errors
    ///
    /// What `work` does through the device, another stream or the host is not captured, and runs at
    /// once. That is an [`Error::Capture`] if it conflicts with work that was captured before it,
    /// or if it leaves the graph empty. `work` may allocate, upload, and write memory or a variable
    /// before its first captured use.
    pub fn capture(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Graph> {
        self.refuse_in_capture("another `capture`")?;
        let private = Stream::create(self.context(), Some(self.clone()))?;
        self.context().call(|backend| backend.begin_capture(private.id()))?;
        lock(&private.0.submit_state).recording = Some(Recording::default());
        private.join_capture();
        let capture = Capture(private);
        work(&capture.0)?;
        capture.end().expect("only this function ends its capture")
    }

    /// Enqueues all the work of `graph`, in order with other work on its buffers.
    ///
    /// # Safety
    ///
    /// A graph uses its memory without borrowing it. So:
    ///
    /// - No reference into a [`Pinned`](crate::Pinned) that the graph copies to, and no mutable
    ///   one into one that it copies from, may be live across this call or made during it.
    /// - What each `unsafe` launch in the graph demands must hold for what its buffers contain now,
    ///   and what it reaches by a raw address, a texture or a cudarc slice must still be there.
    pub unsafe fn replay(&self, graph: &Graph) -> Result<()> {
        self.refuse_in_capture("`replay`")?;
        self.context().require_same_device(&graph.context, || "the graph".into())?;
        let Recording { uses, sites, .. } = &graph.recording;
        if is_in_capture() {
            let accesses = &Vec::from_iter(uses.keys().copied());
            let kind = if sites.is_empty() {
                WorkKind::Transfer
            } else {
                WorkKind::Launch { is_tracked: false }
            };
            self.check_against_captures(&UncapturedWork {
                call: "`replay`",
                name: None,
                kind,
                accesses,
            })?;
        }
        let uses = uses.iter().map(|(&access, owner)| MemoryUse { access, owner: owner.as_ref() });
        let id = lock(&graph.id);
        // SAFETY: the graph holds its allocations, and the caller vouches for the rest.
        unsafe { self.enqueue(uses, sites, &[Command::Replay(*id)]) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: this is its only owner, and replays in flight still finish.
        unsafe { self.context.backend.destroy(Object::Graph(*lock(&self.id))) };
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph(on {})", self.context)
    }
}
