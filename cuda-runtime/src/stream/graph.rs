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

/// A CUDA graph: launches and copies that [`Stream::capture`] has recorded, and that
/// [`Stream::replay`] enqueues with one call.
///
/// A graph keeps the buffers and the pinned memory that it uses alive.
///
/// # Examples
///
/// ```
/// # let device = cuda_runtime::Device::auto()?;
/// let (mut input, mut buffer) = (device.pinned::<u32>(1)?, device.zeros(1)?);
/// let graph = device.capture(|stream| stream.copy(&input, &mut buffer))?;
/// for value in [1, 2] {
///     input[0] = value;
///     // SAFETY: no reference into `input` is live, and the graph has no launch.
///     unsafe { device.replay(&graph) }?;
///     assert_eq!(buffer.to_vec()?, [value]);
/// }
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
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
    /// Records work as a [`Graph`], without running it.
    ///
    /// `work` is called with a private stream, which records the launches, copies and zeroing that
    /// are enqueued on it. Scalar arguments are fixed now, while the contents of buffers are read
    /// at each replay.
    ///
    /// Whatever `work` does through the device, another stream or the host is not captured, and
    /// runs at once. In that way `work` may allocate, upload, and write memory or a variable before
    /// its first captured use.
    ///
    /// # Errors
    ///
    /// - Any error that `work` returns. On the private stream, a call that would block, an event,
    ///   and a capture or a replay of another graph each return [`Error::Capture`].
    /// - [`Error::Capture`] if work that was not captured conflicts with work that was captured
    ///   before it, or if all the work went to other streams and left the graph empty.
    /// - [`Error::Capture`] if this stream is itself a capture's, or if a buffer that `work` lent
    ///   to cudarc is still lent when `work` returns.
    /// - The [common errors](crate::Error#common-errors).
    ///
    /// # Panics
    ///
    /// Only if `work` panics. The capture is then ended and discarded.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::Error;
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut buffer = device.upload(&[1, 2])?;
    /// let _graph = device.capture(|stream| stream.zero(&mut buffer))?;
    /// assert_eq!(buffer.to_vec()?, [1, 2]); // Nothing has run yet.
    ///
    /// // A mistake: this uses `device` in place of the closure's stream.
    /// let missed = device.capture(|_stream| device.zero(&mut buffer));
    /// assert!(matches!(missed, Err(Error::Capture { .. })));
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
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

    /// Enqueues all the work of `graph`, in order with other work on the graph's buffers.
    ///
    /// [`Graph`] has an example.
    ///
    /// # Safety
    ///
    /// A graph uses its memory without borrowing it, so the caller must ensure the following:
    ///
    /// - If the graph copies to a [`Pinned`](crate::Pinned), no reference into that memory is live
    ///   across this call or made during it. If the graph only copies from a `Pinned`, the same
    ///   applies to mutable references.
    /// - Each `unsafe` launch in the graph is still sound with the current contents of its buffers,
    ///   and any memory that it reaches through a raw address, a texture or a cudarc slice is still
    ///   allocated.
    ///
    /// # Errors
    ///
    /// - [`Error::WrongDevice`] if the graph was captured on another device.
    /// - [`Error::Capture`] on the stream of a [capture](Self::capture), or if the replay conflicts
    ///   with work that this thread is capturing.
    /// - The [common errors](crate::Error#common-errors).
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
