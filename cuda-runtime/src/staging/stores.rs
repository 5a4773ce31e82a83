//! Which kind of store a host copy uses, and so where its bytes are when the device comes for them.
//!
//! A device reads the shared cache and the host's memory at the speed of the link, but a core's own
//! cache at less than half of it. So an upload must get its bytes out of the core. Non-temporal
//! stores do that at the least cost to the core, but each byte then crosses the memory bus three
//! times, which becomes the limit with many threads. Through the shared cache it crosses once.

use std::ops::RangeInclusive;

use super::cores::Cores;

/// From this many bytes on, data for the device is kept out of the cores' caches.
const UNCACHED_IN: usize = 512 << 10;
/// Going through the shared cache costs each core more, and takes this many to fill the link.
const THREADS_FOR_SHARED_CACHE: usize = 12;
/// Uploads of these sizes are demoted. The source of a larger one is not in the shared cache, and
/// the cores are busy enough with fetching it.
const DEMOTED_IN: RangeInclusive<usize> = 8 << 20..=32 << 20;
/// From this many bytes on, an upload gets so far ahead of the device that its own later bytes push
/// the earlier ones into the shared cache. That makes up for a slow start.
const EVICTED_IN: usize = 256 << 20;
/// Nothing follows the end of such an upload, so this much of it is written past the cache.
const UNCACHED_END: usize = 16 << 20;
/// From this many bytes on, a result would not stay in the cache anyway: with few threads, and with
/// many.
const UNCACHED_OUT: [usize; 2] = [8 << 20, 32 << 20];
/// From this many bytes on, many threads gain by prefetching a result's lines, which other cores hold.
const PREFETCHED_OUT: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stores {
    /// Those of `memcpy`.
    Plain,
    /// Ordinary stores, to lines that were prefetched.
    Prefetched,
    /// Non-temporal stores, which also spare reading each line before it is overwritten.
    Uncached,
    /// Every other page is moved on to the shared cache with `cldemote`, and the rest is `Uncached`.
    /// That divides the load between the cores and the memory bus.
    HalfDemoted,
}

impl Stores {
    /// For `bytes` that are staged all at once, before the device starts on them.
    pub fn for_staging(bytes: usize) -> Self {
        if bytes >= UNCACHED_IN { Self::Uncached } else { Self::Plain }
    }

    /// For the part at `offset` of `total` bytes that are uploaded through a ring.
    pub(super) fn for_upload(cores: Cores, offset: usize, total: usize) -> Self {
        if evicts(cores, total) && offset + UNCACHED_END < total {
            Self::Prefetched
        } else if uses_shared_cache(cores) && DEMOTED_IN.contains(&total) {
            Self::HalfDemoted
        } else {
            Self::for_staging(total)
        }
    }

    /// For a result of `total` bytes that is downloaded through a ring.
    pub(super) fn for_download(cores: Cores, total: usize) -> Self {
        if total >= UNCACHED_OUT[usize::from(!cores.are_few())] {
            Self::Uncached
        } else if total >= PREFETCHED_OUT && !cores.are_few() {
            Self::Prefetched
        } else {
            Self::Plain
        }
    }
}

fn uses_shared_cache(cores: Cores) -> bool {
    cores.can_demote && cores.threads >= THREADS_FOR_SHARED_CACHE
}

/// Whether an upload of `total` bytes counts on pushing its own lines out of the cores' caches.
pub(super) fn evicts(cores: Cores, total: usize) -> bool {
    uses_shared_cache(cores) && total >= EVICTED_IN
}
