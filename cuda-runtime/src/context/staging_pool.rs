//! A device's page-locked staging buffers. They are allocated on first need, in a few size classes,
//! and each is lent to one call at a time.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use super::device_block::DeviceBlock;
use crate::backend::{Backend, EventId, HostBlock, Object, Outcome};
use crate::lock::lock;

/// The size classes: the bytes of a buffer, and how many such buffers there may be.
const CLASSES: [(usize, usize); 4] = [(256 << 10, 16), (4 << 20, 3), (16 << 20, 1), (32 << 20, 1)];
const _: () = {
    let (mut class, mut bytes) = (0, 0);
    while class < CLASSES.len() {
        bytes += CLASSES[class].0 * CLASSES[class].1;
        class += 1;
    }
    assert!(bytes <= 64 << 20);
};

/// A buffer has this many events, and so as many pieces of a transfer in flight.
pub(crate) const EVENTS: usize = 8;

pub(crate) struct StagingPool {
    backend: Arc<dyn Backend>,
    classes: Mutex<[SizeClass; CLASSES.len()]>,
}

#[derive(Default)]
struct SizeClass {
    #[expect(
        clippy::vec_box,
        reason = "a call moves its `Lease` several times, so that is kept small"
    )]
    idle: Vec<Box<StagingBuffer>>,
    /// The buffers of this class, whether idle or lent.
    allocated: usize,
}

pub(crate) struct StagingBuffer {
    pub block: HostBlock,
    events: [Option<EventId>; EVENTS],
    /// Device memory of the same size, for packed launches.
    pub device_mirror: Option<DeviceBlock>,
}

/// A borrowed buffer, which returns to the pool on drop. The device must be done with it by then.
pub(crate) struct Lease<'a> {
    staging: &'a StagingPool,
    class: usize,
    buffer: Option<Box<StagingBuffer>>,
}

impl StagingPool {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, classes: Mutex::default() }
    }

    /// The smallest free buffer that holds `bytes`, or else the largest free one. This never waits,
    /// since a buffer may be held for as long as a kernel runs.
    pub fn lease(&self, bytes: usize) -> Option<Lease<'_>> {
        let fitting = CLASSES.iter().take_while(|(size, _)| *size < bytes).count();
        (fitting..CLASSES.len())
            .chain((0..fitting).rev())
            .find_map(|class| Some(Lease { staging: self, class, buffer: Some(self.take(class)?) }))
    }

    fn take(&self, class: usize) -> Option<Box<StagingBuffer>> {
        let (bytes, most) = CLASSES[class];
        {
            let SizeClass { idle, allocated } = &mut lock(&self.classes)[class];
            if !idle.is_empty() || *allocated == most {
                return idle.pop();
            }
            *allocated += 1;
        }
        let block = self
            .backend
            .allocate_host(bytes)
            .inspect_err(|_| lock(&self.classes)[class].allocated -= 1)
            .ok()?;
        Some(Box::new(StagingBuffer { block, events: [None; EVENTS], device_mirror: None }))
    }

    /// Frees the buffers that are idle.
    pub fn release(&self) {
        let backend = &*self.backend;
        let Ok(stream) = backend.create_stream() else {
            return;
        };
        for class in lock(&self.classes).iter_mut() {
            class.allocated -= class.idle.len();
            for buffer in class.idle.drain(..) {
                let StagingBuffer { block, events, device_mirror } = *buffer;
                // SAFETY: nothing uses an idle buffer.
                unsafe {
                    events
                        .into_iter()
                        .flatten()
                        .for_each(|event| backend.destroy(Object::Event(event)));
                    backend.destroy(Object::Host(block));
                    device_mirror
                        .into_iter()
                        .for_each(|device_mirror| device_mirror.free(backend, stream));
                }
            }
        }
        let _ = backend.synchronize(stream);
        // SAFETY: the stream was made above, and nothing else has it.
        unsafe { backend.destroy(Object::Stream(stream)) };
    }
}

impl Drop for StagingPool {
    fn drop(&mut self) {
        self.release();
    }
}

impl Lease<'_> {
    /// An event to tell when the device is done with a part of the buffer.
    pub fn event(&mut self, index: usize) -> Outcome<EventId> {
        match self.events[index] {
            Some(event) => Ok(event),
            None => self
                .staging
                .backend
                .create_event(false)
                .inspect(|&event| self.events[index] = Some(event)),
        }
    }
}

impl Deref for Lease<'_> {
    type Target = StagingBuffer;

    fn deref(&self) -> &StagingBuffer {
        self.buffer.as_ref().expect("a lease has its buffer until it is dropped")
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut StagingBuffer {
        self.buffer.as_mut().expect("a lease has its buffer until it is dropped")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        lock(&self.staging.classes)[self.class].idle.extend(self.buffer.take());
    }
}
