//! Words the failed check of a texture or a surface.
//!
//! | Site | Stands for |
//! |---|---|
//! | `texture L RANK`, `surface L RANK` | A read of a texture with `RANK` coordinates, or a query if that is 0. |
//! | `surface L RANK read BYTES`, `... write ...` | An access to a surface. |
//!
//! The record's object is the handle's parameter, if it has one. Its three words are `x | y << 32`,
//! `bytes of a row | height << 32`, and `z | depth << 32 | rank << 48 | bytes of a texel << 56`.

use super::finding::{Finding, count};
use super::record::Record;
use crate::error::CheckKind;

/// What an instruction was to do.
struct Use<'s> {
    rank: usize,
    verb: &'s str,
    bytes: i64,
}

/// What a record says about the image, and the place in it.
struct Details {
    coordinates: [i64; 3],
    /// The bytes of a row, the height and the depth.
    extents: [i64; 3],
    rank: usize,
    texel_bytes: i64,
}

impl Details {
    fn of(record: &Record) -> Self {
        let (xy, size, rest) = (record.offset, record.readable_bytes, record.writable_bytes);
        Self {
            coordinates: [xy as i32, (xy >> 32) as i32, rest as i32].map(i64::from),
            extents: [size as u32, (size >> 32) as u32, ((rest >> 32) as u16).into()]
                .map(i64::from),
            rank: usize::from((rest >> 48) as u8).clamp(1, 3),
            texel_bytes: i64::from((rest >> 56) as u8).max(1),
        }
    }

    /// Such as `64 x 48 texels of 4 bytes`.
    fn size(&self) -> String {
        let [row, height, depth] = self.extents;
        let (width, texel) = (row / self.texel_bytes, count(self.texel_bytes.into(), "byte"));
        match self.rank {
            1 => format!("{} of {texel}", count(width.into(), "texel")),
            2 => format!("{width} x {height} texels of {texel}"),
            _ => format!("{width} x {height} x {depth} texels of {texel}"),
        }
    }

    /// Such as `x = 8, y = 3`.
    fn place(&self) -> String {
        let named = ["x", "y", "z"].iter().zip(self.coordinates).take(self.rank);
        named.map(|(axis, at)| format!("{axis} = {at}")).collect::<Vec<_>>().join(", ")
    }
}

impl<'s> Use<'s> {
    fn parse(text: &'s str) -> Option<Self> {
        let mut words = text.split(' ');
        let (rank, verb) = (words.next()?.parse().ok()?, words.next().unwrap_or("read"));
        let bytes: u8 = words.next().map_or(Some(1), |it| it.parse().ok())?;
        Some(Self { rank, verb, bytes: bytes.max(1).into() })
    }
}

/// `noun` is `texture` or `surface`, and `text` is what the site has after its line. `name` is that of the
/// record's object.
pub(super) fn bad_use(
    record: &Record,
    noun: &str,
    line: Option<usize>,
    text: &str,
    name: Option<&'static str>,
) -> Option<Finding> {
    let (Use { rank, verb, bytes }, details) = (Use::parse(text)?, Details::of(record));
    let finding = |kind, message, place| Some(Finding { kind, line, message, place });
    let Some(name) = name else {
        let message = format!("use of a handle that is none of the kernel's {noun} parameters");
        return finding(CheckKind::Other, message, None);
    };
    let Details { coordinates, extents, rank: own, .. } = details;
    let (image, on) =
        (details.size(), |at: usize| Some((name, coordinates[at], extents[at] as u64)));
    if rank != own {
        let message =
            format!("{rank}-D {verb} of the {noun} `{name}`, whose image is {own}-D, of {image}");
        return finding(CheckKind::Other, message, Some((name, rank as i64, own as u64)));
    }
    let (width, place) = (count(bytes.into(), "byte"), details.place());
    let access = format!("{verb} of {width} at {place} of the {noun} `{name}`, of {image}");
    if coordinates[0] % bytes != 0 {
        let message =
            format!("misaligned {access}; x counts bytes, so multiply the column by {bytes}");
        return finding(CheckKind::Other, message, on(0));
    }
    let lengths = [bytes, 1, 1];
    let is_outside =
        |&at: &usize| coordinates[at] < 0 || coordinates[at] + lengths[at] > extents[at];
    let axis = (0..rank).find(is_outside)?;
    let mut message = format!("out-of-bounds {access}");
    if axis == 0 {
        message += &format!("; x counts bytes, and a row has {}", extents[0]);
    }
    let writes = verb == "write";
    finding(
        if writes { CheckKind::OutOfBoundsWrite } else { CheckKind::OutOfBoundsRead },
        message,
        on(axis),
    )
}
