//! Thousands of futures at once under tokio, in a process whose threads can be counted.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use cuda_runtime::{Buffer, Device, Result, Stream};

use crate::{affine, child, delay, slow_fill};

const STREAMS: usize = 16;
const WAITS: usize = 10_000;

/// Counts the threads of this process on Linux, and gives 0 elsewhere.
fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count)
}

#[derive(Default)]
struct Progress {
    started: AtomicUsize,
    ended: AtomicUsize,
}

/// Adds one to `counter` on its stream, and returns a wait for that: for an event or a download, in turn.
fn request(
    stream: &Stream,
    counter: &mut Buffer<u32>,
    expected: u32,
) -> Result<impl Future<Output = Result<()>> + use<>> {
    affine(stream.launch(1, 1), &mut *counter, 1, 1, 1)?;
    let (event, download) = match expected % 2 {
        0 => (Some(stream.record()?), None),
        _ => (None, Some(counter.to_vec_async())),
    };
    Ok(async move {
        if let Some(event) = event {
            (&event).await?;
            assert!(event.is_done()?);
        }
        if let Some(download) = download {
            assert_eq!(download.await?, [expected]);
        }
        Ok(())
    })
}

/// Puts all the requests behind one slow kernel, and waits for each in a task of its own.
async fn serve(device: Device, progress: Arc<Progress>) -> Result<()> {
    let mut lanes = Vec::new();
    for _ in 0..STREAMS {
        let stream = device.new_stream()?;
        let mut counter = stream.zeros(1)?;
        affine(stream.launch(1, 1), &mut counter, 1, 0, 1)?;
        lanes.push((stream, counter));
    }
    slow_fill(device.launch(1, 1), &mut device.zeros(1)?, 0, 100 * delay(&device))?;
    let gate = device.record()?;
    lanes.iter().try_for_each(|(stream, _)| stream.wait(&gate))?;

    let mut tasks = Vec::new();
    for index in 0..WAITS {
        let (stream, counter) = &mut lanes[index % STREAMS];
        let (wait, progress) =
            (request(stream, counter, 1 + (index / STREAMS) as u32)?, progress.clone());
        tasks.push(tokio::spawn(async move {
            progress.started.fetch_add(1, SeqCst);
            wait.await.inspect(|()| _ = progress.ended.fetch_add(1, SeqCst))
        }));
        tokio::task::yield_now().await;
    }
    for task in tasks {
        task.await.unwrap()?;
    }
    for (_, counter) in &lanes {
        assert_eq!(counter.to_vec_async().await?, [(WAITS / STREAMS) as u32]);
    }
    Ok(())
}

#[derive(Debug, Default)]
struct Seen {
    ticks: usize,
    longest_gap: Duration,
    /// The ticks at which all the waits were under way.
    ticks_with_all_waiting: usize,
    most_waiting: usize,
    most_threads: usize,
}

async fn tick(progress: Arc<Progress>) -> Seen {
    let mut ticker = tokio::time::interval(Duration::from_millis(1));
    ticker.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    let (mut seen, mut last) = (Seen::default(), Instant::now());
    while progress.ended.load(SeqCst) < WAITS {
        ticker.tick().await;
        let waiting = progress.started.load(SeqCst) - progress.ended.load(SeqCst);
        seen.ticks += 1;
        seen.longest_gap =
            seen.longest_gap.max(std::mem::replace(&mut last, Instant::now()).elapsed());
        seen.ticks_with_all_waiting += usize::from(waiting == WAITS);
        seen.most_waiting = seen.most_waiting.max(waiting);
        seen.most_threads = seen.most_threads.max(threads());
    }
    seen
}

/// Serves the requests with one worker thread, and checks that this took at most two more.
fn observe(device: Device) -> Result<Seen> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_time().build().unwrap();
    let (progress, before) = (Arc::new(Progress::default()), threads());
    let ticker = runtime.spawn(tick(progress.clone()));
    runtime.block_on(runtime.spawn(serve(device, progress))).unwrap()?;
    let seen = runtime.block_on(ticker).unwrap();
    eprintln!("{before} threads before, and then {seen:?}");
    assert!(seen.ticks > 1 && seen.most_threads <= before + 2);
    Ok(seen)
}

#[test]
fn ten_thousand_waits_need_one_worker_and_two_more_threads() {
    let name = "service::ten_thousand_waits_need_one_worker_and_two_more_threads";
    let ended =
        child::run(name, &[], || observe(cuda_runtime::__private::lazy_simulator()).map(drop));
    assert_eq!(ended.code, Some(0), "{ended:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn a_ticker_fires_while_ten_thousand_futures_wait_for_a_gpu() {
    let name = "service::a_ticker_fires_while_ten_thousand_futures_wait_for_a_gpu";
    let ended = child::run(name, &[], || {
        assert!(observe(Device::gpu(0)?)?.ticks_with_all_waiting > 1);
        Ok(())
    });
    println!("{}", ended.stderr);
    assert_eq!(ended.code, Some(0), "{ended:?}");
}
