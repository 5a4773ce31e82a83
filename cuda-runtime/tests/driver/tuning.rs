//! `time` and `tune` on a driver with a clock of its own, and what `tune` leaves for later processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use cuda_runtime::__private::{Arg, launch};
use cuda_runtime::{Device, Error, Kernel, Result, Stream};

use crate::harness::{call_fake, calls, count, fake_child, with_fake};
use crate::{MODULE, kernel_in, touch};

fn spend(stream: &Stream, microseconds: u64) -> Result<()> {
    static KERNEL: Kernel = kernel_in(&MODULE, "spend");
    // SAFETY: the kernel takes a `u64`, and accesses no memory.
    unsafe { launch(stream.launch(1, 1), &KERNEL, &mut [Arg::value(&(microseconds * 1000))]) }
}

#[test]
fn time_is_the_median_of_the_runs_after_the_warm_up_and_leaks_nothing() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let (mut x, mut runs) = (device.upload(&[7u32])?, 0);
        let mut work = |stream: &Stream| {
            runs += 1;
            touch(stream, &mut x)?;
            spend(stream, if runs <= 2 || runs % 5 == 0 { 9000 } else { 500 })
        };
        let time = device.time(&mut work)?;
        assert!(time.abs_diff(Duration::from_micros(500)) < Duration::from_nanos(10), "{time:?}");

        let mut live_after = |times| {
            (0..times).try_for_each(|_| device.time(&mut work).map(drop))?;
            Ok::<_, Error>(call_fake("fakeLiveObjects", 0))
        };
        assert_eq!(live_after(1)?, live_after(3)?);
        assert_eq!(x.to_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn times_need_no_compiler_in_the_driver() {
    with_fake(&[("FAKE_NO_COMPILER", "1")], || {
        let device = Device::gpu(0)?;
        let mut x = device.upload(&[7u32])?;
        device.time(|stream| stream.zero(&mut x))?;
        assert_eq!(x.to_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn without_room_for_a_copy_the_write_does_not_run() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let (mut small, mut large) = (device.upload(&[7u8])?, device.zeros::<u8>(60 << 20)?);
        let failed = device.time(|stream| {
            stream.zero(&mut small)?;
            stream.fill(&mut large, 1)
        });
        assert!(matches!(failed, Err(Error::OutOfMemory { .. })), "{failed:?}");
        assert_eq!([small.to_vec()?, large.slice(..1).to_vec()?], [[7], [0]]);
        Ok(())
    });
}

#[test]
fn a_run_that_cannot_be_undone_is_no_refusal() {
    // With this variable, no winner is stored.
    with_fake(&[("NV_SANITIZER_TEST", "1")], || {
        let device = Device::gpu(0)?;
        let mut image = device.image::<u8>(4)?;
        let failed = device.tune("", &["0", "1"], |stream, code| {
            stream.fill(&mut image, 9)?;
            // SAFETY: no other thread of this process uses the environment.
            unsafe { std::env::set_var("FAKE_COPY_3D", code) };
            Ok(())
        });
        assert!(matches!(failed, Err(Error::Driver { .. })), "{failed:?}");
        Ok(())
    });
}

/// Otherwise the copy back would be timed, and could overtake a kernel that reads through a `Texture`.
#[test]
fn no_stream_puts_memory_back_before_the_run_has_ended() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let mut x = device.upload(&[7u32])?;
        let calls = calls(|| device.time(|_| touch(&device, &mut x)).map(drop))?;
        let last_run = calls.rsplit(|it| it == "cuLaunchKernel").next().unwrap();
        let first = |name| last_run.iter().position(|it| it == name).unwrap();
        assert!(first("cuStreamSynchronize") < first("cuMemcpyDtoDAsync_v2"), "{last_run:?}");
        Ok(())
    });
}

/// A copy of the test program, with a cache folder of its own. Both have spaces in their paths.
struct Installation {
    program: PathBuf,
    cache: PathBuf,
}

impl Installation {
    /// In a child process, this instead tunes, prints the outcome, and returns `None`.
    fn new() -> Option<Self> {
        if std::env::var_os("FAKE_DRIVER").is_some() {
            with_fake(&[], tune_and_print);
            return None;
        }
        let name = std::thread::current().name().unwrap().replace("::", " ");
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        let installation = Self { program: folder.join("a program"), cache: folder.join("cache") };
        installation.build();
        Some(installation)
    }

    /// Another process writes the file, since a child that a thread forked meanwhile would keep it busy.
    fn build(&self) {
        let _ = fs::remove_file(&self.program);
        let mut copy = Command::new("cp");
        copy.arg("--preserve=timestamps").arg(std::env::current_exe().unwrap()).arg(&self.program);
        assert!(copy.status().unwrap().success());
    }

    fn start(&self, settings: &[(&str, &str)]) -> Child {
        let mut child = fake_child(&self.program, settings);
        child.env("XDG_CACHE_HOME", &self.cache).stdout(Stdio::piped()).spawn().unwrap()
    }

    fn run(&self, settings: &[(&str, &str)]) -> String {
        outcome(self.start(settings))
    }

    fn records(&self) -> Vec<PathBuf> {
        let inside =
            |folder| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
        let files = inside(self.cache.join("cuda-kernel/tuned")).flat_map(inside).flat_map(inside);
        files.filter(|it| it.extension().is_none()).collect()
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.program.parent().unwrap());
    }
}

fn outcome(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{stdout}");
    stdout.split(['<', '>']).nth(1).unwrap().into()
}

/// The candidate `FASTEST` takes the least time.
fn tune_and_print() -> Result<()> {
    let setting = |name, default: &str| std::env::var(name).unwrap_or(default.into());
    let (device, fastest) = (Device::gpu(0)?, setting("FASTEST", "30").parse::<u64>().unwrap());
    let candidates =
        Vec::from_iter((1..=setting("COUNT", "5").parse().unwrap()).map(|it: u64| it * 10));
    if std::env::var_os("IS_REPLACED").is_some() {
        let program = std::env::current_exe().unwrap();
        fs::copy(&program, program.with_extension("new")).unwrap();
        fs::rename(program.with_extension("new"), program).unwrap();
    }
    let (mut winner, mut runs) = (0, 0);
    let calls = calls(|| {
        winner = *device.tune(&setting("KEY", "../a\nkey"), &candidates, |stream, candidate| {
            runs += 1;
            std::thread::sleep(Duration::from_millis(1));
            spend(stream, 100 + candidate.abs_diff(fastest))
        })?;
        Ok(())
    })?;
    assert_eq!(runs == 0, count(&calls, "cuLaunchKernel") == 0);
    println!("<{} {winner}>", if runs == 0 { "knew" } else { "tuned" });
    Ok(())
}

#[test]
fn a_winner_serves_later_processes_with_the_same_key_candidates_and_gpu() {
    let Some(program) = Installation::new() else { return };
    assert_eq!(program.run(&[]), "tuned 30");
    for other in [
        ("KEY", "b"),
        ("COUNT", "4"),
        ("FAKE_ARCH", "89"),
        ("FAKE_BUS", "1"),
        ("FAKE_VERSION", "12080"),
    ] {
        assert_eq!(program.run(&[other, ("FASTEST", "20")]), "tuned 20", "{other:?}");
        assert_eq!(program.run(&[other]), "knew 20", "{other:?}");
    }
    assert_eq!(program.run(&[("FASTEST", "20")]), "knew 30");
}

#[test]
fn another_build_tunes_again_though_its_size_and_time_are_the_same() {
    let Some(program) = Installation::new() else { return };
    assert_eq!(program.run(&[]), "tuned 30");
    program.build();
    assert_eq!(program.run(&[("FASTEST", "40")]), "tuned 40");
    assert_eq!((program.run(&[]).as_str(), program.records().len()), ("knew 40", 1));

    // What a process finds after its file was replaced is no answer for the new file.
    assert_eq!(program.run(&[("IS_REPLACED", "1"), ("FASTEST", "10")]), "tuned 10");
    assert_eq!(program.run(&[]), "tuned 30");
}

#[test]
fn a_damaged_record_is_tuned_again() {
    let Some(program) = Installation::new() else { return };
    program.run(&[]);
    let [record] = &program.records()[..] else { panic!("not one record") };
    let good = fs::read(record).unwrap();
    let with_index = |index: &[u8]| [index, &good[1..]].concat();
    let cut = good[..good.len() - 9].to_vec();
    for bad in [Vec::new(), cut, with_index(b"1"), with_index(b"99"), with_index(b"\xff")] {
        fs::write(record, bad).unwrap();
        assert_eq!(program.run(&[]), "tuned 30");
        assert_eq!(fs::read(record).unwrap(), good);
    }
}

#[test]
fn of_parallel_processes_one_tunes_and_all_agree() {
    let Some(program) = Installation::new() else { return };
    let children = ["10", "20", "30", "40"].map(|it| program.start(&[("FASTEST", it)]));
    let mut outcomes = children.map(outcome);
    outcomes.sort();
    let winner = outcomes[3].strip_prefix("tuned ").unwrap();
    assert_eq!(outcomes[..3], vec![format!("knew {winner}"); 3]);
}

#[test]
fn nothing_is_kept_under_a_tool_or_without_a_cache() {
    let Some(program) = Installation::new() else { return };
    for tool in ["NV_SANITIZER_INJECTION_PORT_BASE", "NV_COMPUTE_PROFILER_PERFWORKS_DIR"] {
        assert_eq!(program.run(&[(tool, "1")]), "tuned 30");
        assert_eq!(program.records(), [] as [PathBuf; 0]);
    }
    fs::write(&program.cache, "not a folder").unwrap();
    assert_eq!([(); 2].map(|()| program.run(&[])), ["tuned 30"; 2]);
}
