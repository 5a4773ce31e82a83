//! `memcpy` on several cores, because one core fills a staging buffer slower than the link empties
//! it.
//!
//! This module cuts copies into blocks, `team` finds threads for them, and `workers` hands them out.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::cores::MAX_THREADS;
use super::host_copy::HostCopy;
use super::team::with_team;
use super::workers::CachePadded;
use crate::error::Result;

/// Each thread gets about this many blocks, within the sizes below, so that all finish together.
const BLOCKS_PER_THREAD: usize = 3;
const MIN_BLOCK: usize = 16 << 10;
const MAX_BLOCK: usize = 128 << 10;

/// Into how many blocks a copy is cut, if `at_once` of them are to make up `step` bytes.
fn count_blocks(copy: HostCopy, step: usize, at_once: usize) -> usize {
    copy.bytes.div_ceil((step / at_once).clamp(MIN_BLOCK, MAX_BLOCK))
}

/// Runs a copy. The caller first does `meanwhile`, while the helpers start on it.
///
/// # Safety
///
/// As for `HostCopy::run`.
pub(super) unsafe fn run_copy<T>(copy: HostCopy, meanwhile: impl FnOnce() -> T) -> T {
    with_team(copy.bytes, |team| {
        let Some(team) = team else {
            let result = meanwhile();
            // SAFETY: the contract is the same.
            unsafe { copy.run() };
            return result;
        };
        let blocks = count_blocks(copy, copy.bytes, team.size * BLOCKS_PER_THREAD);
        // SAFETY: different blocks write different bytes, for which the caller vouches.
        unsafe { team.run(blocks, &|block, _| copy.block(block, blocks).run(), meanwhile) }
    })
}

/// As `run_copy`, but calls `on_done` with the copy's bytes in order, whenever `step` more are done.
/// The threads do not wait for it. Returns the last bytes, which it leaves out and which are not empty.
///
/// # Safety
///
/// As for `HostCopy::run`.
pub(super) unsafe fn run_copy_in_steps(
    copy: HostCopy,
    step: usize,
    meanwhile: impl FnOnce() -> Result<()>,
    mut on_done: impl FnMut(Range<usize>) -> Result<()>,
) -> Result<Range<usize>> {
    if copy.bytes <= step {
        // SAFETY: the contract is the same.
        return unsafe { run_copy(copy, meanwhile) }.map(|()| 0..copy.bytes);
    }
    let mut reported = 0;
    with_team(copy.bytes, |team| {
        let blocks = count_blocks(copy, step, team.map_or(1, |team| team.size));
        // SAFETY: it is called once for each block, and the caller vouches for the bytes.
        let run = |block| unsafe { copy.block(block, blocks).run() };
        let mut report = |blocks_done| {
            let end = copy.block_start(blocks_done, blocks);
            if end - reported < step || end == copy.bytes {
                return Ok(());
            }
            on_done(std::mem::replace(&mut reported, end)..end)
        };
        let Some(team) = team else {
            meanwhile()?;
            return (0..blocks).try_for_each(|block| report(block).map(|()| run(block)));
        };
        let is_done: Vec<_> = (0..blocks).map(|_| AtomicBool::new(false)).collect();
        let work = |block, _| {
            run(block);
            is_done[block].store(true, Release);
        };
        let work_and_report = || {
            meanwhile()?;
            let mut done = 0;
            while team.do_block() {
                done += is_done[done..].iter().take_while(|it| it.load(Acquire)).count();
                report(done)?;
            }
            Ok(())
        };
        // SAFETY: different blocks write different bytes.
        unsafe { team.run(blocks, &work, work_and_report) }
    })?;
    Ok(reported..copy.bytes)
}

/// Runs copies that fit in the cores' caches. Each thread prefers the same part of each copy every
/// time, so that when a call is repeated, few lines move between cores.
///
/// # Safety
///
/// As for `HostCopy::run`, for each copy. No two of them write the same byte.
pub(crate) unsafe fn run_copies(copies: &[HostCopy]) {
    let bytes = copies.iter().map(|copy| copy.bytes).sum();
    with_team(bytes, |team| {
        let Some(team) = team else {
            // SAFETY: the caller vouches for each.
            return copies.iter().for_each(|copy| unsafe { copy.run() });
        };
        let shares = Shares::new(team.size, (bytes / team.size / MAX_BLOCK).max(1));
        let blocks = shares.threads * shares.each;
        let work = |_, thread| {
            let block = shares.take(thread);
            // SAFETY: each block is one thread's alone, and the caller vouches for its bytes.
            copies.iter().for_each(|copy| unsafe { copy.block(block, blocks).run() });
        };
        // SAFETY: different blocks write different bytes, and `take` is called once for each.
        unsafe { team.run(blocks, &work, || ()) }
    })
}

/// The blocks of a job, divided among its threads. A thread that is through takes those of others.
struct Shares {
    /// How many blocks of each thread's share are gone.
    taken: [CachePadded<AtomicUsize>; MAX_THREADS],
    threads: usize,
    /// The blocks in a share.
    each: usize,
}

impl Shares {
    fn new(threads: usize, each: usize) -> Self {
        Self { taken: Default::default(), threads, each }
    }

    /// A block that no other call gets. There must be no more calls than blocks.
    fn take(&self, thread: usize) -> usize {
        let take_from = |owner: usize| {
            let next = |taken| (taken < self.each).then_some(taken + 1);
            let taken = self.taken[owner].0.fetch_update(Relaxed, Relaxed, next).ok()?;
            Some(owner * self.each + taken)
        };
        (thread..thread + self.threads)
            .find_map(|owner| take_from(owner % self.threads))
            .expect("a block is left for each call")
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::team::take_turn;
    use super::super::{HostSlice, Stores};
    use super::*;
    use crate::element::Element;
    use crate::error::Error;

    #[test]
    fn a_thread_takes_its_own_blocks_and_then_those_of_others() {
        let shares = Shares::new(3, 2);
        // The fifth is a helper from a larger job that wakes late.
        assert_eq!([1, 2, 1, 1, 5, 0].map(|thread| shares.take(thread)), [2, 4, 3, 5, 0, 1]);
    }

    #[test]
    fn copies_that_share_a_job_write_exactly_their_bytes() {
        let _turn = take_turn();
        let (mut random, source) =
            (fastrand::Rng::with_seed(1), Vec::from_iter(1..252).repeat(4001));
        for _ in 0..40 {
            let mut target = vec![255u8; 4 * source.len()];
            let (mut expected, to, mut end) = (target.clone(), target.as_mut_ptr(), 0);
            let copies = [Some(Stores::Plain), Some(Stores::Uncached), None].map(|stores| {
                let start = end + random.usize(..70);
                let bytes = random.usize(..source.len()) >> random.choice([0, 0, 4, 20]).unwrap();
                let (to, from) = (to.wrapping_add(start), source.as_ptr());
                end = start + bytes;
                let Some(stores) = stores else {
                    expected[start..end].copy_from_slice(&vec![0; bytes]);
                    return HostCopy::zeros(to, bytes);
                };
                expected[start..end].copy_from_slice(&source[..bytes]);
                HostCopy::out_of_staging(to, from, bytes, stores)
            });
            // SAFETY: the copies lie one after another within `target`.
            unsafe { run_copies(&copies) };
            assert!(target == expected, "{:?}", copies.map(|copy| copy.bytes));
        }
    }

    #[test]
    fn each_step_is_reported_in_order_once_its_bytes_are_there() -> Result<()> {
        let _turn = take_turn();
        let source = Vec::from_iter(0..251).repeat(13_001);
        for step in [1, 100_000, 1 << 20, source.len()] {
            let mut target = vec![255u8; source.len()];
            let (to, mut next) = (target.as_mut_ptr(), 0);
            let copy =
                HostCopy::out_of_staging(to, source.as_ptr(), source.len(), Stores::Uncached);
            let on_done = |done: Range<usize>| {
                assert!(done.start == next && done.len() >= step);
                // SAFETY: no thread writes bytes that are done.
                let copied = unsafe { std::slice::from_raw_parts(to.add(next), done.len()) };
                next = done.end;
                assert!(*copied == source[done]);
                Ok(())
            };
            // SAFETY: the two vectors are as long as the copy.
            let rest = unsafe { run_copy_in_steps(copy, step, || Ok(()), on_done) }?;
            assert!(rest == (next..source.len()) && !rest.is_empty() && target == source);
        }
        Ok(())
    }

    /// A block's worth of bytes. The first is padding, and says how many milliseconds zeroing it takes.
    #[derive(Clone, Copy)]
    struct Slow([u8; MIN_BLOCK]);

    // SAFETY: it is bytes.
    unsafe impl Element for Slow {
        const HAS_PADDING: bool = true;

        unsafe fn zero_padding(value: *mut Self) {
            // SAFETY: the test's values are initialised.
            let padding = unsafe { &mut (*value).0[0] };
            std::thread::sleep(Duration::from_millis((*padding).into()));
            *padding = 0;
        }
    }

    #[test]
    fn no_step_is_reported_before_a_slow_block_in_it_is_done() -> Result<()> {
        let _turn = take_turn();
        let source =
            Vec::from_iter([9, 1, 1, 1].repeat(25).iter().map(|&it| Slow([it; MIN_BLOCK])));
        let run = |source: &[Slow]| {
            let mut target = vec![255u8; size_of_val(source)];
            let to = target.as_mut_ptr();
            let copy = HostCopy::into_staging(to, HostSlice::input(source), Stores::Plain);
            let on_done = |done: Range<usize>| {
                // SAFETY: no thread writes bytes that are done.
                assert!(done.step_by(MIN_BLOCK).all(|offset| unsafe { *to.add(offset) } == 0));
                Ok(())
            };
            // SAFETY: the target is as long as the source.
            unsafe { run_copy_in_steps(copy, 1, || Ok(()), on_done) }.map(drop)
        };
        run(&source)?;
        // While another job has the helpers, the caller copies by itself.
        with_team(usize::MAX, |_| run(&source[..4]))
    }

    #[test]
    fn an_error_of_the_caller_ends_the_reports() {
        let _turn = take_turn();
        let mut target = vec![1u8; 3 << 20];
        let copy = HostCopy::zeros(target.as_mut_ptr(), target.len());
        let fail = || Err(Error::OutOfHostMemory { requested: 7 });
        // SAFETY: the vector is as long as the copy.
        let result = unsafe { run_copy_in_steps(copy, 1, fail, |_| panic!("it has failed")) };
        assert!(matches!(result, Err(Error::OutOfHostMemory { requested: 7 })));
    }
}
