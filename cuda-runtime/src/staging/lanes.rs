//! A device's pinned staging memory: a few lanes, made on first need and lent to one call at a time.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use crate::backend::{Backend, EventId, HostBlock, Object, Outcome};
use crate::error::Result;
use crate::lock;
use crate::memory::DeviceBlock;
use crate::stream::Stream;

/// The bytes of a lane, and how many such lanes there may be.
const CLASSES: [(usize, usize); 3] = [(256 << 10, 16), (4 << 20, 3), (16 << 20, 3)];
const _: () = assert!(
    CLASSES[0].0 * CLASSES[0].1 + CLASSES[1].0 * CLASSES[1].1 + CLASSES[2].0 * CLASSES[2].1
        <= 64 << 20
);

/// The most pieces that are in flight through one lane.
pub(super) const SLOTS: usize = 8;

pub(crate) struct Staging {
    backend: Arc<dyn Backend>,
    classes: Mutex<[Class; CLASSES.len()]>,
    /// The start and the end of each `Pinned`, whose slices need no lane.
    pinned: Mutex<BTreeMap<usize, usize>>,
}

#[derive(Default)]
struct Class {
    idle: Vec<Lane>,
    /// Idle or lent.
    made: usize,
}

pub(super) struct Lane {
    pub block: HostBlock,
    events: [Option<EventId>; SLOTS],
    /// Device memory of the same size, for packed launches.
    twin: Option<DeviceBlock>,
}

/// A lane on loan. The device must be done with it before it is dropped.
pub(super) struct Lease<'a> {
    staging: &'a Staging,
    class: usize,
    lane: Option<Lane>,
}

impl Staging {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, classes: Mutex::default(), pinned: Mutex::default() }
    }

    /// The smallest lane that holds `bytes`, or else the largest to be had. It never waits, since
    /// a lane may be held for as long as a kernel runs.
    pub(super) fn lease(&self, bytes: usize) -> Option<Lease<'_>> {
        let fitting = CLASSES.iter().take_while(|(size, _)| *size < bytes).count();
        (fitting..CLASSES.len())
            .chain((0..fitting).rev())
            .find_map(|class| Some(Lease { staging: self, class, lane: Some(self.take(class)?) }))
    }

    fn take(&self, class: usize) -> Option<Lane> {
        let (bytes, most) = CLASSES[class];
        {
            let Class { idle, made } = &mut lock(&self.classes)[class];
            if !idle.is_empty() || *made == most {
                return idle.pop();
            }
            *made += 1;
        }
        let block = self
            .backend
            .allocate_host(bytes)
            .inspect_err(|_| lock(&self.classes)[class].made -= 1)
            .ok()?;
        Some(Lane { block, events: [None; SLOTS], twin: None })
    }

    /// Frees the lanes that are idle.
    pub fn release(&self) {
        let backend = &*self.backend;
        let Ok(stream) = backend.create_stream() else {
            return;
        };
        for class in lock(&self.classes).iter_mut() {
            class.made -= class.idle.len();
            for Lane { block, events, twin } in class.idle.drain(..) {
                // SAFETY: nothing uses an idle lane.
                unsafe {
                    events
                        .into_iter()
                        .flatten()
                        .for_each(|event| backend.destroy(Object::Event(event)));
                    backend.destroy(Object::Host(block));
                    twin.into_iter().for_each(|twin| twin.free(backend, stream));
                }
            }
        }
        let _ = backend.synchronize(stream);
        // SAFETY: it was made above.
        unsafe { backend.destroy(Object::Stream(stream)) };
    }

    pub fn note_pinned(&self, block: HostBlock) {
        lock(&self.pinned).insert(block.start.addr(), block.start.addr() + block.bytes);
    }

    pub fn forget_pinned(&self, block: HostBlock) {
        lock(&self.pinned).remove(&block.start.addr());
    }

    pub(super) fn is_pinned(&self, start: *const u8, bytes: usize) -> bool {
        lock(&self.pinned)
            .range(..=start.addr())
            .next_back()
            .is_some_and(|(_, &end)| start.addr() + bytes <= end)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.release();
    }
}

impl Lease<'_> {
    pub fn event(&mut self, slot: usize) -> Outcome<EventId> {
        match self.events[slot] {
            Some(event) => Ok(event),
            None => self
                .staging
                .backend
                .create_event(false)
                .inspect(|&event| self.events[slot] = Some(event)),
        }
    }

    /// The address of the lane's twin on the device, which is ready for work on `stream`.
    pub fn twin(&mut self, stream: &Stream) -> Result<u64> {
        // Later streams need not wait for the allocation, because this loan ends with a wait.
        if let Some(twin) = &self.twin {
            return Ok(twin.address);
        }
        let twin = DeviceBlock::allocate(stream, self.block.bytes as u128, 1)?;
        Ok(self.twin.insert(twin).address)
    }
}

impl Deref for Lease<'_> {
    type Target = Lane;

    fn deref(&self) -> &Lane {
        self.lane.as_ref().expect("a lease has its lane until it is dropped")
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Lane {
        self.lane.as_mut().expect("a lease has its lane until it is dropped")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        lock(&self.staging.classes)[self.class].idle.extend(self.lane.take());
    }
}
