//! Runs NVRTC in child processes.
//!
//! Within one process NVRTC's stages each hold a lock, so only processes compile in parallel. They
//! also keep a compiler's crash away from rustc, and can have the fixed addresses that precompiled
//! headers need. The program is this crate's build script, or `cargo cuda` itself. Where that is
//! gone, NVRTC runs in this process.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::library;
use super::wire::{self, Message};
use crate::compiler::Deadline;

static OWN_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

pub(super) fn program() -> &'static Path {
    OWN_PROGRAM.get().map_or(Path::new(env!("NVRTC_PROCESS")), PathBuf::as_path)
}

/// Makes this program the one in which NVRTC runs. True if it was started as that, and is done.
///
/// An installed program must call it: its build folder is gone, and anyone may make a new one there.
pub fn serve_nvrtc() -> bool {
    OWN_PROGRAM.get_or_init(|| std::env::current_exe().unwrap_or_default());
    wire::serve(library::answer)
}

/// Loading NVRTC costs more than a small compile, so processes are reused. Each ends when its
/// input closes, which is at the latest when this process ends.
static IDLE: Mutex<Vec<Child>> = Mutex::new(Vec::new());

/// Serves `request` in any process.
pub(super) fn ask(request: Message, deadline: Deadline) -> Result<Message, String> {
    let idle = || IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    let reused = std::iter::from_fn(|| idle().pop())
        .find_map(|mut child| matches!(child.try_wait(), Ok(None)).then_some(child));
    let Ok(mut child) = reused.map_or_else(|| command().spawn(), Ok) else {
        return deadline.wait(move || library::answer(&request, |_| false));
    };
    match exchange(&mut child, request, deadline) {
        Ok(answer) => {
            idle().push(child);
            Ok(answer)
        }
        Err(_) => {
            let _ = child.kill();
            let status = child.wait().map_or_else(|error| error.to_string(), |it| it.to_string());
            Err(format!("it crashed ({status})"))
        }
    }
}

/// Serves `request` in a new process whose addresses are the same each time, if the system allows.
#[cfg(target_os = "linux")]
pub(super) fn ask_at_fixed_addresses(request: Message, deadline: Deadline) -> Option<Message> {
    use std::os::unix::process::CommandExt;

    let fix_addresses = || {
        // SAFETY: the call takes a number, and only sets a flag of this process.
        let status = unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong) };
        if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    let mut command = command();
    // SAFETY: the closure makes one system call and does not allocate, as is required after `fork`.
    let mut child = unsafe { command.pre_exec(fix_addresses) }.spawn().ok()?;
    let answer = exchange(&mut child, request, deadline);
    // Its memory takes a while to unmap, which the build need not wait for.
    std::thread::spawn(move || child.kill().and_then(|()| child.wait()));
    answer.ok()
}

#[cfg(not(target_os = "linux"))]
pub(super) fn ask_at_fixed_addresses(_: Message, _: Deadline) -> Option<Message> {
    None
}

fn command() -> Command {
    let mut command = Command::new(program());
    command.arg(wire::SERVE).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    // Where there is a driver, NVRTC would otherwise start it, to use its cache.
    command.env("CUDA_CACHE_DISABLE", "1");
    command
}

fn exchange(child: &mut Child, request: Message, deadline: Deadline) -> io::Result<Message> {
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (mut input, mut output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    let talk = move || {
        let answer = wire::write(&mut input, &request).and_then(|()| wire::read(&mut output));
        (answer, Some(input), Some(output))
    };
    let answer;
    (answer, child.stdin, child.stdout) = deadline.wait(talk).map_err(io::Error::other)?;
    answer
}
