//! What the host's memory allows a call that stages ordinary slices through it.
//!
//! The limit is the time of the same traffic with nothing to wait for: while the driver uploads from
//! pinned memory, all cores copy the inputs into other pinned memory, and likewise for the download.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use cuda_runtime::{In, Out};

use crate::bare::{Bare, pinned};
use crate::measure::{check, count, median, medians, table};
use crate::workload::{Kind, Workload};
use crate::{Bench, Outcome};

/// The elements that a thread copies at a time.
const BLOCK: usize = 32 << 10;

type Copier = fn(&mut [f32], &[f32]);

pub fn run(bench: &Bench) -> Outcome {
    table(&["`f32` elements", "`In`, `Out`", "The host's limit", "Ratio"]);
    for (len, rounds) in [(4 << 20, 41), (64 << 20, 7)] {
        let work = Workload::new(Kind::Multiply, len);
        let (mut bare, mut dest) = (Bare::new(bench, &work)?, work.poison());
        let (mut inputs, result) = (bench.device.pinned(2 * len)?, pinned(bench, &work.expected)?);
        let (a, b) = inputs.split_at_mut(len);
        let up =
            beside(rounds, copy_uncached, [(a, &work.a), (b, &work.b)], |host| bare.upload(host))?;
        let mut down = f64::INFINITY;
        for copy in [copy_uncached, <[f32]>::copy_from_slice] {
            down =
                down.min(beside(rounds, copy, [(&mut dest, &result)], |host| bare.download(host))?);
        }
        bare.check()?;
        check("the host's copy", &inputs[len..], &work.b)?;
        check("the host's copy", &dest, &work.expected)?;

        dest.fill(-1.0);
        // SAFETY: the slices are the workload's own.
        let mut call =
            || unsafe { work.launch(&bench.device, Out(&mut dest), In(&work.a), In(&work.b)) };
        let [ours] = medians(Duration::ZERO, [&mut call])?;
        check("`In` and `Out`", &dest, &work.expected)?;
        println!("| {} | {ours:.1} | {:.1} | {:.2} |", count(len), up + down, ours / (up + down));
    }
    Ok(())
}

/// The median time of `device`, which is given a function that does the copies on all cores.
fn beside<const N: usize>(
    rounds: usize,
    copy: Copier,
    copies: [(&mut [f32], &[f32]); N],
    mut device: impl FnMut(&mut dyn FnMut()) -> Outcome,
) -> Outcome<f64> {
    let blocks =
        copies.into_iter().flat_map(|(to, from)| to.chunks_mut(BLOCK).zip(from.chunks(BLOCK)));
    let blocks: Vec<_> = blocks.map(Mutex::new).collect();
    // These count the blocks of all rounds. A thread takes a block, and waits until its round begins.
    let ([taken, begun, done], total) = ([0; 3].map(AtomicUsize::new), rounds * blocks.len());
    let work = || {
        for index in
            std::iter::repeat_with(|| taken.fetch_add(1, SeqCst)).take_while(|&it| it < total)
        {
            spin_until(|| begun.load(SeqCst) > index);
            let (to, from) = &mut *blocks[index % blocks.len()].lock().expect("no copy panics");
            copy(to, from);
            done.fetch_add(1, SeqCst);
        }
    };
    let mut round = || {
        let end = begun.fetch_add(blocks.len(), SeqCst) + blocks.len();
        spin_until(|| done.load(SeqCst) == end);
    };
    let threads = (std::thread::available_parallelism()?.get() - 1).max(1);
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(work);
        }
        let time = |_| {
            let start = Instant::now();
            device(&mut round).map(|()| start.elapsed())
        };
        let times = (0..rounds).map(time).collect::<Outcome<_>>();
        // After an error, this lets the threads end.
        begun.store(total, SeqCst);
        times.map(median)
    })
}

fn spin_until(done: impl Fn() -> bool) {
    while !done() {
        std::hint::spin_loop();
    }
}

/// Copies with non-temporal stores, where the processor has them.
fn copy_uncached(to: &mut [f32], from: &[f32]) {
    #[cfg(target_arch = "x86_64")]
    if to.as_ptr().addr().is_multiple_of(16) && to.len().is_multiple_of(4) {
        use std::arch::x86_64::{
            _MM_HINT_T1, _mm_loadu_ps, _mm_prefetch, _mm_sfence, _mm_stream_ps,
        };
        // SAFETY: each access is to four elements of a slice, the stores are aligned and fenced, and
        // a prefetch may name any address.
        return unsafe {
            for (to, from) in to.chunks_exact_mut(4).zip(from.chunks_exact(4)) {
                if from.as_ptr().addr() % 64 < 16 {
                    _mm_prefetch::<_MM_HINT_T1>(from.as_ptr().wrapping_add(512).cast());
                }
                _mm_stream_ps(to.as_mut_ptr(), _mm_loadu_ps(from.as_ptr()));
            }
            _mm_sfence();
        };
    }
    to.copy_from_slice(from);
}
