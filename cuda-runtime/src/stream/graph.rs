//! Graphs: work that is captured once and replayed as a whole.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::captures::for_each_capture;
use super::handle::Stream;
use super::recording::Recording;
use crate::backend::{GraphId, Object};
use crate::check::Log;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::lock::lock;

/// A CUDA graph: launches and copies that [`Stream::capture`] has recorded, and that
/// [`Stream::run`] or [`Stream::replay`] enqueues with one call.
///
/// A graph keeps the buffers, the images and the pinned memory that it uses alive.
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
    pub(super) context: Arc<Context>,
    /// The driver does not allow two threads to launch one graph at the same moment.
    pub(super) id: Mutex<GraphId>,
    pub(super) recording: Recording,
    /// Where the checked launches report, if there are any.
    pub(super) log: Option<Arc<Log>>,
}

/// Ends a capture even if its closure fails or panics.
struct Capture(Stream);

impl Capture {
    fn end(&self) -> Option<Result<Graph>> {
        let Self(stream) = self;
        let context = stream.context().clone();
        let (mut recording, log, ended) = {
            // The lock is held to the end, so that no handle is given out after the recording has
            // stopped taking note of that.
            let submit_state = &mut *lock(&stream.0.submit_state);
            let recording = submit_state.recording.take()?;
            let ended = (submit_state.loans == 0).then(|| context.backend.end_capture(stream.id()));
            (recording, submit_state.log.take(), ended)
        };
        {
            let graphs = &mut *lock(&context.graphs);
            graphs.in_capture -= 1;
            graphs.finished += usize::from(matches!(ended, Some(Ok(_))));
        }
        // Forgets this capture, so that the thread's launches take the short path again.
        for_each_capture(|_, _| ());
        let Some(ended) = ended else {
            // The stream goes on collecting, so that what is done with the loan never runs unordered.
            let images = recording.uses.values().flatten().filter(|it| it.array().is_some());
            lock(&stream.0.submit_state).held_images = images.cloned().collect();
            return Some(Err(Error::uncapturable(
                "a loan to cudarc that outlives the capture's closure",
            )));
        };
        let ended = ended.map_err(|failure| context.error_from(failure));
        let checked = std::mem::take(&mut recording.conflicts).finish();
        let graph = ended.map(|id| Graph { context, id: Mutex::new(id), recording, log });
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
    /// `work` is called with a private stream, which records the launches, copies, zeroing, fills and
    /// writes of variables that are enqueued on it. Scalar arguments are fixed now, while the contents of buffers are read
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
        {
            let mut graphs = lock(&self.context().graphs);
            self.context().call(|backend| backend.begin_capture(private.id()))?;
            graphs.in_capture += 1;
        }
        lock(&private.0.submit_state).recording = Some(Recording::default());
        private.join_capture();
        let capture = Capture(private);
        work(&capture.0)?;
        capture.end().expect("only this function ends its capture")
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if let Some(log) = &self.log
            && let Some((timeline, ticket)) = self.context.checks.last_replay(log)
        {
            // This event tells when the log can go to another graph, even if nobody ever waits.
            let _ = timeline.checkpoint(ticket);
        }
        // SAFETY: this is its only owner, and replays in flight still finish.
        unsafe { self.context.backend.destroy(Object::Graph(*lock(&self.id))) };
        lock(&self.context.graphs).finished -= 1;
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph(on {})", self.context)
    }
}
