//! Thousands of futures at once under tokio, in a process whose threads can be counted.
//!
//! These must not run under compute-sanitizer, in which a launch may wait for a kernel that is held up.

use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use cuda_runtime::{Buffer, Device, Pinned, Result, Stream, cuda_kernel};

use crate::{affine, child, late_device};

cuda_kernel! {
    // It gives up after some seconds, so that a host which blocks fails its test and does not hang.
    __global__ void hold_up(const volatile unsigned *is_open) {
        for (int tries = 0; !*is_open && tries < 100000; tries++) __nanosleep(200000);
    }
}

const STREAMS: usize = 16;
const WAITS: usize = 10_000;
const HELD_TICKS: usize = 100;

/// Counts the threads of this process on Linux, and gives 0 elsewhere.
fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count)
}

/// Holds up streams of a GPU until the host opens it.
struct Gate {
    is_open: AtomicPtr<u32>,
    _memory: Pinned<u32>,
}

impl Gate {
    fn close<'a>(device: &Device, streams: impl IntoIterator<Item = &'a Stream>) -> Result<Self> {
        let (mut memory, stream) = (device.pinned(1)?, device.new_stream()?);
        let is_open = AtomicPtr::new(memory.as_mut_ptr());
        // SAFETY: the kernel only reads the word, and freeing pinned memory waits for all kernels.
        unsafe { hold_up(stream.launch(1, 1), memory.slice(..).as_ptr()) }?;
        let closed = stream.record()?;
        streams.into_iter().try_for_each(|stream| stream.wait(&closed))?;
        Ok(Self { is_open, _memory: memory })
    }

    fn open(&self) {
        // SAFETY: the gate keeps the word, which the host reaches in no other way.
        unsafe { AtomicU32::from_ptr(self.is_open.load(SeqCst)) }.store(1, SeqCst);
    }
}

#[derive(Default)]
struct Progress {
    started: AtomicUsize,
    ended: AtomicUsize,
}

#[derive(Clone, Copy)]
struct Load {
    /// Whether the streams are held up until all the requests have waited for some ticks.
    is_held_up: bool,
    /// How many of each stream's requests launch a kernel. The rest only wait for the stream.
    launches: usize,
}

/// A stream, and a counter of the kernels that it has run.
struct Lane {
    stream: Stream,
    counter: Buffer<u32>,
    launched: u32,
}

impl Lane {
    /// Enqueues a request, and returns the wait for it: for an event or a download, in turn.
    fn request(&mut self, load: Load) -> Result<impl Future<Output = Result<()>> + use<>> {
        let launches = (self.launched as usize) < load.launches;
        if launches {
            affine(self.stream.launch(1, 1), &mut self.counter, 1, 1, 1)?;
            self.launched += 1;
        }
        let (expected, downloads) = (self.launched, launches && self.launched % 2 == 1);
        let download = downloads.then(|| self.counter.to_vec_async());
        let event = (!downloads).then(|| self.stream.record()).transpose()?;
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
}

/// Makes the requests, and waits for each in a task of its own.
async fn serve(load: Load, progress: Arc<Progress>, mut lanes: Vec<Lane>) -> Result<()> {
    let mut tasks = Vec::new();
    for index in 0..WAITS {
        let (wait, progress) = (lanes[index % STREAMS].request(load)?, progress.clone());
        tasks.push(tokio::spawn(async move {
            progress.started.fetch_add(1, SeqCst);
            wait.await.inspect(|()| _ = progress.ended.fetch_add(1, SeqCst))
        }));
        tokio::task::yield_now().await;
    }
    for task in tasks {
        task.await.unwrap()?;
    }
    for lane in &lanes {
        assert_eq!(lane.counter.to_vec_async().await?, [load.launches as u32]);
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

async fn tick(progress: Arc<Progress>, gate: Option<Arc<Gate>>) -> Seen {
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
        gate.iter()
            .filter(|_| seen.ticks_with_all_waiting == HELD_TICKS)
            .for_each(|gate| gate.open());
    }
    seen
}

/// Serves the requests with one worker thread, and checks that this took at most two more.
fn observe(device: Device, load: Load) -> Result<()> {
    let lane = |_| {
        let stream = device.new_stream()?;
        let mut counter = stream.zeros(1)?;
        // The first launch loads the kernel, which blocks.
        affine(stream.launch(1, 1), &mut counter, 1, 0, 1)?;
        Ok(Lane { stream, counter, launched: 0 })
    };
    let lanes = (0..STREAMS).map(lane).collect::<Result<Vec<_>>>()?;
    let close = || Gate::close(&device, lanes.iter().map(|lane| &lane.stream)).map(Arc::new);
    let gate = load.is_held_up.then(close).transpose()?;
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_time().build().unwrap();
    let (progress, before) = (Arc::new(Progress::default()), threads());
    let ticker = runtime.spawn(tick(progress.clone(), gate.clone()));
    runtime.block_on(runtime.spawn(serve(load, progress, lanes))).unwrap()?;
    let seen = runtime.block_on(ticker).unwrap();
    println!("{before} threads before, and then {seen:?}");
    assert!(seen.ticks > 1 && seen.most_threads <= before + 2);
    assert!(!load.is_held_up || seen.ticks_with_all_waiting >= HELD_TICKS);
    Ok(())
}

fn in_a_child(test: &str, env: &[(&str, &str)], body: impl FnOnce() -> Result<()>) {
    let ended = child::run(&format!("service::{test}"), env, body);
    println!("{}", ended.stdout);
    assert_eq!(ended.code, Some(0), "{ended:?}");
}

#[test]
fn ten_thousand_requests_need_one_worker_and_two_more_threads() {
    in_a_child("ten_thousand_requests_need_one_worker_and_two_more_threads", &[], || {
        // On the usual simulator no future would have to wait.
        observe(late_device(), Load { is_held_up: false, launches: WAITS / STREAMS })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_ticker_fires_while_ten_thousand_futures_wait() {
    in_a_child("a_ticker_fires_while_ten_thousand_futures_wait", &[], || {
        observe(Device::gpu(0)?, Load { is_held_up: true, launches: 128 })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn with_longer_queues_each_of_those_futures_can_have_a_kernel() {
    let env = [("CUDA_SCALE_LAUNCH_QUEUES", "4x")];
    in_a_child("with_longer_queues_each_of_those_futures_can_have_a_kernel", &env, || {
        observe(Device::gpu(0)?, Load { is_held_up: true, launches: WAITS / STREAMS })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn events_in_a_row_are_shared_unless_another_library_has_the_stream() {
    in_a_child("events_in_a_row_are_shared_unless_another_library_has_the_stream", &[], || {
        let device = Device::gpu(0)?;
        for is_exposed in [false, true] {
            let stream = device.new_stream()?;
            let _raw = is_exposed.then(|| stream.as_raw());
            let gate = Gate::close(&device, [&stream])?;
            let events = (0..40).map(|_| stream.record()).collect::<Result<Vec<_>>>()?;
            gate.open();
            assert_eq!(events[38].as_raw() != events[39].as_raw(), is_exposed);
            stream.synchronize()?;
        }
        Ok(())
    });
}
