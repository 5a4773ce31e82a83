//! Reads a file as people save it, and gives clean UTF-8 with LF line ends.

use std::io::{ErrorKind, Read};
use std::path::Path;

/// The size of the largest source or header.
pub(crate) const MAX_BYTES: usize = 16 << 20;

/// What Windows-1252 has where Latin-1 has control characters.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

/// Why a text cannot be a source: what is the matter with it, and what to do.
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
        Ok(size) => check_size(size).and_then(|()| check(decode(&bytes))),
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

/// Refuses what no compiler can be given.
pub(crate) fn check(text: String) -> Result<String, Unreadable> {
    check_size(text.len())?;
    match text.find('\0') {
        Some(at) => unreadable(
            format!("has a NUL byte on line {}", text[..at].matches('\n').count() + 1),
            "a source is text; for the escape `\\0` in a Rust string, use a raw string",
        ),
        None => Ok(text),
    }
}

fn decode(bytes: &[u8]) -> String {
    let units = |size: usize, big_endian: bool| {
        let add = |value: u32, byte: &u8| value << 8 | u32::from(*byte);
        bytes.chunks(size).map(move |unit| {
            if big_endian { unit.iter().fold(0, add) } else { unit.iter().rev().fold(0, add) }
        })
    };
    let or_mark = |c: Option<char>| c.unwrap_or(char::REPLACEMENT_CHARACTER);
    let utf32 = |big_endian| units(4, big_endian).map(char::from_u32).map(or_mark).collect();
    let utf16 = |big_endian| {
        let units = units(2, big_endian).map(|unit| unit as u16);
        char::decode_utf16(units).map(Result::ok).map(or_mark).collect()
    };
    let text: String = match bytes {
        [0xff, 0xfe, 0, 0, ..] => utf32(false),
        [0, 0, 0xfe, 0xff, ..] => utf32(true),
        // Without a mark, ASCII in UTF-16 shows as every other byte being zero.
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => utf16(false),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => utf16(true),
        _ => {
            let mut text = String::with_capacity(bytes.len());
            for chunk in bytes.utf8_chunks() {
                text.push_str(chunk.valid());
                text.extend(chunk.invalid().iter().map(|&byte| {
                    WINDOWS_1252.chars().nth(usize::from(byte - 0x80)).unwrap_or(char::from(byte))
                }));
            }
            text
        }
    };
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let clean = "// Größe “x”\nint a;\n";
        let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let wide = |text: &str, f: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(f).collect();
        let files: [Vec<u8>; 8] = [
            marked.clone().into(),
            clean.replace('\n', "\r").into(),
            b"// Gr\xf6\xdfe \x93x\x94\nint a;\n\x1a".to_vec(),
            wide(&marked, u16::to_le_bytes),
            wide(&marked, u16::to_be_bytes),
            wide(clean, u16::to_le_bytes),
            wide(clean, u16::to_be_bytes),
            marked.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
        ];
        for bytes in files {
            assert_eq!(decode(&bytes), clean);
        }
    }
}
