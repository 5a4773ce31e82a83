//! Reads a source file, saved as UTF-8, UTF-16 or Latin-1, into UTF-8 text with LF line ends.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};
use std::path::Path;

use encoding_rs::{UTF_8, WINDOWS_1252};

/// The size of the largest source or header.
pub(crate) const MAX_BYTES: usize = 16 << 20;

/// Why a text cannot be used as a source. `reason` follows the file's name in the message.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Unreadable {
    pub(crate) reason: String,
    pub(crate) help: &'static str,
}

fn unreadable<T>(reason: impl Into<String>, help: &'static str) -> Result<T, Unreadable> {
    Err(Unreadable { reason: reason.into(), help })
}

pub(crate) fn read(path: &Path) -> Result<String, Unreadable> {
    let mut bytes = Vec::new();
    let result = match std::fs::metadata(path) {
        Ok(found) if found.is_dir() => return unreadable("is a folder", "name a file in it"),
        // Opening a pipe would wait for ever.
        Ok(found) if !found.is_file() => {
            return unreadable("is not a regular file", "save the source in one");
        }
        Ok(_) => std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)),
        Err(error) => Err(error),
    };
    match result {
        Ok(size) => {
            check_size(size)?;
            check(decode(&bytes), "save it as UTF-8, or as UTF-16 with a byte order mark")
        }
        Err(error) if error.kind() == ErrorKind::NotFound => unreadable(
            "does not exist",
            "a relative path starts at the folder of the crate's Cargo.toml",
        ),
        Err(error) => unreadable(format!("cannot be read: {error}"), "check its permissions"),
    }
}

fn check_size(size: usize) -> Result<(), Unreadable> {
    if size > MAX_BYTES {
        let help = "split it, and pass large tables as buffers";
        return unreadable(format!("is larger than the limit of {} MiB", MAX_BYTES >> 20), help);
    }
    Ok(())
}

/// Checks that an inline source is within the size limit and has no NUL byte.
pub(crate) fn check_inline(text: String) -> Result<String, Unreadable> {
    check(text, "a source is text; for the escape `\\0` in a Rust string, use a raw string")
}

fn check(text: String, help_for_nul: &'static str) -> Result<String, Unreadable> {
    check_size(text.len())?;
    match text.find('\0') {
        Some(at) => unreadable(
            format!("has a NUL byte on line {}", text[..at].matches('\n').count() + 1),
            help_for_nul,
        ),
        None => Ok(text),
    }
}

fn decode(bytes: &[u8]) -> String {
    let text = match UTF_8.decode(bytes) {
        // Latin-1 has no byte order mark. Its letters must not be lost, since a string literal takes
        // them into the kernel and into the name of its prepared file.
        (_, encoding, true) if encoding == UTF_8 => {
            let latin_1 = |bytes| WINDOWS_1252.decode_without_bom_handling(bytes).0;
            let parts =
                bytes.utf8_chunks().flat_map(|it| [it.valid().into(), latin_1(it.invalid())]);
            Cow::Owned(parts.collect())
        }
        (text, ..) => text,
    };
    // Editors for DOS end a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let clean = "// Größe “x”\nint a;\n";
        let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let wide = |text: &str, f: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(f).collect();
        let files: [Vec<u8>; 5] = [
            marked.clone().into(),
            clean.replace('\n', "\r").into(),
            b"// Gr\xf6\xdfe \x93x\x94\nint a;\n\x1a".to_vec(),
            wide(&marked, u16::to_le_bytes),
            wide(&marked, u16::to_be_bytes),
        ];
        for bytes in files {
            assert_eq!(decode(&bytes), clean);
        }
    }
}
