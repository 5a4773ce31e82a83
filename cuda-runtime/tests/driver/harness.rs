//! Runs a test with the fake as its driver, and records the calls that it gets.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use cuda_runtime::Result;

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

/// The calls that `work` makes, but for those that only find and set the thread's context
/// and capture mode.
pub fn calls(work: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    CALLS.lock().unwrap().clear();
    work()?;
    let is_work = |name: &String| !name.ends_with("Current") && !name.ends_with("CaptureMode");
    Ok(CALLS.lock().unwrap().drain(..).filter(is_work).collect())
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
                concat!(env!("CARGO_MANIFEST_DIR"), "/tests/driver/fake/lib.rs"),
                "-o",
            ])
            .arg(folder.join("libcuda.so.1"))
            .status();
        assert!(built.unwrap().success());
        folder
    })
}

/// Runs `body` in a child process of the current test, in which the fake is the driver.
pub fn with_fake(settings: &[(&str, &str)], body: impl FnOnce() -> Result<()>) {
    stderr_with_fake(settings, body);
}

/// As `with_fake`. The parent gets what the child wrote to stderr, and the child gets `None`.
pub fn stderr_with_fake(
    settings: &[(&str, &str)],
    body: impl FnOnce() -> Result<()>,
) -> Option<String> {
    if std::env::var_os("FAKE_DRIVER").is_some() {
        log::set_logger(&Recorder).unwrap();
        log::set_max_level(log::LevelFilter::Trace);
        body().unwrap();
        return None;
    }
    let output = fake_child(&std::env::current_exe().unwrap(), settings).output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
    Some(stderr.into())
}

/// The command that runs the current test in `program`, with the fake as its driver.
pub fn fake_child(program: &Path, settings: &[(&str, &str)]) -> Command {
    let mut child = Command::new(program);
    child
        .args([std::thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env("FAKE_DRIVER", "1")
        .env("LD_LIBRARY_PATH", fake_folder())
        .envs(settings.iter().copied());
    child
}

pub fn count(calls: &[String], name: &str) -> usize {
    calls.iter().filter(|call| *call == name).count()
}

/// Calls a function of the fake that takes at most one number.
pub fn call_fake(name: &str, argument: usize) -> u32 {
    // SAFETY: the fake is loaded already, and the function has such a signature.
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        driver.get::<extern "C" fn(usize) -> u32>(name).unwrap()(argument)
    }
}
