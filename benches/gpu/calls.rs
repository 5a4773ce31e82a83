//! Times whole calls: uploading the inputs, launching, and downloading the output.

use std::time::Duration;

use cuda_runtime::{In, Out};

use crate::bare::{Bare, pinned};
use crate::measure::{Contender, check, count, medians, table};
use crate::workload::{Kind, Workload};
use crate::{Bench, Outcome};

const HEADLINE: [usize; 5] = [400, 16 << 10, 256 << 10, 4 << 20, 64 << 20];

/// Has `time` time a launcher with `In` and `Out` and the same work with cudarc, and checks both.
fn against_cudarc<T>(
    bench: &Bench,
    work: &Workload,
    time: impl FnOnce(Contender<'_>, Contender<'_>) -> Outcome<T>,
) -> Outcome<T> {
    let function = bench.module.load_function(work.kernel().name())?;
    let (mut ours, mut theirs) = (work.poison(), work.poison());
    // SAFETY: the slices are the workload's own.
    let mut our_call =
        || unsafe { work.launch(&bench.device, Out(&mut ours), In(&work.a), In(&work.b)) };
    let mut their_call = || {
        let mut slices = work.upload_with_cudarc(&bench.peer)?;
        // SAFETY: as above.
        unsafe { work.launch_with_cudarc(&bench.peer, &function, &mut slices) }?;
        bench.peer.memcpy_dtoh(&slices[0], &mut theirs)?;
        Ok(bench.peer.synchronize()?)
    };
    let times = time(&mut our_call, &mut their_call)?;
    check("cudarc", &theirs, &work.expected)?;
    // The runtime settles on copying or zero-copy only after some calls. Check the way that it
    // chose with one more call, into an output that the earlier calls have not already filled.
    ours.fill(-1.0);
    // SAFETY: as above.
    unsafe { work.launch(&bench.device, Out(&mut ours), In(&work.a), In(&work.b)) }?;
    check("`In` and `Out`", &ours, &work.expected).map(|()| times)
}

/// The times of `against_cudarc`, of a launcher with `Pinned` slices, and of bare driver calls with
/// pinned memory.
fn against_the_limit(bench: &Bench, work: &Workload) -> Outcome<[f64; 4]> {
    let (a, b) = (pinned(bench, &work.a)?, pinned(bench, &work.b)?);
    let (mut ours, mut bare) = (pinned(bench, &work.poison())?, Bare::new(bench, work)?);
    // SAFETY: the slices are as long as the workload's.
    let mut our_call = || unsafe { work.launch(&bench.device, Out(&mut ours), In(&a), In(&b)) };
    let mut bare_call = || bare.call();
    let times = against_cudarc(bench, work, |ordinary, theirs| {
        medians(Duration::ZERO, [ordinary, theirs, &mut our_call, &mut bare_call])
    })?;
    check("`Pinned`", &ours, &work.expected)?;
    bare.check().map(|()| times)
}

pub fn headline(bench: &Bench) -> Outcome {
    table(&[
        "`f32` elements",
        "`In`, `Out`",
        "cudarc",
        "Times faster",
        "From `Pinned`",
        "Bare pinned copies",
        "`In`, `Out` ÷ bare",
    ]);
    for len in HEADLINE {
        let work = Workload::new(Kind::Multiply, len);
        let [ours, theirs, pinned, limit] = against_the_limit(bench, &work)?;
        println!(
            "| {} | {ours:.1} | {theirs:.1} | {:.2} | {pinned:.1} | {limit:.1} | {:.2} |",
            count(len),
            theirs / ours,
            ours / limit
        );
    }
    Ok(())
}

fn compare(
    bench: &Bench,
    pause: Duration,
    cases: impl IntoIterator<Item = (Kind, usize)>,
) -> Outcome {
    table(&["Kernel", "`f32` elements", "`In`, `Out`", "cudarc", "Times faster"]);
    for (kind, size) in cases {
        let work = Workload::new(kind, size);
        let [ours, theirs] =
            against_cudarc(bench, &work, |ours, theirs| medians(pause, [ours, theirs]))?;
        println!(
            "| `{}` | {} | {ours:.1} | {theirs:.1} | {:.2} |",
            work.kernel().name(),
            count(work.a.len()),
            theirs / ours
        );
    }
    Ok(())
}

pub fn sizes_between(bench: &Bench) -> Outcome {
    compare(
        bench,
        Duration::ZERO,
        [0, 6].into_iter().chain(10..=25).map(|power| (Kind::Multiply, 1 << power)),
    )
}

/// Kernels whose access patterns are very slow on host memory that is mapped for zero-copy.
pub fn hostile_patterns(bench: &Bench) -> Outcome {
    let squares = [Kind::MatrixProduct, Kind::TransposedSum]
        .into_iter()
        .flat_map(|kind| [16, 64, 128, 256, 512].map(|side| (kind, side)));
    compare(
        bench,
        Duration::ZERO,
        squares.chain([400, 16 << 10, 64 << 10, 256 << 10].map(|len| (Kind::Histogram, len))),
    )
}

/// Calls so far apart that the staging threads have gone to sleep.
pub fn after_a_pause(bench: &Bench) -> Outcome {
    compare(
        bench,
        Duration::from_millis(3),
        [400, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20].map(|len| (Kind::Multiply, len)),
    )
}
