//! The events that futures wait for, on all devices, and the thread that queries them.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::threads::Background;
use crate::error::Result;
use crate::lock::lock;
use crate::stream::Event;

/// After an event was added or reached, the thread queries without a pause for this long. A sleep
/// lasts at least about as long, whatever it asks for.
const SPIN_TIME: Duration = Duration::from_micros(200);
/// Then it sleeps for this fraction of the time that nothing has changed, up to `LONGEST_PAUSE`.
const PAUSE_DIVISOR: u32 = 8;
const LONGEST_PAUSE: Duration = Duration::from_micros(500);

/// Sorts the events of each stream in the order in which it reaches them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    timeline: u64,
    ticket: u64,
    /// Several futures may wait for one event.
    serial: u64,
}

impl Key {
    fn start_of(timeline: u64) -> Self {
        Self { timeline, ticket: 0, serial: 0 }
    }
}

/// Gets `Ok` when the stream has reached the event, or else the fault that stopped the device.
pub(super) type Callback = Box<dyn FnOnce(Result<()>) + Send>;

/// Nothing is queried, called or dropped while this is locked.
struct Queue {
    waiting: BTreeMap<Key, (Event, Callback)>,
    added: u64,
    last_change: Option<Instant>,
}

static QUEUE: Mutex<Queue> =
    Mutex::new(Queue { waiting: BTreeMap::new(), added: 0, last_change: None });
static THREAD: Background = Background::new("cuda-futures", step);

/// Keeps `callback` until `complete_if_reached` calls it. The thread sees to that after a `wake`.
pub(super) fn add(event: Event, callback: Callback) -> Key {
    let (queue, (timeline, ticket)) = (&mut *lock(&QUEUE), event.position());
    queue.added += 1;
    let key = Key { timeline, ticket, serial: queue.added };
    queue.waiting.insert(key, (event, callback));
    queue.last_change = Some(Instant::now());
    key
}

pub(super) fn wake() -> Result<()> {
    THREAD.wake()
}

/// Takes the callback out, unless another thread has.
pub(super) fn remove(key: Key) -> Option<Callback> {
    let removed = lock(&QUEUE).waiting.remove(&key);
    removed.map(|(_, callback)| callback)
}

/// Whether nothing waits for an earlier event on the same stream.
pub(super) fn is_next(key: Key) -> bool {
    lock(&QUEUE).waiting.range(Key::start_of(key.timeline)..key).next().is_none()
}

/// Calls the callback if its event has been reached. Returns whether the key is gone.
pub(super) fn complete_if_reached(key: Key) -> bool {
    complete_with(key, Event::query)
}

fn complete_with(key: Key, query: fn(&Event) -> Result<bool>) -> bool {
    let event = lock(&QUEUE).waiting.get(&key).map(|(event, _)| event.share());
    let Some(event) = event else { return true };
    let reached = query(&event);
    if matches!(reached, Ok(false)) {
        return false;
    }
    if let Some(callback) = remove(key) {
        callback(reached.map(drop));
    }
    true
}

/// Completes what each stream has reached.
fn step() -> Option<Duration> {
    let first_from = |start| lock(&QUEUE).waiting.range(start..).next().map(|(&key, _)| key);
    let mut start = Key::start_of(0);
    while let Some(key) = first_from(start) {
        start = if complete_with(key, Event::query_or_simulate) {
            lock(&QUEUE).last_change = Some(Instant::now());
            key
        } else {
            Key::start_of(key.timeline + 1)
        };
    }
    let queue = lock(&QUEUE);
    let quiet = queue.last_change.filter(|_| !queue.waiting.is_empty())?.elapsed();
    Some(if quiet < SPIN_TIME { Duration::ZERO } else { LONGEST_PAUSE.min(quiet / PAUSE_DIVISOR) })
}
