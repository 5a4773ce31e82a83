//! `tex`, `tld4` and `txq` on texture objects, and what the surface instructions share with them.

use super::access::{Target, element, vector};
use crate::decode::emitter::Emitter;
use crate::decode::types::{Class, Type, U64};
use crate::float::F32;
use crate::program::{
    Access, Action, Kind, SINK, Scalar, Source, Space, Strength, TextureRead, ZERO,
};
use crate::texture::{Lookup, ObjectKind};
use cuda_ptx::__private::{Component, Geometry, Mipmap, Name, Operand, TextureQuery, VectorWidth};

/// `tex`, or `tld4` if it `gathers`.
pub(super) fn read(e: &mut Emitter<'_, '_>, gathers: bool) -> Option<()> {
    let [results, place, level @ ..] = e.operands else { return None };
    let dimensions = take_dimensions(e)?;
    // A texture has one level, so the operands that choose a level change nothing.
    let level_operands = e
        .modifiers
        .choose(&[(Mipmap::Base, 0), (Mipmap::Level, 1), (Mipmap::Gradient, 2)])
        .unwrap_or(0);
    e.modifiers.require(VectorWidth::V4)?;
    let (result_type, coordinate_type) = (take_word(e)?, take_word(e)?);
    if level.len() > level_operands {
        e.culprit = Some("a texture read with an offset or a depth comparison".to_owned());
    }
    if level.len() != level_operands {
        return None;
    }
    let lookup = match (coordinate_type.class, dimensions) {
        (Class::Float(F32), 2) if gathers => {
            use Component::{Alpha, Blue, Green, Red};
            Lookup::Gather {
                channel: e.modifiers.choose(&[(Red, 0), (Green, 1), (Blue, 2), (Alpha, 3)])?,
            }
        }
        _ if gathers => return None,
        (Class::Float(F32), _) => Lookup::Sample { dimensions },
        (Class::Signed, _) => Lookup::Fetch { dimensions },
        _ => return None,
    };
    let (results, is_resident) = match results {
        Operand::VectorAndPredicate(items) if items.len() == 5 => (&items[..4], items.last()),
        _ => (vector(results, 4)?, None),
    };
    let (handle, coordinates) = coordinates(e, place, dimensions, coordinate_type)?;
    let mut read = TextureRead {
        handle,
        coordinates,
        lookup,
        wants_floats: result_type.format().is_some(),
        results: [SINK; 4],
        loads: [load(e, 1)?, load(e, 2)?, load(e, 4)?],
    };
    for (result, operand) in read.results.iter_mut().zip(results) {
        *result = e.result(operand)?;
    }
    e.push(Kind::TextureRead(Box::new(read)));
    if let Some(is_resident) = is_resident {
        // No texture is sparse.
        let (result, yes) = (e.result(is_resident)?, e.linker.constant(1));
        e.copy(result, yes);
    }
    Some(())
}

/// `txq` or `suq`, for the size of a texture or a surface.
pub(super) fn query(e: &mut Emitter<'_, '_>, kind: ObjectKind) -> Option<()> {
    use TextureQuery::{Depth, Height, Width};
    let [result, Operand::Address(Some(Name::Register(handle)), 0)] = e.operands else {
        return None;
    };
    let axis = e.modifiers.choose(&[(Width, 0), (Height, 1), (Depth, 2)])?;
    take_word(e)?;
    let (result, handle) = (e.result(result)?, Source::Register(e.register(*handle)));
    e.push(Kind::ObjectSize { result, kind, handle, axis });
    Some(())
}

/// The load of `bytes` bytes of a texel. The read runs it.
fn load(e: &mut Emitter<'_, '_>, bytes: usize) -> Option<Access> {
    let (scalar, result) = (Scalar { bytes, is_signed: false }, e.scratch());
    let target = Target {
        space: Space::Global,
        address: (ZERO, 0),
        scalar,
        strength: Strength::NonCoherent,
    };
    target.detached(e, Action::Load, vec![element(result, ZERO)])
}

/// A type of 32 bits.
fn take_word(e: &mut Emitter<'_, '_>) -> Option<Type> {
    e.modifiers.take_type().filter(|ty| ty.bits == 32)
}

pub(super) fn take_dimensions(e: &mut Emitter<'_, '_>) -> Option<usize> {
    e.modifiers.choose(&[(Geometry::Line, 1), (Geometry::Plane, 2), (Geometry::Volume, 3)])
}

/// The handle and the coordinates in `[handle, {x, y}]`, with zero on the axes that it does not name.
pub(super) fn coordinates<'m>(
    e: &mut Emitter<'_, 'm>,
    operand: &Operand<'m>,
    dimensions: usize,
    ty: Type,
) -> Option<(Source, [Source; 3])> {
    let Operand::Coordinates(items) = operand else { return None };
    let (handle, place) = items.split_first()?;
    // Any other name is a texture or surface reference, which CUDA 12 has dropped.
    let is_object = matches!(handle, Operand::Name(Name::Register(_), 0) | Operand::Int(_));
    // Three coordinates come with a fourth that means nothing.
    if !is_object || place.len() != dimensions.next_power_of_two() {
        return None;
    }
    let mut coordinates = [ZERO; 3];
    for (coordinate, operand) in coordinates.iter_mut().zip(place) {
        *coordinate = e.source(operand, ty)?;
    }
    Some((e.source(handle, U64)?, coordinates))
}
