//! The [`Stream`] handle, and the state that its clones share.

use std::ffi::c_void;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::allocation::Allocation;
use super::journal::Journal;
use super::record::EventRun;
use super::recording::{Hazard, Recording};
use super::slots::Slots;
use crate::backend::{Object, StreamId};
use crate::check::Log;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::lock::lock;
use crate::order::{Inherited, Timeline};

/// How many other streams a stream remembers having waited for. Forgetting only repeats a wait.
pub(super) const WAIT_CACHE_SLOTS: usize = 32;

/// A CUDA stream: a queue of work on one device. Clones are handles to the same stream.
///
/// A [`Device`](crate::Device) derefs to its default stream, and
/// [`Device::new_stream`](crate::Device::new_stream) makes others. Work on one stream runs in
/// order, and work on different streams may overlap. If two operations use the same memory and one
/// of them writes it, the runtime makes the later one wait, so you need no events for that.
///
/// # Examples
///
/// ```
/// # let device = cuda_runtime::Device::auto()?;
/// let (first, second) = (device.new_stream()?, device.new_stream()?);
/// let a = device.upload(&[1, 2, 3])?;
/// let (mut b, mut c) = (device.zeros(3)?, device.zeros(3)?);
/// first.copy(&a, &mut b)?;
/// // This reads `b`, so it waits for the copy on `first`.
/// second.copy(&b, &mut c)?;
/// assert_eq!(c.to_vec()?, [1, 2, 3]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Stream(pub(super) Arc<StreamState>);

pub(super) struct StreamState {
    pub context: Arc<Context>,
    pub id: StreamId,
    pub timeline: Arc<Timeline>,
    pub submit_state: Mutex<SubmitState>,
    pub slots: Mutex<Option<Slots>>,
    /// For the private stream of a capture, the stream that it was started on.
    pub parent: Option<Stream>,
    /// For the private stream of `time` or `tune`, what saves the memory that its work writes.
    pub journal: Option<Arc<Journal>>,
    /// The device's default stream, unless this is that stream or has a `parent`. The context cannot
    /// keep it, because each stream keeps the context.
    default: Option<Stream>,
    /// Whether this crate created the backend's stream, and so destroys it.
    pub owned: bool,
    /// Whether another library may enqueue work on it, which the timeline does not see.
    pub is_exposed: AtomicBool,
    /// The same stream as cudarc sees it.
    #[cfg(feature = "cudarc-0_19")]
    pub cudarc: std::sync::OnceLock<Arc<cudarc::driver::CudaStream>>,
}

/// What a thread holds locked while it submits an operation to the stream. Take this lock before
/// the device's `Tracker`.
pub(super) struct SubmitState {
    /// A cache, indexed by timeline id: the id, and the latest ticket of that timeline that this
    /// stream has waited for.
    pub waited_for: [(u64, u64); WAIT_CACHE_SLOTS],
    /// The current operation's dependencies. It is a field so that launches allocate nothing.
    pub waits: Vec<(Arc<Timeline>, u64)>,
    /// `Some` while the stream collects a graph.
    pub recording: Option<Recording>,
    /// The loans to cudarc that began in the capture. The capture cannot end before they have.
    pub loans: usize,
    /// The images of a capture that such a loan keeps open, since the driver's unfinished graph points to them.
    pub held_images: Vec<Arc<Allocation>>,
    /// Where the checked launches report, from the first of them on.
    pub log: Option<Arc<Log>>,
    /// The claims to work of other streams and threads whose results this stream has used.
    pub inherited: Inherited,
    pub event_run: EventRun,
}

impl SubmitState {
    pub fn new() -> Self {
        Self {
            waited_for: [(0, 0); WAIT_CACHE_SLOTS],
            waits: Vec::with_capacity(WAIT_CACHE_SLOTS),
            recording: None,
            loans: 0,
            held_images: Vec::new(),
            log: None,
            inherited: Inherited::default(),
            event_run: EventRun::default(),
        }
    }
}

impl Stream {
    /// A device's default stream or, with a `parent`, the private stream of a capture.
    pub(crate) fn create(context: &Arc<Context>, parent: Option<Stream>) -> Result<Self> {
        let id = context.call(|backend| backend.create_stream())?;
        Ok(Self::new(context, id, parent, None, None, true))
    }

    /// Another stream of this device. `id` stays live until the last clone is gone, which then
    /// destroys it if it is `owned`.
    pub(crate) fn wrap(&self, id: StreamId, owned: bool) -> Self {
        Self::new(self.context(), id, None, None, Some(self.default_stream().clone()), owned)
    }

    /// A new stream of this device, whose writes `journal` saves.
    pub(super) fn with_journal(&self, journal: Arc<Journal>) -> Result<Self> {
        let (context, default) = (self.context(), self.default_stream().clone());
        let id = context.call(|backend| backend.create_stream())?;
        Ok(Self::new(context, id, None, Some(journal), Some(default), true))
    }

    fn new(
        context: &Arc<Context>,
        id: StreamId,
        parent: Option<Stream>,
        journal: Option<Arc<Journal>>,
        default: Option<Stream>,
        owned: bool,
    ) -> Self {
        let timeline = Arc::new(Timeline::new(context.backend.clone(), id));
        if parent.is_none() {
            context.register_timeline(&timeline);
        }
        let submit_state = Mutex::new(SubmitState::new());
        Self(Arc::new(StreamState {
            context: context.clone(),
            id,
            timeline,
            submit_state,
            slots: Mutex::new(None),
            parent,
            journal,
            default,
            owned,
            is_exposed: AtomicBool::new(!owned),
            #[cfg(feature = "cudarc-0_19")]
            cudarc: Default::default(),
        }))
    }

    /// Blocks until the work enqueued on this stream so far is done.
    ///
    /// # Errors
    ///
    /// - [`Error::CheckFailed`] if a checked launch has failed that is on this stream or whose
    ///   results this stream has used, and no other call has returned that error.
    /// - [`Error::Fault`] if a kernel has failed, which its launch on a GPU may have returned too
    ///   early to report.
    /// - [`Error::Capture`] on the stream of a [capture](Self::capture).
    /// - The other [common errors](crate::Error#common-errors).
    pub fn synchronize(&self) -> Result<()> {
        let claims = self.open_claims(None);
        self.wait_until_idle()?;
        self.context().collect_failures(&claims)
    }

    /// As `synchronize`, but it leaves failed checks to the calls that they are meant for.
    pub(crate) fn wait_until_idle(&self) -> Result<()> {
        self.refuse_in_capture("`synchronize`")?;
        let ticket = self.0.timeline.submitted();
        self.context().call(|backend| backend.synchronize(self.id()))?;
        self.0.timeline.mark_complete(ticket);
        Ok(())
    }

    /// The `CUstream`, valid while this stream lives, or `None` on the simulator.
    ///
    /// Work that another library enqueues through this handle runs in order with the rest of this
    /// stream's work. The runtime does not order it against work on other streams.
    pub fn as_raw(&self) -> Option<*mut c_void> {
        self.update_recording(|recording| recording.conflicts.has_work = true);
        self.report_hazard(Hazard::RawStream);
        self.0.is_exposed.store(true, Ordering::Relaxed);
        self.context().gpu().map(|_| std::ptr::with_exposed_provenance_mut(self.id().0))
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    #[cfg(feature = "cudarc-0_19")]
    pub(crate) fn cudarc(&self) -> &std::sync::OnceLock<Arc<cudarc::driver::CudaStream>> {
        &self.0.cudarc
    }

    pub(crate) fn id(&self) -> StreamId {
        self.0.id
    }

    pub(crate) fn timeline(&self) -> &Arc<Timeline> {
        &self.0.timeline
    }

    pub(crate) fn default_stream(&self) -> &Stream {
        let stream = self.outside_capture();
        stream.0.default.as_ref().unwrap_or(stream)
    }

    /// The stream that runs work now: this one or, for a capture's stream, the one that the capture
    /// was started on.
    pub(crate) fn outside_capture(&self) -> &Stream {
        self.0.parent.as_ref().unwrap_or(self)
    }

    pub(crate) fn is_capturing(&self) -> bool {
        self.0.parent.is_some()
    }

    pub(super) fn update_recording(&self, change: impl FnOnce(&mut Recording)) {
        if self.is_capturing()
            && let Some(recording) = &mut lock(&self.0.submit_state).recording
        {
            change(recording);
        }
    }

    /// Tells the capture of this stream, if it has one, why its graph will not be safe to run.
    pub(crate) fn report_hazard(&self, hazard: Hazard) {
        self.update_recording(|recording| recording.hazard = recording.hazard.or(Some(hazard)));
    }

    pub(crate) fn refuse_in_capture(&self, call: &'static str) -> Result<()> {
        if self.is_capturing() { Err(Error::uncapturable(call)) } else { Ok(()) }
    }
}

impl Drop for StreamState {
    fn drop(&mut self) {
        if let Some(slots) = lock(&self.slots).take() {
            // SAFETY: only this stream's work uses them, and it gets no more.
            unsafe { slots.block.free(&*self.context.backend, self.id) };
        }
        self.timeline.close();
        if self.owned {
            #[cfg(feature = "cudarc-0_19")]
            if let Some(cudarc_stream) = self.cudarc.take() {
                return super::cudarc::destroy_when_unshared(
                    cudarc_stream,
                    self.context.backend.clone(),
                );
            }
            // SAFETY: this was the last handle, and the timeline has let go of the stream.
            unsafe { self.context.backend.destroy(Object::Stream(self.id)) };
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({} on {})", self.0.timeline.id, self.context())
    }
}
