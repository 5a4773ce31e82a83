//! The folder of compiled modules.
//!
//! An entry is one file, named after its [`Key`]. It appears by a rename and carries a checksum, so
//! parallel builds need no lock and a damaged entry is a miss. A cache that cannot be written makes
//! builds slower, and is no error.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Key, container};
use crate::environment::{CACHE, Environment};
use crate::module::Module;

/// The size limit for each [`EntryKind`]. Beyond it, the least recently used entries are removed.
const MAX_BYTES: [u64; 2] = [2 << 30, 1 << 30];
/// A smaller entry counts as this large, which bounds the number of entries.
const MIN_ENTRY_BYTES: u64 = 256 << 10;

/// A kind of entry. Each has a limit of its own, so that one kind never pushes out the other.
#[derive(Clone, Copy)]
pub(crate) enum EntryKind {
    /// A module, or a small [value](Cache::value).
    Module,
    PrecompiledHeader,
}

impl EntryKind {
    /// The folder may be one that the user chose. So only files with these endings are ever
    /// removed.
    fn suffix(self) -> &'static str {
        match self {
            EntryKind::Module => ".cuda-kernel",
            EntryKind::PrecompiledHeader => ".cuda-kernel-pch",
        }
    }
}

/// A handle on the folder.
#[derive(Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
    max_bytes: [u64; 2],
}

impl Cache {
    /// The cache in `CUDA_KERNEL_CACHE`, or else in the user's cache folder.
    pub fn open(environment: &Environment) -> Cache {
        let chosen = environment.path(CACHE).and_then(|path| std::path::absolute(path).ok());
        let usual = environment.user_cache().map(|folder| folder.join("modules"));
        let folder = chosen.or(usual).filter(|folder| fs::create_dir_all(folder).is_ok());
        Cache { folder, max_bytes: MAX_BYTES }
    }

    /// Where the entry for `key` lies, whether or not it exists.
    pub(crate) fn path(&self, kind: EntryKind, key: Key) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{key}{}", kind.suffix())))
    }

    pub(crate) fn module(&self, key: Key) -> Option<Module> {
        container::decode(&self.read(key)?)
    }

    pub(crate) fn put_module(&self, key: Key, module: &Module) {
        self.write(key, &container::encode(module));
    }

    /// A small value that is slow to find out, such as a compiler's version.
    pub(crate) fn value<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        serde_json::from_slice(container::unseal(&self.read(key)?)?.first()?).ok()
    }

    pub(crate) fn put_value(&self, key: Key, value: &impl Serialize) {
        self.write(key, &container::seal([&serde_json::to_vec(value).unwrap_or_default()[..]]));
    }

    /// A new file in the folder, to be filled and then [kept](Self::keep).
    pub(crate) fn scratch(&self, kind: EntryKind) -> Option<tempfile::NamedTempFile> {
        tempfile::Builder::new().suffix(kind.suffix()).tempfile_in(self.folder.as_ref()?).ok()
    }

    pub(crate) fn keep(&self, kind: EntryKind, key: Key, scratch: tempfile::NamedTempFile) {
        if self.path(kind, key).is_some_and(|path| scratch.persist(path).is_ok()) {
            self.trim(kind);
        }
    }

    fn read(&self, key: Key) -> Option<Vec<u8>> {
        let path = self.path(EntryKind::Module, key)?;
        mark_used(&path);
        fs::read(path).ok()
    }

    fn write(&self, key: Key, bytes: &[u8]) {
        if let Some(mut scratch) = self.scratch(EntryKind::Module)
            && scratch.write_all(bytes).is_ok()
        {
            self.keep(EntryKind::Module, key, scratch);
        }
    }

    /// If the entries of `kind` are over their limit, removes some until three quarters are left.
    fn trim(&self, kind: EntryKind) {
        let max_bytes = self.max_bytes[kind as usize];
        let listing = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        let mut entries: Vec<(SystemTime, u64, PathBuf)> = listing
            .filter(|entry| {
                entry.file_name().as_encoded_bytes().ends_with(kind.suffix().as_bytes())
            })
            .filter_map(|entry| {
                let found = entry.metadata().ok()?;
                Some((found.modified().ok()?, found.len().max(MIN_ENTRY_BYTES), entry.path()))
            })
            .collect();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        if total <= max_bytes {
            return;
        }
        entries.sort();
        for (_, size, path) in entries {
            if total > max_bytes / 4 * 3 {
                let _ = fs::remove_file(path);
                total -= size;
            }
        }
    }
}

/// Keeps an entry's modification time at when it was last used, to within an hour.
pub(crate) fn mark_used(path: &Path) {
    let age = path.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
    if age > Some(Duration::from_secs(3600)) {
        let _ = File::options()
            .write(true)
            .open(path)
            .and_then(|it| it.set_modified(SystemTime::now()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: u64) -> Key {
        Key::builder("test").value(&number).finish()
    }

    #[test]
    fn any_damage_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().to_owned()), max_bytes: MAX_BYTES };
        cache.put_value(key(0), &"value");
        let path = cache.path(EntryKind::Module, key(0)).unwrap();
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped[..], &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.value::<String>(key(0)), None);
            }
        }
        cache.put_value(key(0), &"value");
        assert_eq!(cache.value::<String>(key(0)).as_deref(), Some("value"));
    }

    #[test]
    fn the_entries_used_longest_ago_go_first_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache =
            Cache { folder: Some(folder.path().to_owned()), max_bytes: [4 * MIN_ENTRY_BYTES; 2] };
        fs::write(folder.path().join("notes.txt"), "mine").unwrap();
        for number in 0..4 {
            cache.put_value(key(number), &number);
            let file = File::options()
                .write(true)
                .open(cache.path(EntryKind::Module, key(number)).unwrap())
                .unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(number)).unwrap();
        }
        assert_eq!(cache.value(key(0)), Some(0));
        cache.put_value(key(4), &4);
        let left: Vec<u64> = (0..5).filter_map(|number| cache.value(key(number))).collect();
        assert_eq!(left, [0, 3, 4]);
        assert!(folder.path().join("notes.txt").exists());
    }

    #[test]
    fn precompiled_headers_push_out_only_each_other() {
        let folder = tempfile::tempdir().unwrap();
        let cache =
            Cache { folder: Some(folder.path().to_owned()), max_bytes: [4 * MIN_ENTRY_BYTES; 2] };
        cache.put_value(key(0), &0);
        for number in 1..20 {
            cache.keep(
                EntryKind::PrecompiledHeader,
                key(number),
                cache.scratch(EntryKind::PrecompiledHeader).unwrap(),
            );
        }
        cache.put_value(key(20), &20);
        assert_eq!(cache.value(key(0)), Some(0));
        assert!(fs::read_dir(folder.path()).unwrap().count() <= 2 + 4);
    }
}
