//! Kernels that go wrong. Each runs in a process of its own, because a fault ends a GPU's context.

use cuda_runtime::{
    Device, DevicePtr, Error, FaultKind, In, InOut, Out, Result, Stream, cuda_kernel,
};

use crate::{affine, child, device, refusal};

cuda_kernel! {
    #include <assert.h>

    __global__ void store(int *out, long long offset) {
        out[0] = 1;
        *(int *)((char *)out + offset) = 2;
    }
    __global__ void insist(int *out, int value) {
        out[0] = 1;
        assert(value > 0);
    }
    __global__ void give_up(int *out) {
        out[0] = 1;
        __trap();
    }
    __global__ void last_word(int *out, const int *in) {
        out[0] = in[threadIdx.x];
    }
    __global__ void wait_for(const volatile int *flag) {
        while (!*flag) {}
    }
}

const FAR: i64 = 1 << 44;

/// Runs `provoke` in a child with work and memory all about, and checks that one error is all that
/// comes of it. Returns the child's stderr.
fn one_error(
    test: &str,
    expected: FaultKind,
    kernel: &str,
    provoke: impl FnOnce(&Stream) -> Result<()>,
) -> String {
    let ended = child::run(&format!("faults::{test}"), &[], || {
        let device = device();
        let side = device.new_stream()?;
        let (mut buffer, mut pinned) = (side.zeros::<u32>(4)?, device.pinned::<u32>(4)?);
        let graph = side.capture(|stream| affine(stream.threads(4), &mut buffer, 1, 1, 4))?;
        side.copy(&buffer, &mut pinned)?;
        let event = side.record()?;
        event.synchronize()?;

        let first = provoke(&device).and_then(|()| device.synchronize()).unwrap_err();
        let Error::Fault { kind, launches, .. } = &first else { panic!("{first}") };
        assert_eq!(*kind, expected, "{first}");
        assert!(
            launches.iter().any(|site| site.kernel == kernel && site.location.file() == file!()),
            "{first}"
        );

        let later = [
            side.synchronize(),
            buffer.to_vec().map(drop),
            device.zeros::<u8>(1).map(drop),
            device.new_stream().map(drop),
            event.synchronize(),
            affine(side.threads(4), &mut buffer, 1, 1, 4),
            // SAFETY: the graph uses only a buffer.
            unsafe { side.replay(&graph) },
            Device::auto()?.memory().map(drop),
            device.synchronize_all(),
        ];
        assert!(later.iter().all(|result| result.as_ref() == Err(&first)), "{later:?}");
        assert!(!first.to_string().contains("earlier fault"), "{first}");
        for repeat in later {
            let repeat = refusal(repeat, &["did nothing", "earlier fault", &first.to_string()]);
            assert_eq!(repeat.to_string().contains("Device::for_test"), device.is_simulator());
        }
        assert_eq!(*pinned, [0; 4]);
        Err(first)
    });
    assert_eq!((ended.code, ended.stderr.matches("Error: ").count()), (Some(1), 1), "{ended:?}");
    assert!(
        ended.stderr.contains(&format!("`{kernel}`")) && ended.stderr.contains("faults.rs:"),
        "{ended:?}"
    );
    assert!(!ended.stderr.contains("panicked"), "{ended:?}");
    println!("{}", ended.stderr);
    ended.stderr
}

#[test]
fn an_illegal_access_leaves_host_slices_unchanged() {
    let stderr = one_error(
        "an_illegal_access_leaves_host_slices_unchanged",
        FaultKind::IllegalAddress,
        "store",
        |stream| {
            let mut values = [7; 2];
            // SAFETY: it is not; the GPU stops it, in a process that exists for this.
            let result = unsafe { store(stream.launch(1, 1), InOut(&mut values), FAR) };
            assert_eq!(values, [7; 2]);
            result
        },
    );
    assert!(stderr.contains("simulator") || stderr.contains("to find the line"), "{stderr}");
}

#[test]
fn a_fault_leaves_a_large_slice_unchanged() {
    one_error(
        "a_fault_leaves_a_large_slice_unchanged",
        FaultKind::IllegalAddress,
        "store",
        |stream| {
            let mut values = vec![7; 3 << 20];
            // SAFETY: as above.
            let result = unsafe { store(stream.launch(1, 1), Out(&mut values), FAR) };
            assert!(values.iter().all(|&value| value == 7));
            result
        },
    );
}

#[test]
fn a_fault_among_launches_in_flight_names_them() {
    one_error(
        "a_fault_among_launches_in_flight_names_them",
        FaultKind::IllegalAddress,
        "store",
        |stream| {
            let mut buffer = stream.zeros(4)?;
            // SAFETY: as above.
            unsafe { store(stream.launch(1, 1), DevicePtr::null(), 0) }?;
            (0..2000).try_for_each(|_| affine(stream.threads(4), &mut buffer, 1, 1, 4))
        },
    );
}

#[test]
fn a_misaligned_access() {
    one_error("a_misaligned_access", FaultKind::MisalignedAddress, "store", |stream| {
        // SAFETY: as above.
        unsafe { store(stream.launch(1, 1), &mut stream.zeros(4)?, 1) }
    });
}

#[test]
fn a_failed_assert() {
    let stderr = one_error("a_failed_assert", FaultKind::Assert, "insist", |stream| {
        // SAFETY: one thread writes one element.
        unsafe { insist(stream.launch(1, 1), Out(&mut [0]), -1) }
    });
    assert!(stderr.contains("value > 0"), "{stderr}");
}

#[test]
fn a_trap_inside_a_graph() {
    one_error("a_trap_inside_a_graph", FaultKind::Trap, "give_up", |stream| {
        let mut buffer = stream.zeros(1)?;
        // SAFETY: one thread writes one element.
        unsafe {
            stream.replay(&stream.capture(|stream| give_up(stream.launch(1, 1), &mut buffer))?)
        }
    });
}

#[test]
fn the_simulator_names_only_the_launch_at_fault() -> Result<()> {
    for is_graph in [true, false] {
        for device in [Device::simulator(), cuda_runtime::__private::lazy_simulator()] {
            let (mut buffer, mut other) = (device.zeros(1)?, device.zeros(4)?);
            let mut line = 0;
            // SAFETY: one thread writes one element.
            let mut work = |stream: &Stream| unsafe {
                affine(stream.threads(4), &mut other, 1, 1, 4)?;
                insist(stream.launch(1, 1), &mut buffer, 1)?;
                line = line!() + 1;
                insist(stream.launch(1, 1), &mut buffer, 0)?;
                insist(stream.launch(1, 1), &mut buffer, -1)
            };
            let result = match is_graph {
                // SAFETY: the graph uses only buffers.
                true => unsafe { device.replay(&device.capture(&mut work)?) },
                false => work(&device),
            };
            let error = result.and_then(|()| device.synchronize()).unwrap_err();
            let Error::Fault { launches, .. } = &error else { panic!("{error}") };
            let named = Vec::from_iter(launches.iter().map(|it| (it.kernel, it.location.line())));
            assert_eq!(named, [("insist", line)], "{error}");
            assert_eq!(error.to_string().matches("was launched at").count(), 1, "{error}");
        }
    }
    Ok(())
}

#[test]
fn a_simulator_of_its_own_repeats_a_fault_with_no_advice_to_get_one() -> Result<()> {
    let device = Device::simulator();
    // SAFETY: one thread writes one element.
    let first = unsafe { give_up(device.launch(1, 1), Out(&mut [0])) }.unwrap_err();
    let repeat = refusal(device.synchronize(), &["earlier fault"]);
    assert!(repeat == first && !repeat.to_string().contains("for_test"), "{repeat}");
    Ok(())
}

#[test]
fn the_simulators_checks_can_be_set() -> Result<()> {
    let race = |check| {
        let device = Device::simulator();
        device.set_race_check(check);
        // SAFETY: the simulator survives a race.
        unsafe {
            last_word(
                device.launch(1, 64),
                Out(&mut [0]),
                In(&std::array::from_fn::<_, 64, _>(|i| i as i32)),
            )
        }
    };
    race(false)?;
    assert!(matches!(race(true), Err(Error::Fault { kind: FaultKind::DataRace, .. })));

    let device = Device::simulator();
    device.set_step_limit(1000);
    // SAFETY: the simulator stops it.
    let error = refusal(unsafe { wait_for(device.launch(1, 1), In(&[0])) }, &["wait_for"]);
    assert!(matches!(error, Error::Fault { kind: FaultKind::Timeout | FaultKind::Deadlock, .. }));
    Ok(())
}
