//! How a transfer divides its staging buffer into slots, which it uses in turn, as in a ring.
//!
//! With few threads the host falls behind the device, and a small ring stays in the cache. With many,
//! the ring must be larger than the cores' own caches together, because the device is slow to reach
//! a line that one of them still holds.

use super::cores::Cores;
use super::stores::evicts;
use crate::context::EVENTS;

/// A piece is what one command moves. More pieces shorten the first and the last, with which nothing
/// overlaps, but each costs a few driver calls. So a transfer aims for this many.
const PIECES: usize = 16;
const MIN_PIECE: usize = 512 << 10;
/// The threads wait for each other at the end of a slot, so an upload aims for only this many.
const UPLOAD_TURNS: usize = 4;
const PAGE: usize = 4096;
/// A slot has at most this many bytes for each thread.
const SLOT_BYTES_PER_THREAD: usize = 1 << 20;
const MAX_UPLOAD_SLOT: usize = 8 << 20;
const MAX_DOWNLOAD_SLOT: usize = 4 << 20;
/// The bytes that a ring needs, unless it is to outgrow the cores' caches.
const SMALL_RING: usize = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ring {
    /// The offset of the first slot in the buffer.
    start: usize,
    pub slot_bytes: usize,
    /// At least two: one for the host and one for the device.
    pub slots: usize,
    /// An upload sends a slot in pieces of about this many bytes, while the slot is being filled.
    pub piece: usize,
    /// How many slots a download asks for, beyond the one that the host is emptying.
    pub ahead: usize,
}

impl Ring {
    /// The size of buffer to ask for, for a transfer of `bytes` in all.
    pub fn wanted(cores: Cores, bytes: usize) -> usize {
        if cores.are_few() { bytes.min(SMALL_RING) } else { bytes }
    }

    /// For all the uploads of a transfer, which are `bytes` together. They take the end of a large
    /// buffer and downloads start at its front, so that neither disturbs the other's cached lines.
    pub fn for_uploads(cores: Cores, capacity: usize, bytes: usize) -> Self {
        let evicts = evicts(cores, bytes);
        let room = if evicts { capacity } else { capacity.min(SMALL_RING) };
        let slot_bytes = (bytes / UPLOAD_TURNS).clamp(MIN_PIECE, MAX_UPLOAD_SLOT);
        let slot_bytes = slot_bytes.min(largest_slot(cores, room, bytes)) / PAGE * PAGE;
        let slots = (room / slot_bytes).min(cores.threads + 1).min(EVENTS);
        let piece = if evicts { slot_bytes } else { (bytes / PIECES).max(MIN_PIECE) };
        Self { start: capacity - room, slot_bytes, slots, piece, ahead: 0 }
    }

    /// For one download of `bytes`. Each slot is one piece.
    pub fn for_download(cores: Cores, capacity: usize, bytes: usize) -> Self {
        let largest = MAX_DOWNLOAD_SLOT.min(largest_slot(cores, capacity, bytes));
        let piece = (bytes / PIECES).max(MIN_PIECE).min(largest) / PAGE * PAGE;
        let slots = capacity / piece;
        // With many threads, half of the ring lies between the device and what they have just read.
        let (slots, ahead) = if cores.are_few() {
            (slots.min(cores.threads + 1), (slots - 1).min(cores.threads))
        } else {
            (slots, slots / 2)
        };
        Self { start: 0, slot_bytes: piece, slots, piece, ahead: ahead.min(EVENTS - 1) }
    }

    /// The offset in the buffer of the slot that is used in this turn.
    pub fn offset(&self, turn: usize) -> usize {
        self.start + turn % self.slots * self.slot_bytes
    }
}

fn largest_slot(cores: Cores, room: usize, bytes: usize) -> usize {
    // A ring that goes round gets more slots, unless two are so large that a turn costs nothing.
    let fewest = if bytes <= room || room >= SMALL_RING { 2 } else { 4 };
    (room / fewest).min(cores.threads * SLOT_BYTES_PER_THREAD)
}

#[cfg(test)]
mod tests {
    use super::super::cores::MAX_THREADS;
    use super::*;

    #[test]
    fn each_ring_fits_its_buffer_and_its_events() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let cores = Cores { threads: random.usize(1..=MAX_THREADS), can_demote: random.bool() };
            let capacity = [256 << 10, 4 << 20, 16 << 20, 32 << 20][random.usize(..4)];
            let bytes = random.usize(1 << 30..1 << 31) >> random.u32(..31);
            let up = Ring::for_uploads(cores, capacity, bytes);
            let down = Ring::for_download(cores, capacity, bytes);
            for ring in [up, down] {
                assert!(ring.slots >= 2 && ring.slot_bytes > 0, "{ring:?}");
                assert!(ring.offset(ring.slots - 1) + ring.slot_bytes <= capacity, "{ring:?}");
            }
            assert!(up.slots <= EVENTS, "{up:?}");
            assert!((1..down.slots.min(EVENTS)).contains(&down.ahead), "{down:?}");
        }
    }
}
