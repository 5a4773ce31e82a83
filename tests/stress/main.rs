//! Tests that measure or exhaust a whole device or process, and so run one at a time.

#[path = "../launch/executor.rs"]
#[expect(dead_code, reason = "the launch tests use the rest")]
mod executor;
#[path = "../launch/kernels.rs"]
mod kernels;
#[path = "../launch/world.rs"]
mod world;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use cuda_runtime::{Buffer, Device, Error, In, InOut, Result, Stream, cuda_kernel};

cuda_kernel! {
    #![requires(add: to.len() >= threads, from.len() >= threads)]
    #![unsafe(trust(add))]

    __global__ void add(unsigned *to, const unsigned *from) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        to[i] += from[i];
    }
}

struct Counting;

/// The smallest staging buffer. The simulator keeps these buffers on the heap.
const STAGING_BYTES: usize = 256 << 10;

static LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);
/// The part of `LIVE_BYTES` that is in allocations smaller than a staging buffer.
static SMALL_BYTES: AtomicIsize = AtomicIsize::new(0);
thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

fn count(layout: Layout, sign: isize) {
    LIVE_BYTES.fetch_add(sign * layout.size() as isize, Relaxed);
    if layout.size() < STAGING_BYTES {
        SMALL_BYTES.fetch_add(sign * layout.size() as isize, Relaxed);
    }
}

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout, 1);
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        count(layout, -1);
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A number from Linux's status of this process, and 0 on other systems.
fn process_status(key: &str) -> i64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}

const THREADS: usize = 16;
const LEN: usize = 32;

/// Each step adds a shared buffer to a shared counter or, through a temporary, to a private one,
/// so the totals do not hang on how the threads interleave. Returns what it added to each counter.
fn launch_many(
    device: &Device,
    seed: u64,
    steps: usize,
    term: &RwLock<Buffer<u32>>,
    counters: &[Mutex<Buffer<u32>>],
) -> Result<Vec<u32>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut stream, mut added) = (device.new_stream()?, vec![0; counters.len()]);
    for _ in 0..steps {
        let pick = random.usize(..counters.len());
        let on: &Stream = if random.u8(..8) == 0 { device } else { &stream };
        let mut temporary = None;
        if random.u8(..32) == 0 {
            on.copy(&*term.read().unwrap(), &mut *temporary.insert(on.zeros(LEN)?))?;
        }
        let shared = term.read().unwrap();
        add(
            on.launch(1, LEN),
            &mut *counters[pick].lock().unwrap(),
            temporary.as_ref().unwrap_or(&shared),
        )?;
        drop(shared);
        added[pick] += 1;
        match random.u16(..1000) {
            0 => stream = device.new_stream()?,
            1 => {
                // Wrong for a moment, which no reader may see.
                let mut term = term.write().unwrap();
                stream.zero(&mut *term)?;
                add(device.launch(1, LEN), &mut *term, In(&[1; LEN]))?;
            }
            2 => {
                let mut host = [5; LEN];
                add(stream.launch(1, LEN), InOut(&mut host), &*term.read().unwrap())?;
                assert_eq!(host, [6; LEN]);
            }
            _ => {}
        }
    }
    Ok(added)
}

#[test]
fn sixteen_threads_share_buffers_across_streams_and_nothing_grows() -> Result<()> {
    let _alone = alone();
    let device = Device::auto()?;
    let launches = if device.is_simulator() { 16_000 } else { 1_000_000 };
    let term = RwLock::new(device.upload(&[1; LEN])?);
    let counters: Vec<_> =
        (0..8).map(|_| device.zeros(LEN).map(Mutex::new)).collect::<Result<_>>()?;
    let mut expected = vec![0; counters.len()];

    let mut round = |seed: u64, launches: usize| -> Result<[i64; 3]> {
        let (device, term, counters) = (&device, &term, &counters);
        std::thread::scope(|scope| {
            let threads = (0..THREADS as u64).map(|thread| {
                scope.spawn(move || {
                    launch_many(device, seed + thread, launches / THREADS, term, counters)
                })
            });
            threads.collect::<Vec<_>>().into_iter().try_for_each(|thread| {
                expected
                    .iter_mut()
                    .zip(thread.join().unwrap()?)
                    .for_each(|(total, added)| *total += added);
                Ok::<_, Error>(())
            })
        })?;
        for (counter, &total) in counters.iter().zip(&expected) {
            assert_eq!(counter.lock().unwrap().to_vec()?, [total; LEN]);
        }
        Ok([
            SMALL_BYTES.load(Relaxed) as i64,
            process_status("VmRSS:") << 10,
            -(device.memory()?.free as i64),
        ])
    };
    let (before, after) = (round(100, launches / 5)?, round(200, launches)?);
    let [heap, resident, on_device] = std::array::from_fn(|index| after[index] - before[index]);
    println!(
        "{launches} launches grew the heap by {heap} bytes, the process by {resident} and the device by {on_device}"
    );
    // The heap varies with how many streams the ledger still names, and more staging buffers may
    // come into use.
    assert!(heap < 256 << 10 && resident < 16 << 20 && on_device <= 4 << 20);
    Ok(())
}

#[test]
fn futures_images_and_pinned_arguments_leave_nothing_behind() -> Result<()> {
    /// What a forgotten future may keep of the heap, besides its result.
    const FUTURE_BYTES: usize = 128 + size_of::<Error>();

    let _alone = alone();
    let device = Device::auto()?;
    let steps = if device.is_simulator() { 10_000 } else { 200_000 };
    let mut world = world::World::new(&device, 1, 6)?;
    let mut round = |forgets_futures| -> Result<[i64; 3]> {
        world.forgets_futures = forgets_futures;
        world.run(steps)?;
        // Each stream's futures complete in order, and so do all large downloads.
        executor::block_on(device.zeros::<u8>(2 << 20)?.to_vec_async())?;
        device.synchronize_all()?;
        let (futures, results) = world.forgotten;
        Ok([
            (LIVE_BYTES.load(Relaxed) - (futures * FUTURE_BYTES + results) as isize) as i64,
            (process_status("VmRSS:") << 10) - results as i64,
            -(device.memory()?.free as i64),
        ])
    };
    let mut before = round(false)?;
    for forgets_futures in [false, true] {
        // A pool may grow in any one round, but a leak shows in all.
        let has_levelled_off = (0..8).any(|_| {
            let after = round(forgets_futures).unwrap();
            let [heap, resident, on_device] = std::array::from_fn(|it| after[it] - before[it]);
            println!("{steps} steps added {heap} bytes of heap, {resident} resident, {on_device} on the device");
            before = after;
            heap < 32 << 10 && resident < 1 << 20 && on_device <= 0
        });
        assert!(has_levelled_off);
    }
    Ok(())
}

#[test]
fn no_kind_of_launch_leaks_a_byte() -> Result<()> {
    let _alone = alone();
    let device = Device::auto()?;
    let (side, from) = (device.new_stream()?, device.upload(&[1; LEN])?);
    let (mut to, pinned) = (device.zeros(LEN)?, device.pinned(LEN)?);
    let graph = device.capture(|stream| add(stream.launch(1, LEN), &mut to, &from))?;
    let mut growth = |rounds: isize| -> Result<isize> {
        let before = LIVE_BYTES.load(Relaxed);
        for _ in 0..rounds {
            add(device.launch(1, LEN), &mut to, &from)?;
            add(side.launch(1, LEN), &mut side.zeros(LEN)?, &to)?;
            add(device.launch(1, LEN), InOut(&mut [0; LEN]), In(&[1; LEN]))?;
            side.copy(&pinned, &mut to)?;
            // SAFETY: the graph uses only buffers, through a trusted kernel.
            unsafe { device.replay(&graph) }?;
            drop(device.capture(|stream| add(stream.launch(1, LEN), &mut to, &from))?);
        }
        side.synchronize()?;
        device.synchronize()?;
        Ok(LIVE_BYTES.load(Relaxed) - before)
    };
    growth(200)?;
    // Each run is longer than all before it, so a vector that grows in each round doubles in it. A
    // leak shows in both runs, and what the test harness allocates meanwhile in at most one.
    let grown = [growth(300)?, growth(600)?];
    println!("the heap grew by {grown:?} bytes");
    assert!(grown[0] <= 0 || grown[1] <= 0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_with_buffers_allocates_nothing() -> Result<()> {
    let _alone = alone();
    let device = Device::gpu(0)?;
    let (streams, from) = ([device.new_stream()?, (*device).clone()], device.upload(&[1; LEN])?);
    let mut to = device.zeros(LEN)?;
    add(device.launch(1, LEN), &mut to, &from)?;
    let before = ALLOCATIONS.get();
    for index in 1..5000 {
        add(streams[index / 7 % 2].launch(1, LEN), to.slice_mut(..), &from)?;
    }
    assert_eq!(ALLOCATIONS.get() - before, 0);
    assert_eq!(to.to_vec()?, [5000; LEN]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn after_out_of_memory_the_device_works_and_dropped_memory_is_reused() -> Result<()> {
    let _alone = alone();
    let device = Device::gpu(0)?;
    let (side, piece) = (device.new_stream()?, device.memory()?.total / 20);
    let mut held = Vec::new();
    let error = loop {
        match side.zeros::<u8>(piece) {
            Ok(buffer) => held.push(buffer),
            Err(error) => break error,
        }
    };
    println!("{error}");
    assert!(
        matches!(error, Error::OutOfMemory { requested, free, .. } if requested == piece as u128 && free < piece + (64 << 20))
    );

    // The drops are only enqueued, behind other work, and on another stream than the allocation.
    let bytes = held.len() * piece;
    held.iter_mut().try_for_each(|buffer| side.zero(buffer))?;
    drop(held);
    assert_eq!(device.zeros::<u8>(bytes)?.slice(bytes - 1..).to_vec()?, [0]);
    device.synchronize()?;
    assert!(device.memory()?.free >= bytes);

    let mut host = [1; LEN];
    add(device.launch(1, LEN), InOut(&mut host), In(&[2; LEN]))?;
    assert_eq!(host, [3; LEN]);
    Ok(())
}

#[test]
fn staging_holds_at_most_64_mib_and_its_threads_sleep() -> Result<()> {
    let _alone = alone();
    // The simulator's pinned memory and its buffers are on the heap, where they can be counted.
    let data = vec![1u8; 24 << 20];
    let before = LIVE_BYTES.load(Relaxed);
    let device = Device::simulator();
    assert!(LIVE_BYTES.load(Relaxed) - before < 1 << 20);
    std::thread::scope(|scope| {
        for len in [24 << 20, 3 << 20, 100].repeat(5) {
            let (device, data) = (&device, &data[..len]);
            scope.spawn(move || assert!(device.upload(data).unwrap().to_vec().unwrap() == data));
        }
    });
    assert!(LIVE_BYTES.load(Relaxed) - before < 65 << 20);
    drop(device);
    assert!(LIVE_BYTES.load(Relaxed) - before < 1 << 20);

    if cfg!(target_os = "linux") {
        let running = || {
            let states = std::fs::read_dir("/proc/self/task")
                .unwrap()
                .filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("stat")).ok());
            states.filter(|state| state.contains("(cuda-staging) R")).count()
        };
        let asleep = (0..3000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            running() == 0
        });
        assert!(asleep);
    }
    Ok(())
}
