//! Turns a record into an `Error::CheckFailed`, with the words of the image's `CheckTable`.
//!
//! Each line of the table's `sites` is one of these, where `L` is an index into its `lines`, or `-`:
//!
//! | Line | Stands for |
//! |---|---|
//! | `read L:START:BYTES ...`, `write ...` | One check of several accesses, each at the record's offset plus `START`. |
//! | `texture L ...`, `surface L ...` | A use of an image, as `image.rs` describes. |
//! | `assert L TEXT` | An `assert` with the condition `TEXT`. |
//! | `stop L TEXT` | Any other failure, with the message `TEXT`. |
//!
//! A record comes from the device, so none of its numbers is trusted to be in range.

use std::panic::Location;

use super::finding::{Finding, count};
use super::image::bad_use;
use super::pending::FailedLaunch;
use super::record::{Object, Record};
use crate::code::{CheckTable, Param};
use crate::error::{CheckKind, Error};

/// An access of more bytes than this has a size that was known only at run time.
const LARGEST_ACCESS: i128 = 1 << 20;

/// What the build knows about the kernel that failed.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub name: &'static str,
    pub params: &'static [Param],
    pub table: &'static CheckTable,
}

impl Source {
    pub const UNKNOWN: Self = Self { name: "?", params: &[], table: &CheckTable::EMPTY };
}

/// One of the accesses that a check covers.
#[derive(Clone, Copy)]
struct Access {
    line: Option<usize>,
    /// From the start of the object.
    offset: i64,
    bytes: i128,
}

/// The memory that an access missed.
struct Memory {
    name: &'static str,
    /// `None` where offsets count in bytes.
    element_size: Option<i64>,
    /// How a message names the whole of it.
    phrase: String,
    /// For a pointer parameter, whether it points to `const`.
    is_const: Option<bool>,
}

pub(crate) fn describe(failure: &FailedLaunch, source: Source) -> Error {
    let record = &failure.record;
    let Finding { kind, line, message, place } =
        find(record, source).unwrap_or_else(|| stopped(CheckKind::Other, "-", "a check failed"));
    let (file, line) = line.and_then(|it| source.table.lines.get(it)).copied().unwrap_or_default();
    let message = match failure.lost_until {
        None => message,
        Some(_) => format!(
            "too many launches failed a check to record them all, and this call may depend on one \
             of the rest; the last on record: {message}"
        ),
    };
    Error::CheckFailed {
        kernel: source.name,
        kind,
        name: place.map(|(name, ..)| name),
        index: place.map_or(0, |(_, index, _)| index),
        len: place.map_or(0, |(.., len)| len),
        file,
        line,
        block: record.block,
        thread: record.thread.map(|index| index as u16),
        location: record.tags.location.unwrap_or(Location::caller()),
        further_failures: failure.count.saturating_sub(1).try_into().unwrap_or(u32::MAX),
        message: message.into(),
    }
}

fn find(record: &Record, source: Source) -> Option<Finding> {
    let (verb, rest) = source.table.sites.lines().nth(record.site)?.split_once(' ')?;
    let (line, text) = rest.split_once(' ').unwrap_or((rest, ""));
    Some(match verb {
        "read" | "write" => {
            let accesses = rest.split_whitespace().map(|text| Access::parse(text, record.offset));
            let accesses = accesses.collect::<Option<Vec<_>>>()?;
            bad_access(record, verb, &accesses, Memory::of(record.object, source))?
        }
        "texture" | "surface" => {
            let name = Memory::of(record.object, source).map(|it| it.name);
            bad_use(record, verb, line.parse().ok(), text, name)?
        }
        "assert" if text.is_empty() => stopped(CheckKind::Assert, line, "an assertion failed"),
        "assert" => stopped(CheckKind::Assert, line, &format!("assertion `{text}` failed")),
        "stop" => stopped(CheckKind::Other, line, text),
        _ => return None,
    })
}

fn stopped(kind: CheckKind, line: &str, message: &str) -> Finding {
    Finding { kind, line: line.parse().ok(), message: message.into(), place: None }
}

fn bad_access(
    record: &Record,
    verb: &str,
    accesses: &[Access],
    memory: Option<Memory>,
) -> Option<Finding> {
    let (first, size, writes) = (*accesses.first()?, record.readable_bytes, verb == "write");
    let kind = if writes { CheckKind::OutOfBoundsWrite } else { CheckKind::OutOfBoundsRead };
    let Some(memory) = memory else {
        let address = first.offset;
        let message =
            format!("out-of-bounds {verb} at {address:#x}, which is in no memory of the kernel");
        return Some(Finding { kind, line: first.line, message, place: None });
    };
    let (name, unit) = (memory.name, memory.element_size.unwrap_or(1));
    let len = size / unit as u64;
    if writes && record.writable_bytes == 0 && size > 0 {
        let index = first.offset.div_euclid(unit);
        let (message, place) = (memory.read_only(index), Some((name, index, len)));
        return Some(Finding { kind: CheckKind::ReadOnlyWrite, line: first.line, message, place });
    }
    let is_outside = |it: &&Access| it.offset < 0 || i128::from(it.offset) + it.bytes > size.into();
    let Access { line, offset, bytes } = *accesses.iter().find(is_outside).unwrap_or(&first);
    let (index, message) = if memory.element_size.is_some() {
        // An access that starts inside is blamed on the first element that it overruns.
        let starts_inside = u64::try_from(offset).is_ok_and(|offset| offset < size);
        let index = if starts_inside { len.cast_signed() } else { offset.div_euclid(unit) };
        let all = count(len.into(), "element");
        (index, format!("out-of-bounds {verb} of `{name}[{index}]`, of {all}"))
    } else {
        let width = (bytes <= LARGEST_ACCESS).then(|| format!(" of {}", count(bytes, "byte")));
        let (width, phrase, all) =
            (width.unwrap_or_default(), memory.phrase, count(size.into(), "byte"));
        (offset, format!("out-of-bounds {verb}{width} at byte {offset} of {phrase}, of {all}"))
    };
    Some(Finding { kind, line, message, place: Some((name, index, len)) })
}

impl Access {
    fn parse(text: &str, base: i64) -> Option<Self> {
        let (line, rest) = text.split_once(':')?;
        let (start, bytes) = rest.split_once(':')?;
        let offset = base.wrapping_add(start.parse::<i128>().ok()? as i64);
        Some(Self { line: line.parse().ok(), offset, bytes: bytes.parse::<u64>().ok()?.into() })
    }
}

impl Memory {
    fn of(object: Object, source: Source) -> Option<Self> {
        let named = |name, element_size: Option<usize>, is_const| Self {
            name,
            element_size: element_size.map(|size| size.clamp(1, u32::MAX as usize) as i64),
            phrase: format!("`{name}`"),
            is_const,
        };
        Some(match object {
            Object::Parameter(index) => match source.params.get(index)? {
                &Param::Pointer { name, element_size, is_const } => {
                    named(name, Some(element_size), Some(is_const))
                }
                value => named(value.name(), None, None),
            },
            Object::Variable(index) => match *source.table.variables.get(index)? {
                (phrase, 0) => Self { phrase: phrase.into(), ..named(phrase, None, None) },
                (name, element_size) => named(name, Some(element_size), None),
            },
            Object::None => return None,
        })
    }

    /// The message for a write at `index`, which this memory does not allow.
    fn read_only(&self, index: i64) -> String {
        let Self { name, phrase, .. } = self;
        let why = match self.is_const {
            Some(true) => "points to const; remove the `const`",
            Some(false) => "is lent for reading; pass `InOut` or a mutable borrow",
            None => return format!("write to {phrase}, which a kernel may only read"),
        };
        format!("write to `{name}[{index}]`, but `{name}` {why}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::Tags;
    use crate::order::ThreadToken;

    const SOURCE: Source = Source {
        name: "k",
        params: &[
            Param::Value { name: "table" },
            Param::Pointer { name: "a", element_size: 4, is_const: false },
        ],
        table: &CheckTable {
            sites: "read 0:0:4 1:-8:4 1:8:16\nwrite -:0:4\nassert 1 i < n\nassert 0\n\
                    stop 7 the kernel trapped\nread 0:0:18446744073709551615\nread 0:x\n\
                    surface 1 3 write 16\nsurface 1 9 read 0\ntexture 0",
            lines: &[("k.cu", 10), ("k.cu", 11)],
            variables: &[("local memory", 0), ("tile", 8)],
        },
    };

    /// The message and the line for an access to an object with 32 readable bytes.
    fn words(site: usize, object: Object, offset: i64, writable_bytes: u64) -> String {
        let tags = Tags { ticket: 1, thread: ThreadToken(1), kernel: 1, location: None };
        let (readable_bytes, block, thread) = (32, [0; 3], [0; 3]);
        let record = Record {
            site,
            object,
            offset,
            readable_bytes,
            writable_bytes,
            block,
            thread,
            lost_before: 0,
            tags,
        };
        match describe(&FailedLaunch { record, count: 1, lost_until: None }, SOURCE) {
            Error::CheckFailed { message, line, .. } => format!("{line}: {message}"),
            other => panic!("{other}"),
        }
    }

    #[test]
    fn the_first_access_outside_is_blamed() {
        let read = |offset| words(0, Object::Parameter(1), offset, 32);
        assert_eq!(read(40), "10: out-of-bounds read of `a[10]`, of 8 elements");
        assert_eq!(read(4), "11: out-of-bounds read of `a[-1]`, of 8 elements");
        assert_eq!(read(12), "11: out-of-bounds read of `a[8]`, of 8 elements");
    }

    #[test]
    fn each_kind_of_memory_and_site_has_its_words() {
        use Object::{None, Parameter, Variable};
        for (found, expected) in [
            (words(1, Variable(1), 32, 32), "0: out-of-bounds write of `tile[4]`, of 4 elements"),
            (words(1, Variable(1), 8, 0), "0: write to `tile`, which a kernel may only read"),
            (words(1, Parameter(1), 8, 0), "0: write to `a[2]`, but `a` is lent for reading;"),
            (words(0, Parameter(0), 32, 0), "10: out-of-bounds read of 4 bytes at byte 32 of `ta"),
            (words(5, Variable(0), 3, 32), "10: out-of-bounds read at byte 3 of local memory, of"),
            (words(1, None, 255, 0), "0: out-of-bounds write at 0xff, which is in no memory"),
            (words(2, None, 0, 0), "11: assertion `i < n` failed"),
            (words(3, None, 0, 0), "10: an assertion failed"),
            (words(4, None, 0, 0), "0: the kernel trapped"),
        ] {
            assert!(found.starts_with(expected), "{found}");
        }
    }

    #[test]
    fn numbers_out_of_range_still_give_an_error() {
        assert_eq!(words(6, Object::None, 0, 0), "0: a check failed");
        assert_eq!(words(99, Object::None, 0, 0), "0: a check failed");
        assert!(words(7, Object::Parameter(0), -1, u64::MAX).contains("at x = -1, y = -1, z = -1"));
        assert!(words(8, Object::Parameter(0), i64::MIN, 0).contains("9-D read"));
        assert_eq!(words(9, Object::Parameter(0), 0, 0), "0: a check failed");
        assert!(words(0, Object::Variable(9), i64::MIN, 0).contains("in no memory"));
        assert!(words(0, Object::Parameter(1), i64::MAX, 0).contains("of 8 elements"));
    }
}
