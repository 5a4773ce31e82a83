//! A [`Module`] as bytes.
//!
//! The layout is a BLAKE3 hash of the rest, and then parts that each start with their length as a
//! little-endian `u64`: the module in postcard's encoding, and for each image its machine code and
//! its PTX. That encoding names no fields, so a module's key must include the hash of this crate's
//! sources.

use crate::module::Module;

/// Puts a checksum in front of `parts`.
pub(crate) fn seal<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut bytes = vec![0; blake3::OUT_LEN];
    for part in parts {
        bytes.extend_from_slice(&(part.len() as u64).to_le_bytes());
        bytes.extend_from_slice(part);
    }
    let hash = blake3::hash(&bytes[blake3::OUT_LEN..]);
    bytes[..blake3::OUT_LEN].copy_from_slice(hash.as_bytes());
    bytes
}

/// The parts again, unless the bytes are damaged.
pub(crate) fn unseal(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let (_, mut rest) =
        bytes.split_first_chunk().filter(|(hash, rest)| blake3::hash(rest) == **hash)?;
    let mut parts = Vec::new();
    while let Some((length, after)) = rest.split_first_chunk() {
        let part;
        (part, rest) = after.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        parts.push(part);
    }
    Some(parts)
}

/// The bytes of `module`.
pub fn encode(module: &Module) -> Vec<u8> {
    let head = postcard::to_allocvec(module).unwrap_or_default();
    let images = module.images.iter().flat_map(|image| [&image.cubin[..], image.ptx.as_bytes()]);
    seal([&head[..]].into_iter().chain(images))
}

/// The module in `bytes`, unless they are damaged.
pub fn decode(bytes: &[u8]) -> Option<Module> {
    let mut parts = unseal(bytes)?.into_iter();
    let mut module: Module = postcard::from_bytes(parts.next()?).ok()?;
    for image in &mut module.images {
        image.cubin = parts.next()?.to_vec();
        image.ptx = str::from_utf8(parts.next()?).ok()?.to_owned();
    }
    Some(module)
}
