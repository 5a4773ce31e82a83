//! The happens-before relation, as the threads of one block see it.
//!
//! A block has one counter, which ticks at each synchronization in the block, and an access is
//! stamped with its current value. Order comes from these sources, cheapest first:
//!
//! | Source | Stored as |
//! |---|---|
//! | Program order | Nothing: the thread is the same. |
//! | A barrier of the whole block | The time of the last one. |
//! | A sync of a whole warp | For each warp, the time of the last one. |
//! | A sync of some lanes | For each warp that has had one, a vector clock for each lane. |
//! | Release and acquire | [`VectorClock`]s for each warp, and for the block. |
//!
//! Release and acquire take three steps. A fence saves a [snapshot](BlockClocks::snapshot) as the
//! warp's released clock. A later strong write joins that clock into the clock of its address, in
//! shadow memory. A strong read of the address joins the address's clock into the reading warp's
//! acquired clock. Cluster barriers and barriers with a thread count also pass snapshots, from the
//! warps that arrive to the warps that leave.

use super::vector_clock::VectorClock;
use crate::lanes::{Lanes, members};
use crate::program::Scope;
use std::ops::RangeInclusive;

/// The synchronization state of one block.
#[derive(Default)]
pub(crate) struct BlockClocks {
    /// The number in the grid of the block's first thread. Blocks are padded to whole warps.
    first_thread: u64,
    /// The block's counter.
    time: u64,
    /// The time of the last barrier of the whole block.
    last_barrier: u64,
    /// The join of all the warps' clocks at that barrier. It includes the released clocks, because
    /// programs rely on a fence in one thread, then a barrier, then an atomic in another thread.
    block_wide: SyncClocks,
    warps: Vec<WarpClocks>,
}

#[derive(Default)]
struct SyncClocks {
    /// What has been acquired from other threads.
    acquired: VectorClock,
    /// The snapshots taken at fences, indexed by [`Scope`].
    released: [VectorClock; 2],
}

#[derive(Default)]
struct WarpClocks {
    /// The time of the last sync of all live lanes.
    last_sync: u64,
    /// Allocated at the first sync of only some lanes. What lane `b` did before the time `[a][b]`
    /// happens before what lane `a` does now.
    lane_times: Option<Box<[[u64; 32]; 32]>>,
    /// The warp's clocks since the block's last barrier.
    sync: SyncClocks,
}

// A vector clock has keys for a thread, a warp and a block. Each is the number of the first thread
// that it covers, above a two-bit tag.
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
    /// Prepares for a new block.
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

    /// The relation for the next access of a warp.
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

    /// Records a barrier of the whole block.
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

    /// Records a sync of `lanes`, which counts as one of the whole warp if they are all its `live`
    /// lanes.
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

    /// The pointwise maximum of the clocks of `lanes`.
    fn join_lanes(lane_times: &[[u64; 32]; 32], lanes: Lanes) -> [u64; 32] {
        members(lanes).fold([0; 32], |most, lane| {
            std::array::from_fn(|other| most[other].max(lane_times[lane][other]))
        })
    }

    /// A vector clock of everything that happens before this point in any of `lanes`. It ticks the
    /// block's counter, so that later accesses are not included.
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

    /// Records a fence. The warp's later strong writes release what came before it.
    pub fn fence(&mut self, warp: usize, lanes: Lanes, live: Lanes, scope: Scope) {
        let clock = self.snapshot(warp, lanes, live);
        self.warps[warp].sync.released[scope as usize].join(&clock);
    }

    /// The clocks that a strong write by this warp releases to a scope: the warp's and the block's.
    pub fn released(&self, warp: usize, scope: Scope) -> [&VectorClock; 2] {
        [&self.warps[warp].sync, &self.block_wide].map(|sync| &sync.released[scope as usize])
    }

    /// Orders everything in `clock` before what the warp does next.
    pub fn acquire(&mut self, warp: usize, clock: &VectorClock) {
        self.warps[warp].sync.acquired.join(clock);
    }
}

/// Tests which earlier accesses happen before the current access of one warp. It copies what it
/// needs from [`BlockClocks`] once, for all 32 lanes.
pub(crate) struct HappensBefore<'a> {
    first_thread: u64,
    /// The threads in a block, padded to whole warps.
    threads: u64,
    last_barrier: u64,
    last_sync: u64,
    /// Whether `lane_times` and `acquired` are empty, as they are in most kernels.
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

    /// False only if nothing that any of `threads` did happens before the warp's current access.
    pub fn may_be_after(&self, threads: &RangeInclusive<u64>) -> bool {
        let (first, last) = (threads.start() - threads.start() % self.threads, *threads.end());
        let keys = thread_key(first)..=block_key(last);
        (first..=last).contains(&self.first_thread)
            || self.acquired.iter().any(|acquired| acquired.has_any(&keys))
    }

    /// The part of `is_after` that looks at vector clocks.
    #[inline(never)]
    fn is_after_slow(&self, thread: u64, other: u64, time: u64) -> bool {
        let lane_times = self.lane_times.filter(|_| thread / 32 == other / 32);
        let keys = [block_key(other - other % self.threads), warp_key(other), thread_key(other)];
        lane_times
            .is_some_and(|lane_times| time < lane_times[thread as usize % 32][other as usize % 32])
            || self.acquired.iter().any(|acquired| keys.iter().any(|&key| time < acquired.get(key)))
    }
}
