//! Choosing a device, and what it says about itself and its kernels.

use std::hash::{BuildHasher, RandomState};

use cuda_runtime::{Device, Error, Result, cuda_kernel};

use crate::checked::{failure, put};
use crate::{child, device, refusal};

cuda_kernel! {
    __global__ void __launch_bounds__(128) tiled(float *out, int pick) {
        __shared__ float tile[1024];
        float spilled[64];
        #pragma unroll 1
        for (int i = 0; i < 64; i++) spilled[i * pick % 64] = out[i];
        tile[threadIdx.x] = spilled[pick];
        __syncthreads();
        out[threadIdx.x] = tile[pick];
    }
}

/// Where there is a driver, this hides its GPUs.
const NO_GPU: (&str, &str) = ("CUDA_VISIBLE_DEVICES", "");

#[test]
fn handles_to_one_device_share_its_state() -> Result<()> {
    let mut buffer = device().upload(&[1])?;
    device().zero(&mut buffer)?;
    assert_eq!(buffer.to_vec()?, [0]);
    assert_eq!(device(), device());
    assert_ne!(Device::simulator(), Device::simulator());
    Ok(())
}

#[test]
fn streams_and_memory_know_their_device_after_its_handles_are_gone() -> Result<()> {
    for device in [device(), Device::simulator()] {
        let (hasher, stream) = (RandomState::new(), device.new_stream()?);
        let (hash, name) = (hasher.hash_one(&device), format!("{:?}", *device));
        let (mut buffer, pinned) = (stream.zeros::<u8>(2)?, stream.pinned::<u8>(0)?);
        drop(device);
        let mut found = vec![buffer.device(), buffer.slice_mut(1..).device(), pinned.device()];
        stream.capture(|private| {
            found.push(private.device());
            Ok(())
        })?;
        for device in found {
            assert_eq!((&device, hasher.hash_one(&device)), (&stream.device(), hash));
            assert_eq!(format!("{:?}", *device), name);
        }
        assert_ne!(hasher.hash_one(Device::simulator()), hash);
    }
    Ok(())
}

#[test]
fn a_simulator_is_freed_with_the_last_thing_that_knows_it() {
    let name = "devices::a_simulator_is_freed_with_the_last_thing_that_knows_it";
    let ended = child::run(name, &[], || {
        let mut buffer = Device::simulator().new_stream()?.zeros(1)?;
        buffer.device().fill(buffer.cast_mut::<[u8; 4]>()?, [1, 2, 3, 4])?;
        put(buffer.device().launch(1, 1), &mut buffer, 1, 0)?;
        // A simulator prints this failure when it is freed.
        drop(buffer);
        eprintln!("dropped");
        Ok(())
    });
    assert!(ended.stderr.contains("x[1]") && ended.stderr.ends_with("dropped\n"), "{ended:?}");
}

/// In a process of its own, since it would take the failed checks of other tests.
#[test]
fn synchronize_all_waits_for_every_stream_and_returns_their_failed_checks() {
    let name = "devices::synchronize_all_waits_for_every_stream_and_returns_their_failed_checks";
    let ended = child::run(name, &[], || {
        for device in crate::unordered_devices() {
            let (kept, mut x) = (device.new_stream()?, device.zeros(1)?);
            let mut events = Vec::new();
            for stream in [kept.clone(), device.new_stream()?] {
                crate::slow_fill(stream.launch(1, 1), &mut x, 1, crate::delay(&device))?;
                events.push(stream.record()?);
            }
            let graph = kept.capture(|stream| {
                stream.zero(&mut x)?;
                stream.device().synchronize_all()
            })?;
            for event in events {
                assert!(event.is_done()?);
            }
            device.run(&graph)?;
            assert_eq!(x.to_vec()?, [0]);

            let fail = |stream: &cuda_runtime::Stream| {
                put(stream.launch(1, 1), &mut stream.zeros(1)?, 5, 0)
            };
            std::thread::scope(|scope| {
                scope.spawn(|| fail(&device.new_stream()?)).join().unwrap()
            })?;
            // The device forgets streams that are gone, as it gets new ones.
            (0..100).try_for_each(|_| device.new_stream()?.synchronize())?;
            fail(&kept)?;
            assert_eq!(failure(device.synchronize_all()), (5, 1));
            device.synchronize_all()?;
            kept.synchronize()?;
        }
        Ok(())
    });
    assert!(ended.code == Some(0) && !ended.stderr.contains("error"), "{ended:?}");
}

#[test]
fn without_a_gpu_asking_for_one_is_a_clear_error() {
    let ended = child::run(
        "devices::without_a_gpu_asking_for_one_is_a_clear_error",
        &[NO_GPU, ("CUDA_KERNEL_DEVICE", "gpu")],
        || {
            assert!(matches!(
                Device::gpu(0),
                Err(Error::NoDriver { .. } | Error::NoDevice { count: 0, .. })
            ));
            assert!(Device::all().unwrap_or_default().is_empty());
            assert_eq!(Device::for_test(), Device::auto());
            Device::auto().map(drop)
        },
    );
    assert_eq!(ended.code, Some(1), "{ended:?}");
    assert!(ended.stderr.contains("NVIDIA driver") && ended.stderr.contains("help: "), "{ended:?}");
    assert_eq!(ended.stderr.lines().count(), 2, "{ended:?}");
}

#[test]
fn without_a_gpu_auto_is_the_simulator_and_says_so_once() {
    let ended = child::run(
        "devices::without_a_gpu_auto_is_the_simulator_and_says_so_once",
        &[NO_GPU, ("CUDA_KERNEL_DEVICE", "")],
        || {
            let (first, second) = (Device::for_test()?, Device::for_test()?);
            assert!(first.is_simulator() && first != second && first != Device::auto()?);
            assert!(Device::auto()?.is_simulator() && Device::auto()?.index().is_none());
            Ok(())
        },
    );
    assert_eq!((ended.code, ended.stderr.lines().count()), (Some(0), 1), "{ended:?}");
    assert!(ended.stderr.contains("simulator"), "{ended:?}");
}

#[test]
fn the_simulator_can_be_asked_for() {
    let ended = child::run(
        "devices::the_simulator_can_be_asked_for",
        &[("CUDA_KERNEL_DEVICE", "sim")],
        || {
            let device = Device::auto()?;
            assert!(
                device.is_simulator()
                    && device.as_raw().is_none()
                    && device.raw_context().is_none()
            );
            Ok(())
        },
    );
    assert_eq!((ended.code, &*ended.stderr), (Some(0), ""));
}

#[test]
fn an_attribute_that_is_missing_spoils_no_other() -> Result<()> {
    let device = device();
    let (attributes, memory) = (device.attributes(), device.memory()?);
    assert_eq!((attributes.warp_size, attributes.max_threads_per_block), (Some(32), Some(1024)));
    assert!(attributes.compute_capability >= Some((5, 0)) && !device.name().is_empty());
    assert!(attributes.iter().any(|attribute| attribute == ("warp_size", Some(32))));
    assert_eq!(attributes.clock_rate.is_none(), device.is_simulator());
    assert_eq!((device.raw_attribute(100_000), device.raw_attribute(10)), (None, Some(32)));
    assert!(
        0 < memory.free
            && memory.free <= memory.total
            && Some(memory.total) == attributes.total_memory
    );
    Ok(())
}

#[test]
fn a_kernel_reports_its_resources() -> Result<()> {
    let device = device();
    let attributes = tiled::KERNEL.attributes(&device)?;
    assert_eq!(
        (attributes.static_shared_bytes, attributes.max_threads_per_block, attributes.block_size),
        (4096, 128, 128)
    );
    assert!(
        attributes.local_bytes >= 256 && attributes.occupancy > 0.0 && attributes.occupancy <= 1.0,
        "{attributes:?}"
    );
    assert_eq!(attributes.registers == 0, device.is_simulator());

    let resident = |threads, shared| tiled::KERNEL.resident_blocks(&device, threads, shared);
    let multiprocessors = device.attributes().multiprocessor_count.unwrap() as usize;
    assert_eq!(resident(128, attributes.max_dynamic_shared_bytes)?, multiprocessors);
    assert!(resident(128, 0)? > multiprocessors);
    assert_eq!([resident(129, 0)?, resident(0, 0)?, resident(128, usize::MAX)?], [0; 3]);
    assert!(tiled::KERNEL.name() == "tiled" && tiled::KERNEL.ptx().contains(".entry"));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpus_are_listed_and_chosen_by_index() -> Result<()> {
    let all = Device::all()?;
    assert_eq!((&all[0], all[0].index()), (&Device::gpu(0)?, Some(0)));
    let error = refusal(Device::gpu(all.len()), &[&format!("no GPU {}", all.len())]);
    assert!(matches!(error, Error::NoDevice { count, .. } if count == all.len()));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn each_driver_call_is_logged_at_trace_level() {
    struct Printer;
    impl log::Log for Printer {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            println!("{} {}", record.level(), record.args());
        }
        fn flush(&self) {}
    }
    let ended = child::run("devices::each_driver_call_is_logged_at_trace_level", &[], || {
        log::set_logger(&Printer).unwrap();
        log::set_max_level(log::LevelFilter::Trace);
        Device::gpu(0)?.zeros::<u8>(1234).map(drop)
    });
    assert!(ended.stdout.contains("TRACE cuInit(flags: 0) = 0"), "{ended:?}");
    assert!(
        ended
            .stdout
            .lines()
            .any(|line| line.contains("cuMemsetD8Async(") && line.contains("bytes: 1234")),
        "{ended:?}"
    );
}
