//! A hash of everything that a result depends on.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::module::Module;

/// The name of a cache entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(blake3::Hash);

/// Collects a key's parts. Each is prefixed with its length, so that no two lists collide.
pub struct KeyBuilder(blake3::Hasher);

impl Key {
    /// Starts a key. `kind` keeps the keys of different kinds of entry apart.
    pub fn builder(kind: &str) -> KeyBuilder {
        KeyBuilder(blake3::Hasher::new()).bytes(kind)
    }
}

impl KeyBuilder {
    /// Adds text or bytes.
    #[must_use]
    pub fn bytes(mut self, bytes: impl AsRef<[u8]>) -> KeyBuilder {
        let bytes = bytes.as_ref();
        self.0.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
        self
    }

    /// Adds a small value.
    #[must_use]
    pub fn value(self, value: &impl Serialize) -> KeyBuilder {
        self.bytes(serde_json::to_vec(value).unwrap_or_default())
    }

    /// Adds a file that is too large to read each time, by its path, size and date.
    #[must_use]
    pub fn file(self, path: &Path) -> KeyBuilder {
        let stamp = path.metadata().map(|it| (it.len(), it.modified().ok())).ok();
        self.bytes(path.as_os_str().as_encoded_bytes()).bytes(format!("{stamp:?}"))
    }

    /// The key.
    pub fn finish(self) -> Key {
        Key(self.0.finalize())
    }
}

impl Module {
    /// A short text that changes whenever the compiler or the code does.
    pub fn fingerprint(&self) -> String {
        let key = Key::builder(&self.compiler.to_string());
        self.images
            .iter()
            .fold(key, |key, it| key.bytes(&it.cubin).bytes(&it.ptx))
            .finish()
            .to_string()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_hex()[..32])
    }
}
