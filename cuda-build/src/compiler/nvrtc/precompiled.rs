//! Precompiled headers, for sources that start with a large header of the toolkit.
//!
//! A precompiled header takes over 100 MB, and half a compile's time to make. So it is made only
//! when the same headers are compiled a second time, which is the sign that someone is editing the
//! kernel. Whatever goes wrong here, the caller compiles without one.

use super::process;
use super::protocol::{Compilation, Compiled, Request, Response};
use crate::cache::{EntryKind, Key, mark_used};
use crate::compiler::log::Confirmation;
use crate::compiler::{Deadline, Job};

/// What the cache knows about a set of headers and options.
#[derive(serde::Serialize, serde::Deserialize)]
enum State {
    /// They have been compiled once.
    Seen,
    /// There is a precompiled header with this [`stamp`]. NVRTC does not check the file for damage.
    Made(String),
    /// Making or using a precompiled header has failed, and is not tried again.
    Unusable,
}

/// The key of a precompiled header for `head`, which is a compilation without the user's own text.
pub(super) fn key(head: &Compilation, job: &Job<'_>) -> Option<Key> {
    let key = job.compiler.identify(Key::builder("headers")).file(process::program());
    Some(key.bytes(postcard::to_allocvec(head).ok()?).finish())
}

/// Compiles while making or using the precompiled header of `key`. `None` if that is not worth it
/// yet, or fails.
pub(super) fn compile(
    compilation: &Compilation,
    key: Key,
    job: &Job<'_>,
    deadline: Deadline,
) -> Option<Compiled> {
    let cache = &job.compiler.context.cache;
    let file_key = Key::builder("precompiled").bytes(key.to_string()).finish();
    let path = cache.path(EntryKind::PrecompiledHeader, file_key)?;
    let compile_with = |option: String, confirmation: Confirmation| {
        let mut compilation = compilation.clone();
        compilation.options.push(option);
        match process::ask_at_fixed_addresses(Request::Compile(compilation), deadline)? {
            Response::Compiled(compiled) if confirmation.is_in(&compiled.log) => Some(compiled),
            _ => None,
        }
    };
    let (state, compiled) = match cache.value(key) {
        Some(State::Unusable) => return None,
        Some(State::Made(made)) if made == stamp(&path) => {
            let compiled = compile_with(
                format!("--use-pch={}", path.to_str()?),
                Confirmation::UsedPrecompiledHeader,
            );
            mark_used(&path);
            (if compiled.is_some() { State::Made(stamp(&path)) } else { State::Unusable }, compiled)
        }
        _ if job.diagnosing => return None,
        None => (State::Seen, None),
        Some(_) => {
            let scratch = cache.scratch(EntryKind::PrecompiledHeader)?;
            let option = format!("--create-pch={}", scratch.path().to_str()?);
            let compiled = compile_with(option, Confirmation::MadePrecompiledHeader);
            if compiled.is_some() {
                cache.keep(EntryKind::PrecompiledHeader, file_key, scratch);
            }
            (if compiled.is_some() { State::Made(stamp(&path)) } else { State::Unusable }, compiled)
        }
    };
    if !deadline.has_passed() {
        cache.put_value(key, &state);
    }
    compiled
}

/// A hash of a file's path, size and date.
fn stamp(path: &std::path::Path) -> String {
    Key::builder("stamp").file(path).finish().to_string()
}
