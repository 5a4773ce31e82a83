//! The sectors and wavefronts of one access by a warp. The rules are those measured on an H100.

use crate::lanes::{Lanes, Row, first, members};
use crate::program::Repeats;

const SECTOR_BYTES: u64 = 32;
const BANKS: usize = 32;
const WORD_BYTES: u64 = 4;
/// What one wavefront can move.
const WAVEFRONT_BYTES: u64 = BANKS as u64 * WORD_BYTES;

/// An access in one state space, by at least one lane.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    /// Multiples of `bytes`, or else the access is about to fault.
    pub addresses: &'a Row,
    pub lanes: Lanes,
    /// What each lane moves: a power of two, up to 16.
    pub bytes: u64,
}

impl Request<'_> {
    /// In global memory: the sectors that it touches, and the ideal number. `touch` gets each sector.
    pub fn sectors(self, touch: impl FnMut(&u64)) -> (u64, u64) {
        let sectors = self.distinct(self.lanes, |lane| self.addresses[lane] / SECTOR_BYTES);
        self.with_ideal(sectors.inspect(touch).count(), SECTOR_BYTES)
    }

    /// In local memory, where the lanes' words are interleaved: a sector has the same word of eight lanes.
    pub fn local_sectors(self) -> u64 {
        let sector = |lane: usize| self.addresses[lane] / WORD_BYTES * 4 + lane as u64 / 8;
        self.distinct(self.lanes, sector).count() as u64 * self.bytes.div_ceil(WORD_BYTES)
    }

    /// In shared memory: the wavefronts that it takes, the ideal number, and whether over a third of its lanes wait.
    ///
    /// The warp is served in *phases*, each of as many consecutive lanes as fill a wavefront. A phase takes one
    /// wavefront for each word that its busiest bank must give.
    pub fn wavefronts(self, repeats: Repeats) -> ((u64, u64), bool) {
        let mut width = (WAVEFRONT_BYTES / self.bytes).min(32) as usize;
        if repeats == Repeats::Paired
            && width < 32
            && [1, 2].into_iter().any(|it| self.is_paired(it))
        {
            width *= 2;
        }
        let is_serial = match repeats {
            Repeats::Serial => true,
            Repeats::SerialUnlessUniform => members(self.lanes)
                .any(|it| self.addresses[it] != self.addresses[first(self.lanes)]),
            Repeats::Shared | Repeats::Paired => false,
        };
        // The words of a wide access are in adjacent banks, so its first word stands for them all.
        let word = |lane: usize| self.addresses[lane] / WORD_BYTES;
        let mut waiting = 0;
        let phase = |start: usize| {
            let (lanes, mut load) =
                (self.lanes & (Lanes::MAX >> (32 - width) << start), [0; BANKS]);
            let mut serve = |word: u64| load[word as usize % BANKS] += 1;
            if is_serial {
                members(lanes).map(word).for_each(serve);
            } else {
                self.distinct(lanes, word).for_each(&mut serve);
            }
            waiting += load.iter().map(|words: &usize| words.saturating_sub(1)).sum::<usize>();
            load.into_iter().max().unwrap_or(0)
        };
        let wavefronts = (0..32).step_by(width).map(phase).sum();
        (
            self.with_ideal(wavefronts, WAVEFRONT_BYTES),
            3 * waiting > self.lanes.count_ones() as usize,
        )
    }

    /// Whether each lane has the address of the lane whose index differs in this bit, if both take part.
    fn is_paired(self, bit: usize) -> bool {
        members(self.lanes).all(|lane| {
            self.lanes & (1 << (lane ^ bit)) == 0
                || self.addresses[lane] == self.addresses[lane ^ bit]
        })
    }

    fn distinct(self, lanes: Lanes, key: impl Fn(usize) -> u64) -> impl Iterator<Item = u64> {
        let (mut keys, len) = ([0; 32], lanes.count_ones() as usize);
        keys.iter_mut().zip(members(lanes)).for_each(|(slot, lane)| *slot = key(lane));
        keys[..len].sort_unstable();
        (0..len).filter(move |&it| it == 0 || keys[it] != keys[it - 1]).map(move |it| keys[it])
    }

    /// As in Nsight Compute, the ideal has the bytes of all lanes side by side, even if some lanes share theirs.
    fn with_ideal(self, actual: usize, unit_bytes: u64) -> (u64, u64) {
        let packed = (u64::from(self.lanes.count_ones()) * self.bytes).div_ceil(unit_bytes);
        (actual as u64, packed.min(actual as u64))
    }
}
