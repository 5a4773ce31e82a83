//! `Context`: what all the handles to one device share.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::download_pool::DownloadPool;
use super::fault::FirstFault;
use super::limits::Limits;
use super::loaded::Loaded;
use super::pinned_ranges::PinnedRanges;
use super::staging_pool::StagingPool;
use super::upload_pool::UploadPool;
use crate::backend::{Backend, Gpu};
use crate::check::Checks;
use crate::error::{Error, Result};
use crate::lock::lock;
use crate::order::{Timeline, Tracker};

pub(crate) struct Context {
    pub backend: Arc<dyn Backend>,
    pub limits: Limits,
    pub loaded: Loaded,
    pub staging: StagingPool,
    pub uploads: UploadPool,
    pub downloads: Arc<DownloadPool>,
    pub pinned: PinnedRanges,
    pub checks: Checks,
    pub graphs: Mutex<GraphCount>,
    /// The index of the candidate that `tune` has chosen, by all that the choice depends on.
    pub choices: Mutex<HashMap<String, usize>>,
    /// Whether any claim may be open. It changes only while the tracker is locked.
    pub(super) has_open_claims: AtomicBool,
    pub fault: FirstFault,
    tracker: Mutex<Tracker>,
    /// The streams that are open, or may still have work or a failed check.
    timelines: Mutex<Vec<Arc<Timeline>>>,
    /// The serial number of each other device that was asked about, and whether this device can
    /// reach its memory.
    peers: Mutex<Vec<(u64, bool)>>,
    serial: u64,
}

/// How many graphs a device has, on all threads.
#[derive(Default)]
pub(crate) struct GraphCount {
    pub in_capture: usize,
    pub finished: usize,
}

impl Context {
    pub fn new(backend: Arc<dyn Backend>) -> Arc<Self> {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            limits: Limits::read(&*backend),
            loaded: Loaded::default(),
            staging: StagingPool::new(backend.clone()),
            downloads: DownloadPool::new(backend.clone()),
            uploads: UploadPool::new(backend.clone()),
            pinned: PinnedRanges::default(),
            checks: Checks::new(backend.clone()),
            graphs: Mutex::default(),
            choices: Mutex::default(),
            has_open_claims: AtomicBool::new(false),
            backend,
            fault: FirstFault::default(),
            tracker: Mutex::default(),
            timelines: Mutex::default(),
            peers: Mutex::default(),
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
        })
    }

    pub fn gpu(&self) -> Option<Gpu> {
        self.backend.description().gpu
    }

    #[inline]
    pub fn tracker(&self) -> MutexGuard<'_, Tracker> {
        lock(&self.tracker)
    }

    /// Fails unless `owner` is this device.
    #[inline]
    pub fn require_same_device(
        &self,
        owner: &Context,
        what: impl FnOnce() -> String,
    ) -> Result<()> {
        if std::ptr::eq(self, owner) {
            return Ok(());
        }
        Err(self.wrong_device(owner, what))
    }

    #[cold]
    fn wrong_device(&self, owner: &Context, what: impl FnOnce() -> String) -> Error {
        Error::WrongDevice { what: what(), owner: owner.to_string(), used_on: self.to_string() }
    }

    /// Adds a stream to those that `wait_for_all` waits for. Streams that are gone and finished are
    /// dropped whenever the list would have to grow.
    pub fn register_timeline(&self, timeline: &Arc<Timeline>) {
        let mut timelines = lock(&self.timelines);
        if timelines.len() == timelines.capacity() {
            timelines.retain(|timeline| !timeline.poll() || timeline.has_checks());
            let open = timelines.len();
            timelines.reserve(open);
        }
        timelines.push(timeline.clone());
    }

    pub(super) fn timelines(&self) -> Vec<Arc<Timeline>> {
        lock(&self.timelines).clone()
    }

    /// Whether copies from `peer` can go straight from one device to the other.
    pub fn has_peer_access(&self, peer: &Context) -> bool {
        let mut peers = lock(&self.peers);
        if let Some(&(_, connected)) = peers.iter().find(|(serial, _)| *serial == peer.serial) {
            return connected;
        }
        let connected = self.backend.enable_peer_access(&*peer.backend);
        peers.push((peer.serial, connected));
        connected
    }
}

impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.gpu() {
            Some(gpu) => write!(f, "GPU {} ({})", gpu.index, self.backend.description().name),
            None => write!(f, "simulator {}", self.serial),
        }
    }
}
