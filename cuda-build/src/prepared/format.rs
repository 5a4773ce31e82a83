//! The header that prepared files of every format share, and the choice of a reader.
//!
//! A file is `cuda-kernels`, a NUL (which keeps git from converting line ends), the version as a
//! little-endian `u32`, a BLAKE3 hash of the body, and the body. Published crates hold these files, so
//! a format that was released is read for ever. Only the newest is written.

use std::io::Read;
use std::path::Path;

use super::entry::Entry;
use super::{v1, v2};

const MAGIC: &[u8; 13] = b"cuda-kernels\0";
/// The format that is written.
pub(super) const VERSION: u32 = 2;

/// Why bytes cannot be read.
#[derive(Debug, PartialEq)]
pub(super) enum Unreadable {
    Damaged,
    /// A later release wrote them, in the format of this version.
    Newer(u32),
}

pub(super) fn encode(entry: &Entry) -> Vec<u8> {
    let body = v2::write(entry);
    [MAGIC, &VERSION.to_le_bytes()[..], blake3::hash(&body).as_bytes(), &body].concat()
}

pub(super) fn decode(bytes: &[u8]) -> Result<Entry, Unreadable> {
    let (version, rest) = split_version(bytes).ok_or(Unreadable::Damaged)?;
    let read = match version {
        0 => return Err(Unreadable::Damaged),
        1 => v1::read,
        2 => v2::read,
        newer => return Err(Unreadable::Newer(newer)),
    };
    let checked = rest.split_first_chunk().filter(|(hash, body)| blake3::hash(body) == **hash);
    checked.and_then(|(_, body)| read(body)).ok_or(Unreadable::Damaged)
}

pub(super) fn version_of_file(path: &Path) -> Option<u32> {
    let mut head = [0; MAGIC.len() + 4];
    std::fs::File::open(path).ok()?.read_exact(&mut head).ok()?;
    split_version(&head).map(|(version, _)| version)
}

fn split_version(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (version, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    Some((u32::from_le_bytes(*version), rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::module::{
        Alias, Builtin, CheckSummary, Checks, Definition, Export, Generic, Handle, Naming, Operand,
        Operation, Scalar, Shape, Type, TypeId, TypeSet,
    };

    /// The entry of the format 1 fixture, with one of everything that only format 2 stores.
    fn entry() -> Entry {
        let path = "tests/fixtures/format-1/.cuda-kernels/69faa43d15fc2b512757e3fb.kernels";
        let bytes = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
        let mut entry = decode(&bytes).unwrap();
        entry.module.images[0].prints = true;
        let summary =
            CheckSummary { accesses: 5, checks: 3, checks_in_loops: 2, lines_in_loops: vec![0] };
        entry.module.images[0].checks = Some(Checks {
            sites: "read 0:0:4\nstop - \"why\"\n".into(),
            lines: vec![("src/lib.rs".into(), 8)],
            variables: vec![("tile".into(), 4)],
            summaries: [("k".into(), summary)].into(),
        });
        let interface = &mut entry.module.interface;
        interface.kernels[0].is_checked = true;
        interface.kernels[0].code[0].launch_bounds = Some(128);
        interface.globals[0].ty = Type::Handle(Handle::Surface);
        interface.globals[1].ty = Type::Builtin(Builtin::Half2);
        interface.definitions.push(Definition {
            id: Some(TypeId("N2ns1EE".into())),
            aliases: vec![
                Alias::Sibling("A".into()),
                Alias::Scoped { scope: vec!["ns".into()], name: "B".into() },
            ],
            shape: Shape::EmptyEnum(Scalar::U16),
            ..interface.definitions[0].clone()
        });
        let first = interface.definitions[0].clone();
        interface.definitions.push(Definition { shape: Shape::FunctionPointer, ..first });
        let (item, ty) = (interface.kernels[0].item.clone(), Type::Scalar(Scalar::U64));
        interface.kernels[0].naming = Naming::Generic { arguments: "<int>".into() };
        interface.kernels[1].naming = Naming::Source { template: "ns::k".into() };
        let named = vec![("N".to_owned(), ty.clone())];
        interface.sets.push(TypeSet { name: "Real".into(), members: named.clone() });
        let (types, variants) = (vec![("T".into(), 0)], vec![vec![-1], vec![u64::MAX.into()]]);
        interface.generics.push(Generic { types, fields: named, variants, instances: vec![1, 0] });
        interface.exports.push(Export {
            item,
            spelling: "a::B".into(),
            ty,
            value: Some(vec![7; 8]),
        });
        interface.instance_definitions = 1;
        entry
    }

    #[test]
    fn what_is_written_reads_back() {
        assert_eq!(decode(&encode(&entry())), Ok(entry()));
    }

    #[test]
    fn an_operation_reads_back_only_if_it_fits_its_kernel() {
        let path =
            "tests/fixtures/format-2-operations/.cuda-kernels/7590a023b053800ce903e890.kernels";
        let bytes = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
        let entry = || decode(&bytes).unwrap();
        assert_eq!(decode(&encode(&entry())), Ok(entry()));
        let changes: [fn(&mut Operation, &mut bool); 6] = [
            |it, _| it.operands.push(Operand::Read),
            |it, _| it.operands[0] = Operand::Written,
            |it, _| it.kind = crate::request::OperationKind::Map,
            |it, _| it.has_result = false,
            |it, _| it.tiling.tile = 0,
            |_, is_checked| *is_checked = false,
        ];
        for (index, change) in changes.into_iter().enumerate() {
            let mut changed = entry();
            let kernel = changed.module.interface.kernels.last_mut().unwrap();
            change(kernel.operation.as_mut().unwrap(), &mut kernel.is_checked);
            assert_eq!(decode(&encode(&changed)), Err(Unreadable::Damaged), "{index}");
        }
    }

    #[test]
    fn no_damage_goes_unnoticed() {
        let whole = encode(&entry());
        for at in (0..64).chain((64..whole.len()).step_by(199)) {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            assert!(decode(&flipped).is_err() && decode(&whole[..at]).is_err(), "{at}");
        }
    }
}
