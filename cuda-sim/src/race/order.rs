//! Which earlier accesses a thread of one block comes after.
//!
//! A block has one clock, which ticks at each synchronization in it. The common cases are plain
//! times: the last block-wide barrier, and each warp's last warp-wide one. Order that arrives
//! through memory is [`Knowledge`]: a fence releases what its lanes know, an atomic or volatile
//! write publishes that at its address, and an atomic or volatile read there acquires it.

use super::Knowledge;
use crate::lanes::{Lanes, members};
use crate::program::Scope;
use std::ops::RangeInclusive;

#[derive(Default)]
pub(crate) struct Order {
    /// The number in the grid of the block's first thread. Blocks are padded to whole warps.
    first_thread: u64,
    time: u64,
    last_barrier: u64,
    /// What the warps held at that barrier. Programs rely on a fence in one thread, a barrier, and
    /// an atomic in another, so releases are handed on too.
    common: Held,
    warps: Vec<WarpOrder>,
}

#[derive(Default)]
struct Held {
    known: Knowledge,
    /// By [`Scope`].
    released: [Knowledge; 2],
}

#[derive(Default)]
struct WarpOrder {
    last_sync: u64,
    /// After partial syncs: for each lane, the time up to which it comes after each other lane.
    pairs: Option<Box<[[u64; 32]; 32]>>,
    held: Held,
}

// The keys of a `Knowledge`, each from the number of its first thread.
fn thread_key(thread: u64) -> u64 {
    thread << 2
}

fn warp_key(thread: u64) -> u64 {
    thread_key(thread & !31) | 1
}

fn block_key(first_thread: u64) -> u64 {
    thread_key(first_thread) | 2
}

impl Order {
    pub fn reset(&mut self, first_thread: u64, warps: usize) {
        self.warps.clear();
        self.warps.resize_with(warps, WarpOrder::default);
        (self.first_thread, self.time, self.last_barrier) = (first_thread, 0, 0);
        self.common = Held::default();
    }

    pub fn time(&self) -> u64 {
        self.time
    }

    /// The number in the grid of a thread of this block.
    pub fn thread(&self, warp: usize, lane: usize) -> u64 {
        self.first_thread + (32 * warp + lane) as u64
    }

    fn tick(&mut self) -> u64 {
        self.time += 1;
        self.time
    }

    pub fn viewpoint(&self, warp: usize) -> Viewpoint<'_> {
        let own = &self.warps[warp];
        let known = [&own.held.known, &self.common.known];
        Viewpoint {
            first_thread: self.first_thread,
            threads: 32 * self.warps.len() as u64,
            last_barrier: self.last_barrier,
            last_sync: own.last_sync,
            is_simple: own.pairs.is_none() && known.iter().all(|known| known.is_empty()),
            pairs: own.pairs.as_deref(),
            known,
        }
    }

    pub fn sync_block(&mut self) {
        self.last_barrier = self.tick();
        for warp in &mut self.warps {
            let held = std::mem::take(&mut warp.held);
            self.common.known.learn(&held.known);
            for (common, own) in self.common.released.iter_mut().zip(&held.released) {
                common.learn(own);
            }
        }
    }

    /// `lanes` have met. They are the whole warp if they are all that is `live`.
    pub fn sync_lanes(&mut self, warp: usize, lanes: Lanes, live: Lanes) {
        let (now, warp) = (self.tick(), &mut self.warps[warp]);
        if lanes == live {
            warp.last_sync = now;
            return;
        }
        let pairs = warp.pairs.get_or_insert_default();
        let mut joined = Self::joined(pairs, lanes);
        members(lanes).for_each(|lane| joined[lane] = now);
        members(lanes).for_each(|lane| pairs[lane] = joined);
    }

    fn joined(pairs: &[[u64; 32]; 32], lanes: Lanes) -> [u64; 32] {
        members(lanes).fold([0; 32], |most, lane| {
            std::array::from_fn(|other| most[other].max(pairs[lane][other]))
        })
    }

    /// All that has happened before the present for any of `lanes`.
    pub fn past(&mut self, warp: usize, lanes: Lanes, live: Lanes) -> Knowledge {
        let (now, first, own) = (self.tick(), self.thread(warp, 0), &self.warps[warp]);
        let mut past = Knowledge::default();
        past.raise(block_key(self.first_thread), self.last_barrier);
        if lanes == live {
            past.raise(warp_key(first), now);
        } else {
            past.raise(warp_key(first), own.last_sync);
            let mut times = own.pairs.as_ref().map_or([0; 32], |pairs| Self::joined(pairs, lanes));
            members(lanes).for_each(|lane| times[lane] = now);
            (first..).zip(times).for_each(|(thread, time)| past.raise(thread_key(thread), time));
        }
        past.learn(&own.held.known);
        past.learn(&self.common.known);
        past
    }

    pub fn fence(&mut self, warp: usize, lanes: Lanes, live: Lanes, scope: Scope) {
        let past = self.past(warp, lanes, live);
        self.warps[warp].held.released[scope as usize].learn(&past);
    }

    /// The parts of what a strong write by this warp publishes to a scope.
    pub fn released(&self, warp: usize, scope: Scope) -> [&Knowledge; 2] {
        [&self.warps[warp].held, &self.common].map(|held| &held.released[scope as usize])
    }

    pub fn acquire(&mut self, warp: usize, knowledge: &Knowledge) {
        self.warps[warp].held.known.learn(knowledge);
    }
}

/// The order as the lanes of one warp see it now.
pub(crate) struct Viewpoint<'a> {
    first_thread: u64,
    threads: u64,
    last_barrier: u64,
    last_sync: u64,
    /// Whether the fields below have nothing to add.
    is_simple: bool,
    pairs: Option<&'a [[u64; 32]; 32]>,
    known: [&'a Knowledge; 2],
}

impl Viewpoint<'_> {
    /// Whether what `other` did at `time` happens before what `thread`, of this warp, does now.
    #[inline(always)]
    pub fn is_after(&self, thread: u64, other: u64, time: u64) -> bool {
        (time < self.last_barrier && other.wrapping_sub(self.first_thread) < self.threads)
            || thread == other
            || (time < self.last_sync && thread / 32 == other / 32)
            || (!self.is_simple && self.has_heard(thread, other, time))
    }

    /// False only if nothing that any of these threads did happens before this warp's present.
    pub fn may_be_after(&self, threads: &RangeInclusive<u64>) -> bool {
        let (first, last) = (threads.start() - threads.start() % self.threads, *threads.end());
        let keys = thread_key(first)..=block_key(last);
        (first..=last).contains(&self.first_thread)
            || self.known.iter().any(|known| known.has_any(&keys))
    }

    #[inline(never)]
    fn has_heard(&self, thread: u64, other: u64, time: u64) -> bool {
        let pairs = self.pairs.filter(|_| thread / 32 == other / 32);
        let keys = [block_key(other - other % self.threads), warp_key(other), thread_key(other)];
        pairs.is_some_and(|pairs| time < pairs[thread as usize % 32][other as usize % 32])
            || self.known.iter().any(|known| keys.iter().any(|&key| time < known.time(key)))
    }
}
