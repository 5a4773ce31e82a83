//! `suld` and `sust`, on surface objects.

use super::access::{Target, moved_elements, take_count, vector};
use super::texture::{coordinates, take_dimensions};
use crate::decode::emitter::Emitter;
use crate::decode::types::{Class, U32};
use crate::program::{Access, Kind, Space, Strength, SurfaceAccess, ZERO};
use crate::texture::Boundary;
use cuda_ptx::__private::{BoundaryMode, CacheOperator, SurfaceFormat};

/// `suld`, or `sust` if it `stores`.
pub(super) fn load_or_store(e: &mut Emitter<'_, '_>, stores: bool) -> Option<()> {
    use CacheOperator::{AllLevels, Global, Streaming, Volatile, WriteBack, WriteThrough};
    let (place, data) = match e.operands {
        [place, data] if stores => (place, data),
        [data, place] => (place, data),
        _ => return None,
    };
    e.modifiers.require(SurfaceFormat::Unformatted)?;
    e.modifiers.take_any(&[AllLevels, Global, Streaming, Volatile, WriteBack, WriteThrough]);
    let dimensions = take_dimensions(e)?;
    let boundary = e.modifiers.choose(&[
        (BoundaryMode::Trap, Boundary::Trap),
        (BoundaryMode::Clamp, Boundary::Clamp),
        (BoundaryMode::Zero, Boundary::Zero),
    ])?;
    let ty = e.modifiers.take_type().filter(|ty| ty.class == Class::Unsigned)?;
    let scalar = ty.scalar()?;
    let (handle, coordinates) = coordinates(e, place, dimensions, U32)?;
    let data = vector(data, take_count(e, scalar))?;
    let (action, elements) = moved_elements(e, data, ty, stores)?;
    let target =
        Target { space: Space::Global, address: (ZERO, 0), scalar, strength: Strength::Plain };
    let access = Access { is_surface: true, ..target.detached(e, action, elements)? };
    let op = SurfaceAccess { handle, coordinates, dimensions, boundary, access };
    e.push(Kind::SurfaceAccess(Box::new(op)));
    Some(())
}
