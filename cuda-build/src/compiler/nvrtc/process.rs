//! Runs NVRTC in child processes.
//!
//! Within one process NVRTC's stages each hold a lock, so only processes compile in parallel. They
//! also keep a compiler's crash away from rustc, and can have the fixed addresses that precompiled
//! headers need. The child is this crate's build script, or `cargo cuda` itself. If that executable
//! does not start, NVRTC runs in this process.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::library;
use super::protocol::{self, Request, Response};
use crate::compiler::Deadline;

/// Set in a program that serves NVRTC itself.
static OWN_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// The executable of the child processes.
pub(super) fn program() -> &'static Path {
    OWN_PROGRAM.get().map_or(Path::new(env!("NVRTC_PROCESS")), PathBuf::as_path)
}

/// Makes this program start copies of itself to run NVRTC. Call it first in `main`, and exit if it
/// returns true: this process then was such a copy, and has finished serving.
///
/// An installed program must call this. The folder in which it was built is gone, and anyone could
/// put another executable at the path of the build script there.
pub fn serve_nvrtc() -> bool {
    OWN_PROGRAM.get_or_init(|| std::env::current_exe().unwrap_or_default());
    protocol::serve(library::respond)
}

/// Loading NVRTC costs more than a small compile, so processes are reused. Each ends when its
/// input closes, which is at the latest when this process ends.
static IDLE: Mutex<Vec<Child>> = Mutex::new(Vec::new());

/// Serves `request` in an idle child process or a new one, or in this process if none starts.
pub(super) fn ask(request: Request, deadline: Deadline) -> Result<Response, String> {
    let idle = || IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    let reused = std::iter::from_fn(|| idle().pop())
        .find_map(|mut child| matches!(child.try_wait(), Ok(None)).then_some(child));
    let Ok(mut child) = reused.map_or_else(|| command().spawn(), Ok) else {
        return deadline.wait(move || library::respond(request, |_| false));
    };
    match exchange(&mut child, request, deadline) {
        Ok(response) => {
            idle().push(child);
            Ok(response)
        }
        Err(_) => {
            let _ = child.kill();
            let status = child.wait().map_or_else(|error| error.to_string(), |it| it.to_string());
            Err(format!("it crashed ({status})"))
        }
    }
}

/// Serves `request` in a new process without address space randomisation, if the system allows
/// that.
#[cfg(target_os = "linux")]
pub(super) fn ask_at_fixed_addresses(request: Request, deadline: Deadline) -> Option<Response> {
    use std::os::unix::process::CommandExt;

    let fix_addresses = || {
        // SAFETY: the call takes a number, and only sets a flag of this process.
        let status = unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong) };
        if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    let mut command = command();
    // SAFETY: the closure makes one system call and does not allocate, as is required after `fork`.
    let mut child = unsafe { command.pre_exec(fix_addresses) }.spawn().ok()?;
    let response = exchange(&mut child, request, deadline);
    // Its memory takes a while to unmap, which the build need not wait for.
    std::thread::spawn(move || child.kill().and_then(|()| child.wait()));
    response.ok()
}

#[cfg(not(target_os = "linux"))]
pub(super) fn ask_at_fixed_addresses(_: Request, _: Deadline) -> Option<Response> {
    None
}

fn command() -> Command {
    let mut command = Command::new(program());
    command.arg(protocol::SERVE).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    // Where there is a driver, NVRTC would otherwise start it, to use its cache.
    command.env("CUDA_CACHE_DISABLE", "1");
    command
}

/// Sends `request` and waits for the response. The pipes go back to `child` unless it is too late.
fn exchange(child: &mut Child, request: Request, deadline: Deadline) -> io::Result<Response> {
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (mut input, mut output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    let talk = move || {
        let response =
            protocol::write(&mut input, &request).and_then(|()| protocol::read(&mut output));
        (response, Some(input), Some(output))
    };
    let response;
    (response, child.stdin, child.stdout) = deadline.wait(talk).map_err(io::Error::other)?;
    response
}
