//! The bytes of a prepared file. Published crates hold them, so every later release must read them.
//!
//! A file is `cuda-kernels`, a NUL (which keeps git from converting line ends), the version as a
//! little-endian `u32`, a BLAKE3 hash of the rest, and an [`Entry`]. In that, a number is LEB128, a
//! list or a text has its length in front, a struct is its fields, and an enum is a tag and its fields.
//!
//! The tables below name every field and variant, so a change to a module's types stops this file
//! from compiling. Such a change needs a new [`VERSION`], a reader that still takes the old one, and
//! a fixture beside the others in `tests/fixtures`.

use std::io::Read;
use std::path::Path;

use super::relocate::Numbering;
use crate::arch::Arch;
use crate::diagnostic::Place;
use crate::module::*;

const MAGIC: &[u8; 13] = b"cuda-kernels\0";
pub(super) const VERSION: u32 = 1;

#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    /// The headers whose names only the preprocessor could work out, as `add_computed` takes them.
    pub(super) computed: Vec<String>,
    pub(super) digest: [u8; 32],
    pub(super) files: Vec<Numbering>,
    pub(super) module: Module,
}

pub(super) fn encode(entry: &Entry) -> Vec<u8> {
    let mut body = Vec::new();
    entry.write(&mut body);
    [MAGIC, &VERSION.to_le_bytes()[..], blake3::hash(&body).as_bytes(), &body].concat()
}

/// An `Err` holds the version if that is too new, and nothing if the bytes are damaged.
pub(super) fn decode(bytes: &[u8]) -> Result<Entry, Option<u32>> {
    let (version, rest) = version(bytes).ok_or(None)?;
    if version != VERSION {
        return Err((version > VERSION).then_some(version));
    }
    let checked = rest.split_first_chunk().filter(|(hash, body)| blake3::hash(body) == **hash);
    checked.and_then(|(_, mut body)| Entry::read(&mut body)).ok_or(None)
}

pub(super) fn version_of_file(path: &Path) -> Option<u32> {
    let mut head = [0; MAGIC.len() + 4];
    std::fs::File::open(path).ok()?.read_exact(&mut head).ok()?;
    version(&head).map(|(version, _)| version)
}

fn version(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (version, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    Some((u32::from_le_bytes(*version), rest))
}

pub(super) trait Stored: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(bytes: &mut &[u8]) -> Option<Self>;
}

impl Stored for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn read(bytes: &mut &[u8]) -> Option<u64> {
        let length = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
        let digits = bytes.split_off(..length)?.iter().rev();
        Some(digits.fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f)))
    }
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().write(out);
    out.extend_from_slice(bytes);
}

fn read_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::read(bytes)?;
    bytes.split_off(..length)
}

impl<T: Stored> Stored for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(bytes: &mut &[u8]) -> Option<Vec<T>> {
        (0..usize::read(bytes)?).map(|_| T::read(bytes)).collect()
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(bytes: &mut &[u8]) -> Option<(A, B)> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}

/// Types that are stored as another is.
macro_rules! values {
    ($($type:ty: |$value:ident, $out:ident| $write:expr, |$bytes:ident| $read:expr;)*) => {$(
        impl Stored for $type {
            fn write(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $write;
            }

            fn read($bytes: &mut &[u8]) -> Option<Self> {
                $read
            }
        }
    )*};
}

values! {
    usize: |it, out| (*it as u64).write(out), |bytes| u64::read(bytes)?.try_into().ok();
    i64: |it, out| it.cast_unsigned().write(out), |bytes| Some(u64::read(bytes)?.cast_signed());
    bool: |it, out| u64::from(*it).write(out), |bytes| Some(u64::read(bytes)? != 0);
    Vec<u8>: |it, out| write_bytes(it, out), |bytes| Some(read_bytes(bytes)?.to_vec());
    [u8; 32]: |it, out| write_bytes(it, out), |bytes| read_bytes(bytes)?.try_into().ok();
    String: |it, out| write_bytes(it.as_bytes(), out), |bytes| String::from_utf8(Vec::read(bytes)?).ok();
    Arch: |it, out| it.to_string().write(out), |bytes| Arch::parse(&String::read(bytes)?);
    Box<Type>: |it, out| Type::write(it, out), |bytes| Type::read(bytes).map(Box::new);
    // One more than the file's index, or 0, and an offset in its bare text.
    Place:
        |it, out| match it {
            Place::Text { file, range } => (file + 1, range.start).write(out),
            Place::Call | Place::Setting(_) => (0usize, 0usize).write(out),
        },
        |bytes| Some(match <(usize, usize)>::read(bytes)? {
            (0, _) => Place::Call,
            (file, at) => Place::Text { file: file - 1, range: at..at },
        });
}

/// Each struct with its stored fields, in order, and those that are left out.
macro_rules! structs {
    ($($type:ident { $($field:ident: $stored:ty),* } $(without $skipped:ident)?;)*) => {$(
        impl Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $(<$stored>::write(&self.$field, out);)*
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some($type { $($field: <$stored>::read(bytes)?,)* $($skipped: Default::default())? })
            }
        }
    )*};
}

structs! {
    Entry { computed: Vec<String>, digest: [u8; 32], files: Vec<Numbering>, module: Module };
    Numbering { label: String, lines: Vec<(usize, usize)> };
    Module { compiler: String, images: Vec<Image>, interface: Interface } without warnings;
    Image { arch: Arch, cubin: Vec<u8>, ptx: String };
    Interface {
        kernels: Vec<Kernel>, globals: Vec<Global>, definitions: Vec<Definition>, device_variables: bool
    };
    Item { scope: Vec<String>, name: String, place: Place } without comment;
    Kernel { item: Item, symbol: String, declaration: String, params: Vec<Param>, archs: Vec<Arch> };
    Param { name: String, declaration: String, ty: Type, written: bool };
    Global { item: Item, symbol: String, declaration: String, ty: Type, is_const: bool };
    Definition {
        item: Item, aliases: Vec<String>, size: u64, align: u64, holds_address: bool, shape: Shape
    };
    Field { name: String, offset: u64, ty: Type, role: Role };
}

/// Each enum with the tag and the fields of each variant.
macro_rules! enums {
    ($($type:ident { $($tag:literal $variant:ident { $($field:tt $name:ident: $stored:ty),* }),* })*) => {$(
        impl Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                match self {$(
                    $type::$variant { $($field: $name),* } => {
                        u64::write(&$tag, out);
                        $(<$stored>::write($name, out);)*
                    }
                )*}
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                match u64::read(bytes)? {
                    $($tag => Some($type::$variant { $($field: <$stored>::read(bytes)?),* }),)*
                    _ => None,
                }
            }
        }
    )*};
}

enums! {
    Type {
        0 Void {},
        1 Primitive { 0 a: String },
        2 Long { signed a: bool, size b: u64 },
        3 Provided { name a: String, size b: u64 },
        4 Defined { 0 a: usize },
        5 Array { 0 a: Box<Type>, 1 b: u64 },
        6 Pointer { to a: Box<Type>, is_const b: bool }
    }
    Shape {
        0 Struct { fields a: Vec<Field>, packing b: Packing },
        1 Enum { repr a: String, values b: Vec<(String, i64)> }
    }
    Packing { 0 Natural {}, 1 Aligned {}, 2 Packed {} }
    Role { 0 Member { 0 a: String }, 1 Bytes { 0 a: String }, 2 Gap {} }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_round_trip() {
        for number in [0, 1, 127, 128, 300, 1 << 35, u64::MAX] {
            let mut bytes = Vec::new();
            number.write(&mut bytes);
            assert_eq!(u64::read(&mut &bytes[..]), Some(number));
        }
    }

    #[test]
    fn no_damage_goes_unnoticed() {
        let image = Image { arch: Arch::plain(75), cubin: vec![0, 255], ptx: "a\nb".into() };
        let (interface, warnings) = Default::default();
        let module =
            Module { compiler: "NVRTC 13.0".into(), images: vec![image], interface, warnings };
        let entry =
            Entry { computed: vec!["a.h".into()], digest: [7; 32], files: Vec::new(), module };
        let whole = encode(&entry);
        assert_eq!(decode(&whole), Ok(entry));
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            assert!(decode(&flipped).is_err() && decode(&whole[..at]).is_err(), "{at}");
        }
    }
}
