//! The messages between a build and its NVRTC process: lists of byte strings.
//!
//! A request is the library's path and nothing else, which asks for its version and architectures;
//! or that path, a working folder, the source, and then pairs of a tag and a value. An answer
//! starts with [`DONE`], [`REJECTED`] or [`BROKEN`]. This file is also part of `build.rs`.

use std::io::{self, Read, Write};
use std::path::Path;

/// The argument that makes the build script serve requests.
pub(crate) const SERVE: &str = "--serve-nvrtc";

/// The tag of a compiler option.
pub(crate) const OPTION: &[u8] = b"-";
/// The tag of an include folder. Any other tag is a header's name, and the value is its text.
pub(crate) const FOLDER: &[u8] = b"/";

/// Then the log, the PTX and the machine code; or the version and each architecture, in decimal.
pub(crate) const DONE: &[u8] = b"done";
/// The source has errors. Then the log, and what PTX and machine code there is.
pub(crate) const REJECTED: &[u8] = b"rejected";
/// NVRTC did not run. Then the reason.
pub(crate) const BROKEN: &[u8] = b"broken";

pub(crate) type Message = Vec<Vec<u8>>;

pub(crate) fn write(to: &mut impl Write, message: &Message) -> io::Result<()> {
    let mut bytes = (message.len() as u64).to_le_bytes().to_vec();
    for part in message {
        bytes.extend_from_slice(&(part.len() as u64).to_le_bytes());
        bytes.extend_from_slice(part);
    }
    to.write_all(&bytes)?;
    to.flush()
}

pub(crate) fn read(from: &mut impl Read) -> io::Result<Message> {
    fn number(from: &mut impl Read) -> io::Result<usize> {
        let mut bytes = [0; 8];
        from.read_exact(&mut bytes)?;
        // Anything larger is stray output of the library, not a length.
        let number = u32::try_from(u64::from_le_bytes(bytes)).map_err(io::Error::other)?;
        Ok(number as usize)
    }
    (0..number(from)?)
        .map(|_| {
            let mut part = vec![0; number(from)?];
            from.read_exact(&mut part).map(|()| part)
        })
        .collect()
}

/// If this process was started with [`SERVE`], answers requests until its input ends, and is true.
pub(crate) fn serve(answer: impl Fn(&Message, fn(&Path) -> bool) -> Message) -> bool {
    if std::env::args_os().nth(1).is_none_or(|argument| argument != SERVE) {
        return false;
    }
    // The input ends when the build does. A thread of its own sees that in the middle of a compile.
    let (sender, requests) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        while read(&mut io::stdin().lock()).is_ok_and(|request| sender.send(request).is_ok()) {}
        // SAFETY: it takes any number. Unlike `exit`, it runs no handler that waits for NVRTC.
        unsafe { _exit(0) }
    });
    for request in requests {
        let answer = answer(&request, |folder| std::env::set_current_dir(folder).is_ok());
        if write(&mut io::stdout().lock(), &answer).is_err() {
            break;
        }
    }
    true
}

unsafe extern "C" {
    fn _exit(status: std::ffi::c_int) -> !;
}
