//! What a kernel writes down about its launch's first failed check.

use super::parameter::Tags;

pub(super) const RECORD_WORDS: usize = 12;

#[derive(Clone, Copy)]
pub(crate) struct Record {
    /// The index of a line in `CheckTable::sites`.
    pub site: usize,
    pub object: Object,
    /// From the object's start, in bytes. Without an object, it is the address.
    pub offset: i64,
    pub readable_bytes: u64,
    pub writable_bytes: u64,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub tags: Tags,
    /// How many launches had found the log full until then.
    pub lost_before: u64,
}

/// The memory that an access was checked against.
#[derive(Clone, Copy)]
pub(crate) enum Object {
    /// An index among all the kernel's parameters.
    Parameter(usize),
    /// An index into `CheckTable::variables`.
    Variable(usize),
    None,
}

impl Record {
    /// # Safety
    ///
    /// A checked kernel wrote the words.
    pub(super) unsafe fn read(words: [u64; RECORD_WORDS]) -> Self {
        const FIRST_VARIABLE: u32 = 1 << 16;
        let [place, offset, readable_bytes, writable_bytes, a, b, c, tags @ .., lost_before] =
            words;
        let halves = |word: u64| [word as u32, (word >> 32) as u32];
        let [[site, object], [bx, by], [bz, x], [y, z]] = [place, a, b, c].map(halves);
        Self {
            site: site as usize,
            object: match object {
                ..FIRST_VARIABLE => Object::Parameter(object as usize),
                u32::MAX => Object::None,
                _ => Object::Variable((object - FIRST_VARIABLE) as usize),
            },
            offset: offset.cast_signed(),
            readable_bytes,
            writable_bytes,
            block: [bx, by, bz],
            thread: [x, y, z],
            // SAFETY: the kernel copied the tags from its hidden parameter.
            tags: unsafe { Tags::unpack(tags) },
            lost_before,
        }
    }
}
