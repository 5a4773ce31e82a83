//! The state that all handles to one device share.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::attributes::Limits;
use super::fault::InFlight;
use crate::backend::{Backend, Failure, Gpu, Outcome};
use crate::error::{Error, Result};
use crate::kernel::Loaded;
use crate::lock;
use crate::staging::Staging;
use crate::stream::{Access, Ledger, Timeline};

pub(crate) struct Context {
    pub backend: Arc<dyn Backend>,
    pub limits: Limits,
    pub loaded: Loaded,
    pub staging: Staging,
    /// The first fault, which every later call repeats.
    pub(super) fault: OnceLock<Error>,
    books: Mutex<Books>,
    /// The streams that are open or may still have work.
    timelines: Mutex<Vec<Arc<Timeline>>>,
    /// The serial numbers of other devices, and whether this one can reach their memory.
    peers: Mutex<Vec<(u64, bool)>>,
    serial: u64,
}

/// What each operation writes down. The lock is never held across a call that can block.
#[derive(Default)]
pub(crate) struct Books {
    pub ledger: Ledger,
    pub in_flight: InFlight,
}

impl Context {
    pub fn new(backend: Arc<dyn Backend>) -> Arc<Self> {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            limits: Limits::read(&*backend),
            loaded: Loaded::default(),
            staging: Staging::new(backend.clone()),
            backend,
            fault: OnceLock::new(),
            books: Mutex::default(),
            timelines: Mutex::default(),
            peers: Mutex::default(),
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
        })
    }

    pub fn gpu(&self) -> Option<Gpu> {
        self.backend.description().gpu
    }

    #[inline]
    pub fn books(&self) -> MutexGuard<'_, Books> {
        lock(&self.books)
    }

    /// Calls the backend, unless the device has faulted.
    pub fn call<T>(&self, call: impl FnOnce(&dyn Backend) -> Outcome<T>) -> Result<T> {
        self.check()?;
        call(&*self.backend).map_err(|failure| self.explain(failure))
    }

    /// Calls the backend, and again with all cached memory given back if it runs out.
    pub fn reclaiming<T>(&self, call: impl Fn(&dyn Backend) -> Outcome<T>) -> Result<Outcome<T>> {
        self.check()?;
        match call(&*self.backend) {
            Err(Failure::OutOfMemory) => {
                // Buffers that were dropped are freed only when their streams get there.
                self.wait_for_all()?;
                self.backend.release_cache();
                Ok(call(&*self.backend).inspect_err(|_| self.backend.release_cache()))
            }
            outcome => Ok(outcome),
        }
    }

    /// Fails unless `owner` is this device.
    #[inline]
    pub fn require_own(&self, owner: &Context, what: impl FnOnce() -> String) -> Result<()> {
        if std::ptr::eq(self, owner) {
            return Ok(());
        }
        Err(self.wrong_device(owner, what))
    }

    #[cold]
    fn wrong_device(&self, owner: &Context, what: impl FnOnce() -> String) -> Error {
        Error::WrongDevice { what: what(), owner: owner.to_string(), used_on: self.to_string() }
    }

    pub fn adopt(&self, timeline: &Arc<Timeline>) {
        let mut timelines = lock(&self.timelines);
        if timelines.len() == timelines.capacity() {
            timelines.retain(|timeline| !timeline.poll());
            let open = timelines.len();
            timelines.reserve(open);
        }
        timelines.push(timeline.clone());
    }

    fn timelines(&self) -> Vec<Arc<Timeline>> {
        lock(&self.timelines).clone()
    }

    /// Waits for the work on all our streams. The driver's call for this would also wait for other
    /// libraries, and spoil any capture that is under way.
    pub fn wait_for_all(&self) -> Result<()> {
        let waited =
            self.timelines().iter().try_for_each(|timeline| timeline.wait(timeline.submitted()));
        waited.map_err(|failure| self.explain(failure))
    }

    /// Blocks until the host may make this access. It asks the backend even after a fault, so that
    /// on return the device is either done with the memory or has stopped.
    pub fn wait_for(&self, access: Access) -> Result<()> {
        let blockers = self.books().ledger.blockers(access);
        let waited = blockers.iter().try_for_each(|(timeline, ticket)| timeline.wait(*ticket));
        waited.map_err(|failure| self.abandon(failure))
    }

    /// Whether copies from `peer` can go straight from one device to the other.
    pub fn reaches(&self, peer: &Context) -> bool {
        let mut peers = lock(&self.peers);
        if let Some(&(_, connected)) = peers.iter().find(|(serial, _)| *serial == peer.serial) {
            return connected;
        }
        let connected = self.backend.connect(&*peer.backend);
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
