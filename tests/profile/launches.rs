//! Which launches a profile takes in, and how it ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;

use cuda_runtime::__private::lazy_simulator;
use cuda_runtime::{Device, Error, Out, Result, Stream, cuda_kernel};

cuda_kernel! {
    #![checked]
    __global__ void number(int *y) { y[threadIdx.x] = threadIdx.x; }
    __global__ void race(int *y) { y[0] = blockIdx.x; }
    __global__ void tick(long long *y) { y[threadIdx.x] = clock64(); }
}

/// A launch of one warp, which takes 4 sectors.
pub fn launch(stream: &Stream) -> Result<()> {
    number(stream.launch(1, 32), &mut stream.zeros(32)?)
}

fn launches(device: &Device, work: impl FnOnce(&Stream) -> Result<()>) -> Result<u64> {
    let profile = device.profile(work)?;
    assert_eq!(profile.total.sectors, 4 * profile.launches);
    Ok(profile.launches)
}

#[test]
fn it_has_the_launches_of_its_stream_and_of_its_thread() -> Result<()> {
    for device in [Device::simulator(), lazy_simulator()] {
        launch(&device)?;
        let counted = launches(&device, |stream| {
            launch(stream)?;
            launch(&device)?;
            launch(&device.new_stream()?)?;
            number(stream.launch(1, 32), Out(&mut [0; 32]))?;
            std::thread::scope(|scope| scope.spawn(|| launch(stream)).join().unwrap())?;
            // These are not counted.
            std::thread::scope(|scope| scope.spawn(|| launch(&device)).join().unwrap())?;
            launch(&Device::simulator())?;
            stream.fill(&mut stream.zeros(1 << 18)?, [1u32, 2, 3])
        })?;
        assert_eq!(counted, 5);
        assert_eq!(
            device.profile(|_| Ok(()))?.to_string(),
            "no findings, because no kernel was launched"
        );
    }
    Ok(())
}

#[test]
fn a_graph_counts_each_time_that_it_runs() -> Result<()> {
    for device in [Device::simulator(), lazy_simulator()] {
        let (mut y, mut later) = (device.zeros(32)?, None);
        let earlier = device.capture(|stream| number(stream.launch(1, 32), &mut y))?;
        let counted = launches(&device, |stream| {
            later = Some(stream.capture(|stream| number(stream.launch(1, 32), &mut y))?);
            (0..3).try_for_each(|_| stream.run(&earlier))
        })?;
        assert_eq!(counted, 3);
        assert_eq!(launches(&device, |stream| stream.run(&later.unwrap()))?, 1);
    }
    Ok(())
}

#[test]
fn profiles_nest_and_run_side_by_side() -> Result<()> {
    let (device, barrier) = (Device::simulator(), Barrier::new(2));
    let nested = |count| {
        launches(&device, |stream| {
            barrier.wait();
            let inner = launches(&device, |stream| (0..count).try_for_each(|_| launch(stream)));
            barrier.wait();
            assert_eq!(inner?, count);
            launch(stream)
        })
    };
    let (few, many) = std::thread::scope(|scope| {
        let few = scope.spawn(|| nested(2));
        let many = nested(7);
        (few.join().unwrap(), many)
    });
    assert_eq!((few?, many?), (3, 8));
    Ok(())
}

#[test]
fn a_failure_is_returned_and_the_next_profile_starts_anew() -> Result<()> {
    for device in [Device::simulator(), lazy_simulator()] {
        let mut short = device.zeros(31)?;
        let failed = device.profile(|stream| number(stream.launch(1, 32), &mut short));
        assert!(matches!(failed, Err(Error::CheckFailed { .. })), "{failed:?}");
        let handled = launches(&device, |stream| {
            assert!(number(stream.launch(1, 32), Out(&mut [0; 31])).is_err());
            launch(stream)
        });
        assert_eq!(handled?, 1);
        let panics =
            |stream: &Stream| launch(stream).map(|()| std::panic::resume_unwind(Box::new(())));
        assert!(catch_unwind(AssertUnwindSafe(|| device.profile(panics))).is_err());
        assert_eq!(launches(&device, launch)?, 1);
        let faulted = device.profile(|_| race(device.launch(2, 1), &mut short));
        assert!(matches!(faulted, Err(Error::Fault { .. })), "{faulted:?}");
    }
    Ok(())
}

#[test]
fn counting_does_not_even_change_the_clock() -> Result<()> {
    let (device, mut plain, mut counted) = (Device::simulator(), [0; 64], [0; 64]);
    tick(device.launch(1, 64), Out(&mut plain))?;
    device.profile(|stream| tick(stream.launch(1, 64), Out(&mut counted)))?;
    assert!(plain[63] > 0 && plain == counted);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_refuses_and_names_the_fix() -> Result<()> {
    let refusal = Device::gpu(0)?.profile(|_| panic!("the work must not run")).unwrap_err();
    assert!(matches!(refusal, Error::Unsupported { .. }));
    assert!(
        ["Device::simulator", "cargo cuda profile --gpu"]
            .iter()
            .all(|it| refusal.to_string().contains(it))
    );
    Ok(())
}
