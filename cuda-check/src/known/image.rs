//! The forms of the texture and surface instructions that suit a plain CUDA array of 1 to 3 dimensions.

use cuda_ptx::__private::{
    BoundaryMode, Geometry, Instruction, Mipmap, Modifier, Name, Opcode, Operand, SurfaceFormat,
    Type,
};

use crate::interface::Handle;
use crate::problem::Problem;

/// What an instruction does with an image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageAccess {
    pub kind: Handle,
    /// The index of the operand that has the handle, and then any coordinates.
    pub operand: usize,
    /// The register with the handle.
    pub handle: u32,
    /// The number of coordinates that count. `None` for a query, which suits any image.
    pub rank: Option<u32>,
    /// `None` unless it loads from a surface or stores to one.
    pub transfer: Option<Transfer>,
}

/// A load from a surface, or a store to one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    /// A power of two.
    pub bytes: u32,
    pub mode: BoundaryMode,
    pub writes: bool,
}

impl ImageAccess {
    pub fn writes(&self) -> bool {
        self.transfer.is_some_and(|it| it.writes)
    }
}

/// `None` if the instruction is not one for textures or surfaces.
pub(crate) fn image_access(instruction: &Instruction<'_>) -> Option<Result<ImageAccess, Problem>> {
    let known = match instruction.opcode {
        Opcode::Tex | Opcode::Tld4 => sample(instruction),
        Opcode::Suld | Opcode::Sust => transfer(instruction),
        Opcode::Txq => query(instruction, Handle::Texture),
        Opcode::Suq => query(instruction, Handle::Surface),
        _ => return None,
    };
    Some(known.ok_or_else(|| problem(instruction)))
}

fn problem(instruction: &Instruction<'_>) -> Problem {
    let is_layered =
        |it: &Modifier<'_>| matches!(it, Modifier::Other("a1d" | "a2d" | "cube" | "acube"));
    match (&*instruction.modifiers, &*instruction.operands) {
        (all, _) if all.iter().any(is_layered) => Problem::LayeredImage,
        ([Modifier::Geometry(Geometry::Line), .., Modifier::Type(Type::S32)], _) => {
            Problem::LinearTexture
        }
        (_, [Operand::VectorAndPredicate(_), ..]) => Problem::SparseTexture,
        _ => Problem::UnknownOperand(instruction.full_opcode()),
    }
}

/// The number of registers and constants in `operand`, if it has nothing else.
fn values(operand: &Operand<'_>) -> Option<usize> {
    match operand {
        Operand::Name(Name::Register(_), 0)
        | Operand::Int(_)
        | Operand::F32(_)
        | Operand::F64(_) => Some(1),
        Operand::Vector(items) => items.iter().map(values).sum(),
        _ => None,
    }
}

/// An access at the handle and the coordinates in the operand with this index.
fn at_coordinates(
    instruction: &Instruction<'_>,
    operand: usize,
    geometry: Geometry,
    transfer: Option<Transfer>,
) -> Option<ImageAccess> {
    let (rank, count) = match geometry {
        Geometry::Line => (1, 1),
        Geometry::Plane => (2, 2),
        Geometry::Volume => (3, 4),
    };
    let Operand::Coordinates(items) = instruction.operands.get(operand)? else { return None };
    let [Operand::Name(Name::Register(handle), 0), ref coordinates @ ..] = items[..] else {
        return None;
    };
    let kind = if transfer.is_some() { Handle::Surface } else { Handle::Texture };
    (coordinates.iter().map(values).sum::<Option<usize>>()? == count).then_some(ImageAccess {
        kind,
        operand,
        handle,
        rank: Some(rank),
        transfer,
    })
}

/// `tex` or `tld4` at floating-point coordinates. An array has one level, which any level of detail and any
/// gradient selects. Offsets and depth comparisons, for which CUDA has no functions, are not known.
fn sample(instruction: &Instruction<'_>) -> Option<ImageAccess> {
    let [
        ref variant @ ..,
        Modifier::Geometry(geometry),
        Modifier::VectorWidth(_),
        Modifier::Type(_),
        Modifier::Type(Type::F32),
    ] = *instruction.modifiers
    else {
        return None;
    };
    let further = match (instruction.opcode, variant) {
        (Opcode::Tex, [] | [Modifier::Mipmap(Mipmap::Base)]) => 0,
        (Opcode::Tex, [Modifier::Mipmap(Mipmap::Level)]) => 1,
        (Opcode::Tex, [Modifier::Mipmap(Mipmap::Gradient)]) => 2,
        (Opcode::Tld4, [Modifier::Component(_)]) if geometry == Geometry::Plane => 0,
        _ => return None,
    };
    let [Operand::Vector(_), _, rest @ ..] = &instruction.operands[..] else { return None };
    let is_known = rest.len() == further && rest.iter().all(|it| values(it).is_some());
    at_coordinates(instruction, 1, geometry, None).filter(|_| is_known)
}

/// `suld.b` or `sust.b`.
fn transfer(instruction: &Instruction<'_>) -> Option<ImageAccess> {
    let [
        Modifier::SurfaceFormat(SurfaceFormat::Unformatted),
        Modifier::Geometry(geometry),
        ref optional @ ..,
        Modifier::Type(ty @ (Type::B8 | Type::B16 | Type::B32 | Type::B64)),
        Modifier::BoundaryMode(mode),
    ] = *instruction.modifiers
    else {
        return None;
    };
    let lanes = match optional {
        [] | [Modifier::CacheOperator(_)] => 1,
        [Modifier::VectorWidth(it)] | [Modifier::CacheOperator(_), Modifier::VectorWidth(it)] => {
            it.count()
        }
        _ => return None,
    };
    let (bytes, writes) = (ty.size() as u32 * lanes as u32, instruction.opcode == Opcode::Sust);
    let ((false, [data, _]) | (true, [_, data])) = (writes, &instruction.operands[..]) else {
        return None;
    };
    let is_known = bytes <= 16 && values(data) == Some(lanes);
    let transfer = Transfer { bytes, mode, writes };
    at_coordinates(instruction, usize::from(!writes), geometry, Some(transfer)).filter(|_| is_known)
}

/// `txq` or `suq` of the width, the height or the depth.
fn query(instruction: &Instruction<'_>, kind: Handle) -> Option<ImageAccess> {
    match (&*instruction.modifiers, &*instruction.operands) {
        (
            [Modifier::TextureQuery(_), Modifier::Type(Type::B32)],
            &[_, Operand::Address(Some(Name::Register(handle)), 0)],
        ) => Some(ImageAccess { kind, operand: 1, handle, rank: None, transfer: None }),
        _ => None,
    }
}
