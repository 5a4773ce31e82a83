//! Takes the build machine's paths out of PTX, so that the same source gives the same PTX anywhere.

use std::path::{MAIN_SEPARATOR, Path};

use cuda_ptx::__private::{TOOLKIT_PREFIX, text};

use super::{Job, operations};

/// Rewrites each `.file` directive to the file's label. The compiler ran in one of `folders`, and
/// has put that folder in front of the labels. No line moves, since messages of ptxas name lines.
pub(super) fn relabel(ptx: &str, folders: &[&Path], job: &Job<'_>) -> String {
    text::rename_files(ptx, |path| name(&slashes(path), folders, job))
}

/// `path` with slashes between its folders. The octal escapes of bytes outside ASCII stay.
fn slashes(path: &str) -> String {
    if !cfg!(windows) {
        return path.to_owned();
    }
    let path = path.replace("\\\\", "/");
    let is_escape = |at: usize| {
        matches!(path.as_bytes()[at + 1..], [b'2' | b'3', b'0'..=b'7', b'0'..=b'7', ..])
    };
    path.char_indices().map(|(at, c)| if c == '\\' && !is_escape(at) { '/' } else { c }).collect()
}

/// Whether a compiler may write `real` as `shown`. It escapes quotes and what is not ASCII, and on
/// Windows replaces what the system's code page lacks. So any name passes for such a folder.
fn is_shown_as(real: &Path, shown: &str) -> bool {
    fn names(path: &str) -> impl Iterator<Item = &str> {
        path.split('/').filter(|it| !matches!(*it, "" | "."))
    }
    let real = real.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    let is_altered = |name: &str| !name.is_ascii() || name.contains(['"', '\\']);
    names(&real).count() == names(shown).count()
        && names(&real).zip(names(shown)).all(|(real, shown)| real == shown || is_altered(real))
}

/// The label of the user's file at `path`, or else a name that starts with [`TOOLKIT_PREFIX`].
fn name(path: &str, folders: &[&Path], job: &Job<'_>) -> String {
    // The user may have a `kernel.h` or a `map.h` too.
    if let Some(start) = path.rfind(operations::FOLDER) {
        return format!("{TOOLKIT_PREFIX}{}", &path[start + operations::FOLDER.len()..]);
    }
    let labels = || job.unit.files.iter().map(|file| file.label.as_str());
    let exact = |label: &&str| {
        path == *label || folders.iter().any(|folder| is_shown_as(&folder.join(label), path))
    };
    // A compiler may resolve a `..`.
    let ends = |label: &&str| {
        !path.contains("/include/")
            && path.ends_with(&format!("/{}", label.trim_start_matches("../")))
    };
    let own = labels().find(exact).or_else(|| labels().filter(ends).max_by_key(|it| it.len()));
    own.map_or_else(
        || {
            let tail = path.rsplit_once("include/").or_else(|| path.rsplit_once('/'));
            let tail = tail.map_or(path, |(_, tail)| tail);
            // Generated sources bring `#line` directives with file names of their own.
            let named_by_user = job.unit.files.iter().any(|file| {
                let names = |line: &str| {
                    line.starts_with('#') && !line.contains("include") && line.contains(tail)
                };
                file.text.contains(&format!("{tail}\"")) && file.text.lines().any(names)
            });
            format!("{}{tail}", if named_by_user { "" } else { TOOLKIT_PREFIX })
        },
        str::to_owned,
    )
}

/// Zeroes the eight hex digits with which nvcc hashes the source's path into each symbol of
/// internal linkage. A symbol must be the same in every image, and in every build.
pub(crate) fn without_path_hash(text: &str) -> String {
    const AFTER: &str = "_9_kernel_cu_";
    let hash = text.find(AFTER).and_then(|at| text.get(at.checked_sub(8)?..at));
    hash.map_or_else(
        || text.to_owned(),
        |hash| text.replace(&format!("{hash}{AFTER}"), &format!("00000000{AFTER}")),
    )
}
