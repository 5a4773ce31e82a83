//! Precompiled headers, for sources that start with a large header of the toolkit.
//!
//! One takes over 100 MB and half a compile's time to make, so it is made only when the same
//! headers come by a second time, which is the sign that someone is editing the kernel. Whatever
//! goes wrong here, the caller compiles without.

use super::process;
use super::wire::{DONE, Message, OPTION, REJECTED};
use crate::compiler::{Deadline, Job};
use crate::store::{EntryKind, Key, mark_used};

/// What the cache knows about a set of headers and options.
#[derive(serde::Serialize, serde::Deserialize)]
enum State {
    Seen,
    /// NVRTC does not check the file, so its size and date are kept.
    Made(String),
    Unusable,
}

/// Serves `request`, of which `key` covers all that comes before the user's own text.
pub(super) fn ask(
    request: &Message,
    key: Key,
    job: &Job<'_>,
    deadline: Deadline,
) -> Option<Message> {
    let cache = &job.compiler.context.cache;
    let file_key = Key::builder("precompiled").bytes(key.to_string()).finish();
    let path = cache.path(EntryKind::PrecompiledHeader, file_key)?;
    let ask_with = |option: String, confirmation: &str| {
        let mut request = request.clone();
        request.extend([OPTION.to_vec(), option.into_bytes()]);
        let answer = process::ask_at_fixed_addresses(request, deadline)?;
        let ran = answer.first().is_some_and(|status| status == DONE || status == REJECTED);
        let confirmed = String::from_utf8_lossy(answer.get(1)?).contains(confirmation);
        (ran && confirmed).then_some(answer)
    };
    let (state, answer) = match cache.value(key) {
        Some(State::Unusable) => return None,
        Some(State::Made(made)) if made == stamp(&path) => {
            let answer =
                ask_with(format!("--use-pch={}", path.to_str()?), "using precompiled header");
            mark_used(&path);
            (if answer.is_some() { State::Made(stamp(&path)) } else { State::Unusable }, answer)
        }
        _ if job.diagnosing => return None,
        None => (State::Seen, None),
        Some(_) => {
            let scratch = cache.scratch(EntryKind::PrecompiledHeader)?;
            let option = format!("--create-pch={}", scratch.path().to_str()?);
            let answer = ask_with(option, "creating precompiled header");
            if answer.is_some() {
                cache.keep(EntryKind::PrecompiledHeader, file_key, scratch);
            }
            (if answer.is_some() { State::Made(stamp(&path)) } else { State::Unusable }, answer)
        }
    };
    if !deadline.has_passed() {
        cache.put_value(key, &state);
    }
    answer
}

fn stamp(path: &std::path::Path) -> String {
    Key::builder("stamp").file(path).finish().to_string()
}
