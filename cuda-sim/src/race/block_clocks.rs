//! Which earlier accesses a thread of one block comes after.
//!
//! A block has one clock, which ticks at each synchronization in it. The common cases are plain
//! times: the last block-wide barrier, and each warp's last warp-wide one. Order that arrives
//! through memory is [`Knowledge`]: a fence releases what its lanes know, an atomic or volatile
//! write publishes that at its address, and an atomic or volatile read there acquires it.

use super::vector_clock::VectorClock;
use crate::lanes::{Lanes, members};
use crate::program::Scope;
use std::ops::RangeInclusive;

#[derive(Default)]
pub(crate) struct BlockClocks {
    /// The number in the grid of the block's first thread. Blocks are padded to whole warps.
    first_thread: u64,
    time: u64,
    last_barrier: u64,
    /// What the warps held at that barrier. Programs rely on a fence in one thread, a barrier, and
    /// an atomic in another, so releases are handed on too.
    block_wide: SyncClocks,
    warps: Vec<WarpClocks>,
}

#[derive(Default)]
struct SyncClocks {
    acquired: VectorClock,
    /// By [`Scope`].
    released: [VectorClock; 2],
}

#[derive(Default)]
struct WarpClocks {
    last_sync: u64,
    /// After partial syncs: for each lane, the time up to which it comes after each other lane.
    lane_times: Option<Box<[[u64; 32]; 32]>>,
    sync: SyncClocks,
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

impl BlockClocks {
    pub fn reset(&mut self, first_thread: u64, warps: usize) {
        self.warps.clear();
        self.warps.resize_with(warps, WarpClocks::default);
        (self.first_thread, self.time, self.last_barrier) = (first_thread, 0, 0);
        self.block_wide = SyncClocks::default();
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

    pub fn happens_before(&self, warp: usize) -> HappensBefore<'_> {
        let own = &self.warps[warp];
        let acquired = [&own.sync.acquired, &self.block_wide.acquired];
        HappensBefore {
            first_thread: self.first_thread,
            threads: 32 * self.warps.len() as u64,
            last_barrier: self.last_barrier,
            last_sync: own.last_sync,
            has_only_barriers: own.lane_times.is_none()
                && acquired.iter().all(|acquired| acquired.is_empty()),
            lane_times: own.lane_times.as_deref(),
            acquired,
        }
    }

    pub fn sync_block(&mut self) {
        self.last_barrier = self.tick();
        for warp in &mut self.warps {
            let sync = std::mem::take(&mut warp.sync);
            self.block_wide.acquired.join(&sync.acquired);
            for (block_wide, own) in self.block_wide.released.iter_mut().zip(&sync.released) {
                block_wide.join(own);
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
        let lane_times = warp.lane_times.get_or_insert_default();
        let mut joined = Self::join_lanes(lane_times, lanes);
        members(lanes).for_each(|lane| joined[lane] = now);
        members(lanes).for_each(|lane| lane_times[lane] = joined);
    }

    fn join_lanes(lane_times: &[[u64; 32]; 32], lanes: Lanes) -> [u64; 32] {
        members(lanes).fold([0; 32], |most, lane| {
            std::array::from_fn(|other| most[other].max(lane_times[lane][other]))
        })
    }

    /// All that has happened before the present for any of `lanes`.
    pub fn snapshot(&mut self, warp: usize, lanes: Lanes, live: Lanes) -> VectorClock {
        let (now, first, own) = (self.tick(), self.thread(warp, 0), &self.warps[warp]);
        let mut clock = VectorClock::default();
        clock.advance(block_key(self.first_thread), self.last_barrier);
        if lanes == live {
            clock.advance(warp_key(first), now);
        } else {
            clock.advance(warp_key(first), own.last_sync);
            let mut times = own
                .lane_times
                .as_ref()
                .map_or([0; 32], |lane_times| Self::join_lanes(lane_times, lanes));
            members(lanes).for_each(|lane| times[lane] = now);
            (first..).zip(times).for_each(|(thread, time)| clock.advance(thread_key(thread), time));
        }
        clock.join(&own.sync.acquired);
        clock.join(&self.block_wide.acquired);
        clock
    }

    pub fn fence(&mut self, warp: usize, lanes: Lanes, live: Lanes, scope: Scope) {
        let clock = self.snapshot(warp, lanes, live);
        self.warps[warp].sync.released[scope as usize].join(&clock);
    }

    /// The parts of what a strong write by this warp publishes to a scope.
    pub fn released(&self, warp: usize, scope: Scope) -> [&VectorClock; 2] {
        [&self.warps[warp].sync, &self.block_wide].map(|sync| &sync.released[scope as usize])
    }

    pub fn acquire(&mut self, warp: usize, clock: &VectorClock) {
        self.warps[warp].sync.acquired.join(clock);
    }
}

/// The order as the lanes of one warp see it now.
pub(crate) struct HappensBefore<'a> {
    first_thread: u64,
    threads: u64,
    last_barrier: u64,
    last_sync: u64,
    /// Whether the fields below have nothing to add.
    has_only_barriers: bool,
    lane_times: Option<&'a [[u64; 32]; 32]>,
    acquired: [&'a VectorClock; 2],
}

impl HappensBefore<'_> {
    /// Whether what `other` did at `time` happens before what `thread`, of this warp, does now.
    #[inline(always)]
    pub fn is_after(&self, thread: u64, other: u64, time: u64) -> bool {
        (time < self.last_barrier && other.wrapping_sub(self.first_thread) < self.threads)
            || thread == other
            || (time < self.last_sync && thread / 32 == other / 32)
            || (!self.has_only_barriers && self.is_after_slow(thread, other, time))
    }

    /// False only if nothing that any of these threads did happens before this warp's present.
    pub fn may_be_after(&self, threads: &RangeInclusive<u64>) -> bool {
        let (first, last) = (threads.start() - threads.start() % self.threads, *threads.end());
        let keys = thread_key(first)..=block_key(last);
        (first..=last).contains(&self.first_thread)
            || self.acquired.iter().any(|acquired| acquired.has_any(&keys))
    }

    #[inline(never)]
    fn is_after_slow(&self, thread: u64, other: u64, time: u64) -> bool {
        let lane_times = self.lane_times.filter(|_| thread / 32 == other / 32);
        let keys = [block_key(other - other % self.threads), warp_key(other), thread_key(other)];
        lane_times
            .is_some_and(|lane_times| time < lane_times[thread as usize % 32][other as usize % 32])
            || self.acquired.iter().any(|acquired| keys.iter().any(|&key| time < acquired.get(key)))
    }
}
