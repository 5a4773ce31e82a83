//! The driver backend against a fake driver: one that is old, broken or sparse, and has two GPUs.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use cuda_runtime::__private::{Image, Module, Param, Signature, kernel, launch, pointer};
use cuda_runtime::{Buffer, Device, Error, FaultKind, Kernel, Result, Stream};

static MODULE: Module = Module::new("nvcc 12.0", &[Image::ptx("sm_75", "")]);
static KERNEL: Kernel = kernel(
    &MODULE,
    Signature {
        name: "touch",
        symbol: "touch",
        archs: &["sm_75"],
        params: &[Param::Pointer { name: "x", element_size: 4, is_const: false }],
        conditions: &[],
        trusted: false,
    },
);

#[track_caller]
fn touch(stream: &Stream, x: &mut Buffer<u32>) -> Result<()> {
    // SAFETY: the fake runs nothing.
    unsafe { launch(stream.launch(1, 1), &KERNEL, &mut [pointer::<u32, _>(x)]) }
}

/// The names of the driver calls since it was last emptied.
static CALLS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Recorder;

impl log::Log for Recorder {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        CALLS.lock().unwrap().extend(record.args().to_string().split('(').next().map(String::from));
        assert!(std::env::var_os("LOGGER_PANICS").is_none());
    }

    fn flush(&self) {}
}

/// The calls that `work` makes, but for those that only find and set the context.
fn calls(work: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    CALLS.lock().unwrap().clear();
    work()?;
    Ok(CALLS.lock().unwrap().drain(..).filter(|name| !name.ends_with("Current")).collect())
}

fn fake_folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fake-driver");
        std::fs::create_dir_all(&folder).unwrap();
        let built = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
            .args([
                "--edition=2024",
                "--crate-type=cdylib",
                concat!(env!("CARGO_MANIFEST_DIR"), "/tests/driver/fake.rs"),
                "-o",
            ])
            .arg(folder.join("libcuda.so.1"))
            .status();
        assert!(built.unwrap().success());
        folder
    })
}

/// Runs `body` in a child process of the test `name`, in which the fake is the driver.
fn with_fake(name: &str, settings: &[(&str, &str)], body: impl FnOnce() -> Result<()>) {
    if std::env::var_os("FAKE_DRIVER").is_some() {
        log::set_logger(&Recorder).unwrap();
        log::set_max_level(log::LevelFilter::Trace);
        return body().unwrap();
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args([name, "--exact"])
        .env("FAKE_DRIVER", "1")
        .env("LD_LIBRARY_PATH", fake_folder())
        .envs(settings.iter().copied())
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}");
}

#[test]
fn a_driver_for_cuda_11_is_too_old() {
    with_fake("a_driver_for_cuda_11_is_too_old", &[("FAKE_VERSION", "11080")], || {
        let message = Device::gpu(0).unwrap_err().to_string();
        assert!(message.contains("only CUDA 11.8") && message.contains("525"), "{message}");
        Ok(())
    });
}

#[test]
fn a_code_from_a_future_driver_is_reported() {
    with_fake("a_code_from_a_future_driver_is_reported", &[("FAKE_INIT", "12345")], || {
        assert!(
            matches!(Device::all(), Err(Error::NoDriver { reason, .. }) if reason.contains("error 12345"))
        );
        Ok(())
    });
}

#[test]
fn what_a_driver_lacks_is_done_without_or_named() {
    with_fake("what_a_driver_lacks_is_done_without_or_named", &[("FAKE_VERSION", "14010")], || {
        let device = Device::gpu(0)?;
        let attributes = device.attributes();
        assert_eq!(
            (attributes.compute_capability, attributes.cuda_version, attributes.warp_size),
            (Some((8, 6)), Some((14, 1)), None)
        );
        assert_eq!(device.upload(&[1, 2, 3])?.to_vec()?, [1, 2, 3]);
        let message = device.capture(|_| Ok(())).unwrap_err().to_string();
        assert!(message.contains("has no cuStreamBeginCapture_v2"), "{message}");
        Ok(())
    });
}

#[test]
fn a_launch_is_one_call_until_its_buffer_changes_stream() {
    with_fake("a_launch_is_one_call_until_its_buffer_changes_stream", &[], || {
        let device = Device::gpu(0)?;
        let (side, mut x) = (device.new_stream()?, device.zeros(1)?);
        touch(&device, &mut x)?;
        assert_eq!(calls(|| touch(&device, &mut x))?, ["cuLaunchKernel"]);
        assert!(calls(|| touch(&side, &mut x))?.contains(&"cuStreamWaitEvent".into()));
        assert_eq!(calls(|| touch(&side, &mut x))?, ["cuLaunchKernel"]);
        Ok(())
    });
}

#[test]
fn a_launch_survives_another_librarys_change_of_context() {
    with_fake("a_launch_survives_another_librarys_change_of_context", &[], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        touch(&device, &mut x)?;
        // SAFETY: the fake has this function, and takes any number for a context.
        unsafe {
            let driver = libloading::Library::new("libcuda.so.1").unwrap();
            driver.get::<extern "C" fn(usize) -> u32>("cuCtxSetCurrent").unwrap()(2);
        }
        assert_eq!(calls(|| touch(&device, &mut x))?, ["cuLaunchKernel"; 2]);
        assert_eq!(calls(|| touch(&device, &mut x))?, ["cuLaunchKernel"]);
        Ok(())
    });
}

#[test]
fn a_launch_that_meets_a_fault_is_not_made_again() {
    with_fake("a_launch_that_meets_a_fault_is_not_made_again", &[("FAKE_LAUNCH", "700")], || {
        let device = Device::gpu(0)?;
        let mut x = device.zeros(1)?;
        let made = calls(|| {
            assert!(matches!(touch(&device, &mut x), Err(Error::Fault { .. })));
            Ok(())
        })?;
        assert_eq!(made.iter().filter(|call| *call == "cuLaunchKernel").count(), 1);
        Ok(())
    });
}

#[test]
fn a_panicking_logger_costs_no_wait() {
    with_fake("a_panicking_logger_costs_no_wait", &[("LOGGER_PANICS", "1")], || {
        let device = Device::gpu(0)?;
        let (side, mut x) = (device.new_stream()?, device.zeros(1)?);
        assert!(calls(|| touch(&side, &mut x))?.contains(&"cuStreamWaitEvent".into()));
        Ok(())
    });
}

fn copy_between_gpus() -> Result<Vec<String>> {
    let gpus = Device::all()?;
    let (from, mut to) = (gpus[0].upload(&[4, 5])?, gpus[1].zeros(2)?);
    let made = calls(|| gpus[1].copy(&from, &mut to))?;
    assert_eq!(to.to_vec()?, [4, 5]);
    Ok(made)
}

#[test]
fn gpus_with_peer_access_copy_directly() {
    with_fake("gpus_with_peer_access_copy_directly", &[("FAKE_PEER", "1")], || {
        let made = copy_between_gpus()?;
        let count = |name: &str| made.iter().filter(|call| *call == name).count();
        assert_eq!(
            ["cuCtxEnablePeerAccess", "cuMemcpyPeerAsync", "cuStreamSynchronize"].map(count),
            [2, 1, 0]
        );
        Ok(())
    });
}

#[test]
fn gpus_without_peer_access_copy_through_the_host() {
    with_fake("gpus_without_peer_access_copy_through_the_host", &[], || {
        assert!(!copy_between_gpus()?.iter().any(|call| call.starts_with("cuMemcpyPeer")));
        Ok(())
    });
}

#[test]
fn a_fault_lists_the_launches_in_flight_and_spares_the_other_gpu() {
    with_fake(
        "a_fault_lists_the_launches_in_flight_and_spares_the_other_gpu",
        &[("FAKE_SYNCHRONIZE", "700")],
        || {
            let device = Device::gpu(0)?;
            let mut x = device.zeros(1)?;
            touch(&device, &mut x)?;
            (0..1000).try_for_each(|_| touch(&device, &mut x))?;
            let error = device.synchronize().unwrap_err();
            assert!(
                matches!(&error, Error::Fault { kind: FaultKind::IllegalAddress, launches, .. } if launches.len() == 2)
            );
            let message = error.to_string();
            assert_eq!(
                message.matches(&format!("`touch` was launched at {}:", file!())).count(),
                2,
                "{message}"
            );
            assert_eq!(touch(&device, &mut x), Err(error));
            Device::gpu(1)?.new_stream().map(drop)
        },
    );
}
